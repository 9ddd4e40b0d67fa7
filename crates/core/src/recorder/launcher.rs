//! What `debugcaps run` and its collector need from the recorder. Not public API.

use super::{local, os};
use crate::Value;
use crate::backend::Site;
use debugcaps_trace::journal::{Event, Process};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use super::destination::{default_name, expand, is_stream};
pub use super::lifecycle::process_exits_at_once;

/// Holds what the tool's `--collect` chose, as a comma list. It is not a `DEBUGCAPS_` variable, since
/// an instrumented program warns of those that it does not know.
pub const CHOICE: &str = "DCAPS_COLLECT";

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

/// Begins an async range for a C caller, which holds a number and may end it twice or not at all.
/// Keeping guards in a table instead would take a second lock at each end.
pub fn begin_numbered(site: &'static Site, name: Option<&str>, values: &[Value<'_>]) -> u64 {
    local::with(|local| local.start()?.begin_numbered(&Event { site, name, values })).unwrap_or(0)
}

/// Ends a range of [`begin_numbered`], if it is open.
pub fn end_numbered(number: u64) {
    if super::is_recording() {
        local::with(|local| local.start().map(|session| session.end_numbered(number)));
    }
}

/// How a journal knows this process.
pub fn this_process() -> Process {
    os::process()
}

/// How a journal knows the calling thread.
pub fn thread_id() -> u64 {
    os::thread_id()
}
