//! Says at exit which switches were set and never asked, since a check that did not run prints
//! just what a clean one does.

use super::about::About;
use super::registry::{self, AnySwitch};
use crate::message::warn;
use crate::os;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The process that watches. Its forked children inherit the handler, and say nothing.
static WATCHER: AtomicU32 = AtomicU32::new(0);

pub(super) fn watch() {
    extern "C" fn on_exit() {
        if WATCHER.load(Relaxed) == std::process::id() {
            let _ = std::panic::catch_unwind(|| os::unnoticed(explain));
        }
    }
    if registry::switches().into_iter().any(is_requested) {
        WATCHER.store(std::process::id(), Relaxed);
        os::call_at_exit(on_exit);
    }
}

/// The switches with no feature are read by `init` itself.
fn is_requested(switch: &dyn AnySwitch) -> bool {
    !switch.about().feature.is_empty() && registry::is_asked_for(switch)
}

fn explain() {
    let switches = registry::switches();
    for named in switches.chunk_by(|a, b| a.about().variable == b.about().variable) {
        if named.iter().any(|switch| switch.was_asked()) || !is_requested(named[0]) {
            continue;
        }
        let variable = named[0].about().variable;
        // One that is compiled out has had its hint, and a lazy one may be another library's.
        let was_expected =
            named.iter().any(|switch| switch.is_compiled_in() && switch.has_been_read());
        if let Some(twin) = twin(named[0], &switches) {
            warn(format_args!("{variable} is set, but nothing read it. This program reads {twin}"));
        } else if was_expected && !has_had_children() {
            warn(format_args!(
                "{variable} is set, but nothing read it: the code that it switches on never ran"
            ));
        }
    }
}

/// The variable that was asked in its place. A backend's macro gives its switches the same last line of
/// docs and the same last word under any prefix.
fn twin(unread: &dyn AnySwitch, switches: &[&dyn AnySwitch]) -> Option<&'static str> {
    let likeness =
        |about: &About| (about.docs.lines().next_back(), about.variable.rsplit('_').next());
    let asked = switches.iter().filter(|switch| switch.is_compiled_in() && switch.was_asked());
    let is_twin =
        |other: &&About| !other.docs.is_empty() && likeness(other) == likeness(unread.about());
    asked.map(|switch| switch.about()).find(is_twin).map(|twin| twin.variable)
}

/// Whether it has waited for a process, which may have been the one to read the variable. Only
/// Linux tells.
fn has_had_children() -> bool {
    /// The page faults of those children, among the fields after the program's name.
    const CMINFLT: usize = 8;
    let stat = std::fs::read(format!("/proc/self/task/{}/stat", std::process::id()));
    let stat = String::from_utf8_lossy(stat.as_deref().unwrap_or_default());
    let faults = stat.rsplit_once(')').and_then(|(_, rest)| rest.split_whitespace().nth(CMINFLT));
    faults.is_some_and(|faults| faults != "0")
}
