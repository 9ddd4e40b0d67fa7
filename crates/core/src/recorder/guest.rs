//! For a library that a launcher loads into other people's programs. Not public API.

use super::{current, local, template};
use crate::os::{self, lineage};
use crate::settings;
use debugcaps_trace::journal::host::lock;
use debugcaps_trace::journal::{Event, Folder};
use debugcaps_trace::{Site, Value};

pub use super::current::count_dropped;
pub use super::exit::process_exits_at_once;
pub use super::hooks::watch_exit;
pub use super::role::become_guest;
#[cfg(target_os = "linux")]
pub use crate::os::spawn_deaf;
pub use crate::os::{PerProcess, ThreadEnd, thread_id};

/// For the start of a program. If its process recorded before, that was ended by `exec`.
pub fn note_exec() {
    os::unnoticed(|| {
        let trace = template::expand(&settings::trace_path()).path;
        Folder::of_trace(&trace).note_exec(&lineage::this_process());
    });
}

/// Gives the calling thread's track the name that the program told a profiler.
pub fn name_thread(name: &str) {
    local::with(|local| {
        if let Some(stream) = local.own_lane().and_then(|(lane, _)| lane.stream.as_mut()) {
            stream.start_thread(thread_id(), name);
        }
    });
}

/// Begins an async range for a C caller, which holds a number and may end it twice or not at all.
/// Keeping guards in a table instead would take a second lock at each end.
pub fn begin_numbered(site: &'static Site, name: Option<&str>, values: &[Value<'_>]) -> u64 {
    let event = Event { site, name, values };
    local::with(|local| lock(&local.start()?.shared).begin_numbered(&event)).unwrap_or(0)
}

/// Ends a range of [`begin_numbered`], if it is open.
pub fn end_numbered(number: u64) {
    if current::is_recording() {
        local::with(|local| {
            local.start().map(|session| lock(&session.shared).end_numbered(number))
        });
    }
}
