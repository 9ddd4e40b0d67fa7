//! The `nvtx` sink of a build without that feature.

use super::sink::Sink;
use crate::message::warn;

pub(super) fn profiler_is_attached() -> bool {
    false
}

pub(super) fn load() -> Option<Box<dyn Sink>> {
    let cure = crate::switch::how_to_rebuild("debugcaps", "nvtx");
    warn(format_args!("DEBUGCAPS_SINK names nvtx, but {cure}"));
    None
}
