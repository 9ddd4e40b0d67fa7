//! What `debugcaps run` and its collector need from the recorder. Not public API.

use super::{local, os};
use debugcaps_trace::journal::Process;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use super::lifecycle::process_exits_at_once;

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

/// Gives the calling thread's track the name that the program told a profiler.
pub fn name_thread(name: &str) {
    local::with(|local| {
        let stream = local.own_lane().and_then(|(lane, _)| lane.stream.as_mut());
        stream.into_iter().for_each(|stream| stream.start_thread(os::thread_id(), name));
    });
}

/// How a journal knows this process.
pub fn this_process() -> Process {
    os::process()
}

/// `template` with `%p` and `%r` filled in, as for `DEBUGCAPS_TRACE`.
pub fn expand(template: &str) -> PathBuf {
    super::destination::expand(template)
}
