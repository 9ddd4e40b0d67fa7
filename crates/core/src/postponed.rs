//! One job that waits for the process's next marker, since it cannot be done where it arises: in a
//! fork handler, or in a program that may never record.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static JOB: OnceLock<fn()> = OnceLock::new();
static IS_DUE: AtomicBool = AtomicBool::new(false);

/// The job is the same each time.
#[cfg(all(feature = "record", target_os = "linux"))]
pub(crate) fn set(job: fn(), is_due: bool) {
    JOB.get_or_init(|| job);
    IS_DUE.store(is_due, Relaxed);
}

#[inline]
pub(crate) fn run() {
    if cfg!(feature = "record") && IS_DUE.load(Relaxed) && IS_DUE.swap(false, Relaxed) {
        JOB.get().inspect(|job| job());
    }
}
