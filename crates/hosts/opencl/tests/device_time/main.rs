//! Real commands on PoCL, read back from the trace.
#![cfg(feature = "record")]
#![allow(unsafe_code)]

mod interop;
mod pocl;
mod tuning;
