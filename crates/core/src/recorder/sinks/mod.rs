//! The sinks that are told of each event as it happens, and the choice among all sinks.

mod callsite;
#[cfg_attr(not(feature = "nvtx"), path = "nvtx_compiled_out.rs")]
mod nvtx;
mod plan;
mod roctx;
mod shield;
mod sink;
mod stderr;
mod text;
mod tracing;
mod tracing_chrome;

pub(super) use plan::Plan;
pub(super) use sink::{OpenRange, Sink};
