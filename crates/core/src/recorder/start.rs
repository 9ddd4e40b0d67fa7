//! Starting a session: of the whole run at its first event, or of a capture.

use super::chrome::ChromeSink;
use super::current::{self, ThisProcess};
use super::destination::Destination;
use super::session::Session;
use super::sinks::Plan;
use super::{hooks, lifecycle, metadata, role, run};
use crate::os::PerProcess;
use crate::settings;
use crate::switch::{self, Overrides};
use debugcaps_trace::Value;
use debugcaps_trace::journal::Section;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// Unknown until something that has no switch of its own wants to record.
static ENVIRONMENT_ASKS: AtomicU8 = AtomicU8::new(UNKNOWN);
const YES: u8 = 1;
const UNKNOWN: u8 = 2;

/// The working folder at the first recording, so that a child which moves shares its trace.
static FIRST_FOLDER: PerProcess<Option<PathBuf>> = PerProcess::new(Option::take);

/// Whether events that have no switch of their own are to be recorded.
pub(crate) fn is_wanted() -> bool {
    if ENVIRONMENT_ASKS.load(Relaxed) == UNKNOWN && !current::is_recording() {
        switch::init();
        let asks = !role::is_paused()
            && switch::asks_for_a_trace(&[
                settings::AT_EXIT.variable(),
                settings::ATTACH.variable(),
                settings::SINKS.variable(),
                settings::MAX_SIZE.variable(),
                switch::variables::FILTER,
                settings::HELP.variable(),
                settings::CHANNELS.variable(),
            ]);
        ENVIRONMENT_ASKS.store(asks.into(), Relaxed);
    }
    ENVIRONMENT_ASKS.load(Relaxed) == YES || current::is_recording()
}

/// The session for an event, which this starts if it should.
#[cold]
pub(super) fn session_for_event() -> Option<Arc<Session>> {
    crate::postponed::run();
    if role::is_paused() && !current::is_recording() {
        return None;
    }
    // After a capture, an event can still arrive from a thread that saw the switch just before it
    // was put back. That must not start a recording of the whole run.
    let is_asked = || {
        !role::is_paused()
            && (!Overrides::have_been_applied()
                || switch::any_was_found_on()
                || ENVIRONMENT_ASKS.load(Relaxed) == YES)
    };
    let prepare = || {
        hooks::watch_exit();
        (Plan::of_environment(), settings::trace_path())
    };
    lifecycle::session_for_event(&ThisProcess, is_asked, prepare, |id, (plan, template)| {
        let here = || std::env::current_dir().unwrap_or_default();
        let folder = FIRST_FOLDER.lock().get_or_insert_with(here).clone();
        let trace = Destination::new(&template, &folder);
        let chrome = plan.has_chrome().then(|| ChromeSink::for_the_run(&trace)).flatten();
        open(id, chrome, plan, &trace, &Overrides::default())
    })
}

/// The caller has the lifecycle's lock.
pub(super) fn open(
    id: u32,
    chrome: Option<ChromeSink>,
    plan: Plan,
    trace: &Destination,
    overrides: &Overrides,
) -> Session {
    if let Some(chrome) = &chrome {
        run::describe(|key, value| chrome.describe(Section::Run, key, &value));
        for (variable, value) in overrides.settings() {
            chrome.describe(Section::Switches, variable, &Value::Text(&value.to_string_lossy()));
        }
        metadata::for_each(|key, value| chrome.metadata(key, &value));
    }
    switch::recording_began();
    Session::new(id, chrome, plan.into_sinks(trace))
}
