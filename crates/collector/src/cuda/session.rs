//! Our use of CUPTI in this process, and its flushes.

use super::cupti::Cupti;
use debugcaps_trace::journal::host::lock;
use std::sync::{Mutex, OnceLock};

pub(super) const CATEGORY: &str = "debugcaps_cuda";

/// With the process that it was started in. A forked child has its exit handler, but not its threads.
pub(super) static STARTED: OnceLock<(Cupti, u32)> = OnceLock::new();

/// Whether the last flush has been made. It is held during each.
pub(super) static IS_OVER: Mutex<bool> = Mutex::new(false);

pub(super) fn cupti() -> Option<&'static Cupti> {
    STARTED.get().map(|(cupti, _)| cupti)
}

/// Returns whether there may be more. `is_forced` also takes the buffers that hold a running kernel.
pub(super) fn flush(is_forced: bool) -> bool {
    let is_over = lock(&IS_OVER);
    if let (false, Some(cupti)) = (*is_over, cupti()) {
        cupti.flush(is_forced);
    }
    !*is_over
}
