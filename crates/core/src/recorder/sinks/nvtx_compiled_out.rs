//! The `nvtx` sink of a build without that feature.

use super::sink::Sink;
use crate::message::warn;

pub(super) fn profiler_is_attached() -> bool {
    false
}

pub(super) fn load() -> Option<Box<dyn Sink>> {
    warn(
        "DEBUGCAPS_SINK names nvtx, but `debugcaps` was built without its `nvtx` feature. \
         Rebuild with `--features debugcaps/nvtx`",
    );
    None
}
