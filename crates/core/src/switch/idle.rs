//! Explains why `DEBUGCAPS_TRACE` gave no trace.
//!
//! That is known only at exit, since a capture or a host's own spans may record at any time.

use super::about::variables;
use super::parse::{SwitchValue, joined};
use super::registry::{self, AnySwitch};
use crate::message::warn;
use crate::os;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::SystemTime;

/// The process that owes an explanation, or 0. Its forked children owe none.
static IDLE_PROCESS: AtomicU32 = AtomicU32::new(0);
static STARTED: OnceLock<SystemTime> = OnceLock::new();

pub(super) fn watch() {
    extern "C" fn on_exit() {
        if IDLE_PROCESS.load(Relaxed) == std::process::id() {
            let _ = std::panic::catch_unwind(explain);
        }
    }
    let is_set = |variable| std::env::var_os(variable).is_some_and(|text| !text.is_empty());
    // A launcher says itself what it saw.
    if is_set(variables::TRACE) && !is_set(variables::GUEST) {
        let _ = IDLE_PROCESS.compare_exchange(0, std::process::id(), Relaxed, Relaxed);
        STARTED.get_or_init(SystemTime::now);
        os::call_at_exit(on_exit);
    }
}

fn a_child_wrote_it() -> bool {
    let trace = std::env::var_os(variables::TRACE).unwrap_or_default();
    let written = std::fs::metadata(trace).and_then(|trace| trace.modified());
    written.is_ok_and(|written| STARTED.get().is_some_and(|started| written >= *started))
}

#[cfg(feature = "record")]
pub(crate) fn recording_began() {
    IDLE_PROCESS.store(u32::MAX, Relaxed);
}

fn explain() {
    let mut switches = registry::switches();
    keep(&mut switches, &|it| it.about().has_events && (!it.about().is_lazy || it.has_been_read()));
    // A switch that is set and compiled out has had its own hint. With a plain one on, this process
    // has only left the work to its children.
    let is_enough = |it: &dyn AnySwitch| !it.is_compiled_in() || it.syntax() == bool::syntax();
    if switches.iter().any(|it| is_enough(*it) && registry::is_asked_for(*it)) || a_child_wrote_it()
    {
        return;
    }
    keep(&mut switches, &|switch| !registry::is_asked_for(switch));
    prefer(&mut switches, &|switch| switch.is_compiled_in());
    prefer(&mut switches, &|switch| switch.gate().answer() == Some(false));
    prefer(&mut switches, &|switch| switch.syntax() == bool::syntax());
    let mut cures = Vec::new();
    for switch in switches {
        let about = switch.about();
        let mut cure = about.variable.to_owned();
        if switch.syntax() == bool::syntax() {
            cure += "=1";
        }
        if !switch.is_compiled_in() {
            cure += &format!(" in a build with `--features {}`", about.feature_path());
        }
        if !cures.contains(&cure) {
            cures.push(cure);
        }
    }
    if !cures.is_empty() {
        warn(format_args!(
            "{} is set, but nothing was recorded: it names the file, and a switch starts the \
             recording. Set {}",
            variables::TRACE,
            joined(&mut cures.iter().cloned(), " or ")
        ));
    }
}

/// Keeps the switches that are `better`, if there are any.
fn prefer(switches: &mut Vec<&dyn AnySwitch>, better: &dyn Fn(&dyn AnySwitch) -> bool) {
    if switches.iter().any(|switch| better(*switch)) {
        keep(switches, better);
    }
}

fn keep(switches: &mut Vec<&dyn AnySwitch>, is_kept: &dyn Fn(&dyn AnySwitch) -> bool) {
    switches.retain(|switch| is_kept(*switch));
}
