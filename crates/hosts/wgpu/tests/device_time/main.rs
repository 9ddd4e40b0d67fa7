//! Real passes on lavapipe, read back from the trace.
#![cfg(feature = "record")]

mod interop;
mod lavapipe;
