//! What `debugcaps run` and its collector need from the recorder. Not public API.

use super::os;
use debugcaps_trace::journal::Process;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_COLLECTOR: AtomicBool = AtomicBool::new(false);

/// Makes this copy of the recorder a guest in another program. It always writes the journal, and
/// leaves `DEBUGCAPS_SINK`, `DEBUGCAPS_HELP` and unknown variables to the program's own copy.
pub fn act_as_collector() {
    IS_COLLECTOR.store(true, Relaxed);
    crate::switch::skip_init();
}

pub(super) fn is_collector() -> bool {
    IS_COLLECTOR.load(Relaxed)
}

/// Whether `variable`, a path or a list of them, names our collector.
pub(super) fn is_named_by(variable: &str) -> bool {
    let paths = std::env::var_os(variable).unwrap_or_default();
    paths.to_string_lossy().split([':', ' ']).any(|path| path.ends_with("/debugcaps-collector"))
}

/// How a journal knows this process.
pub fn this_process() -> Process {
    os::process()
}

/// `template` with `%p` and `%r` filled in, as for `DEBUGCAPS_TRACE`.
pub fn expand(template: &str) -> PathBuf {
    super::destination::expand(template)
}
