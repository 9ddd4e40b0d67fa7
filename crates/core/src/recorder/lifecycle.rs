//! When sessions start and end: at the first event, around a capture, at exit, and across `fork`.

use super::chrome::{ChromeSink, Purpose};
use super::destination::Destination;
use super::session::Session;
use super::sinks::Plan;
use super::{Origin, local, lock, os, run};
use crate::message::warn;
use crate::switch::{Overrides, any_was_found_on, asks_for_a_trace};
use crate::value::OwnedValue;
use crate::{CaptureError, ToValue, Value, settings};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

/// Raised whenever the session changes. While one runs, this is its id.
static GENERATION: AtomicU32 = AtomicU32::new(1);
/// The process that started the session. A child of `vfork` sees the session, but does not own it.
static SESSION_PID: AtomicU32 = AtomicU32::new(0);
static IS_RECORDING: AtomicBool = AtomicBool::new(false);
/// Unknown until something that has no switch of its own wants to record.
static ENVIRONMENT_ASKS: AtomicU8 = AtomicU8::new(UNKNOWN);
const YES: u8 = 1;
const UNKNOWN: u8 = 2;
static STATE: Mutex<State> = Mutex::new(State {
    session: None,
    capture: None,
    metadata: BTreeMap::new(),
    exit_hooks: Vec::new(),
    first_folder: None,
    has_captured: false,
    has_exited: false,
});

/// Nothing that takes the dynamic loader's lock may run under this one, since a library's
/// constructor can hold that lock and reach a marker.
struct State {
    session: Option<Arc<Session>>,
    /// What the running capture has set.
    capture: Option<Overrides>,
    metadata: BTreeMap<String, OwnedValue>,
    exit_hooks: Vec<fn()>,
    /// The working folder at the first recording, so that a child which moves shares its trace.
    first_folder: Option<PathBuf>,
    has_captured: bool,
    has_exited: bool,
}

fn state() -> MutexGuard<'static, State> {
    os::watch_forks();
    lock(&STATE)
}

impl State {
    fn open(&mut self, chrome: Option<ChromeSink>, plan: Plan, trace: &Destination) -> u32 {
        if let Some(chrome) = &chrome {
            run::describe(chrome, self.capture.as_ref().unwrap_or(&Overrides::default()));
            self.metadata.iter().for_each(|(key, value)| chrome.metadata(key, &value.to_value()));
        }
        crate::switch::recording_began();
        let id = generation() + 1;
        self.session = Some(Arc::new(Session::new(id, chrome, plan.into_sinks(trace))));
        SESSION_PID.store(std::process::id(), Relaxed);
        IS_RECORDING.store(true, Relaxed);
        GENERATION.store(id, Relaxed);
        id
    }

    fn close(&mut self) -> Option<Arc<Session>> {
        self.capture.take().iter().for_each(Overrides::undo);
        IS_RECORDING.store(false, Relaxed);
        GENERATION.fetch_add(1, Relaxed);
        self.session.take()
    }

    /// After a capture, an event can still arrive from a thread that saw the switch just before it
    /// was put back. That must not start a recording of the whole run.
    fn should_start(&self) -> bool {
        let is_asked = || any_was_found_on() || ENVIRONMENT_ASKS.load(Relaxed) == YES;
        self.session.is_none() && !self.has_exited && (!self.has_captured || is_asked())
    }
}

#[inline(always)]
pub(super) fn generation() -> u32 {
    GENERATION.load(Relaxed)
}

pub(crate) fn is_recording() -> bool {
    IS_RECORDING.load(Relaxed)
}

/// Whether events that have no switch of their own are to be recorded.
pub(crate) fn is_wanted() -> bool {
    is_recording() || environment_asks()
}

fn environment_asks() -> bool {
    if ENVIRONMENT_ASKS.load(Relaxed) == UNKNOWN {
        crate::init();
        let asks = asks_for_a_trace(&[
            settings::SINKS.variable(),
            settings::MAX_SIZE.variable(),
            settings::HELP.variable(),
            settings::CHANNELS.variable(),
        ]);
        ENVIRONMENT_ASKS.store(asks.into(), Relaxed);
    }
    ENVIRONMENT_ASKS.load(Relaxed) == YES
}

#[derive(PartialEq)]
pub(super) enum Start {
    IfNeeded,
    Never,
}

/// The current session, with the generation for which that answer holds.
#[cold]
pub(super) fn current(start: Start) -> (u32, Option<Arc<Session>>) {
    let mut state = self::state();
    if state.should_start() {
        if start == Start::Never {
            return (0, None);
        }
        drop(state);
        os::watch_exit();
        let (plan, template) = (Plan::of_environment(), settings::trace_path());
        state = self::state();
        if state.should_start() {
            let folder = state
                .first_folder
                .get_or_insert_with(|| std::env::current_dir().unwrap_or_default());
            let trace = Destination::new(&template, folder);
            let chrome = plan.has_chrome().then(|| ChromeSink::for_the_run(&trace)).flatten();
            state.open(chrome, plan, &trace);
        }
    }
    // With no session the answer may change at any time, unless the process is ending.
    (
        if state.session.is_some() || state.has_exited { generation() } else { 0 },
        state.session.clone(),
    )
}

pub(crate) fn start_capture(
    template: &Path,
    settings: Vec<(String, String)>,
) -> Result<u32, CaptureError> {
    let overrides = Overrides::checked(settings)?;
    os::watch_exit();
    let plan = Plan::of_capture(&overrides);
    let started = local::with(|_| {
        let mut state = state();
        if state.session.is_some() {
            return None;
        }
        // A thread that sees a switch go on waits for our lock, and then finds the session.
        state.has_captured = true;
        GENERATION.fetch_add(1, Relaxed);
        overrides.apply();
        state.capture = Some(overrides);
        let trace = Destination::new(template, &std::env::current_dir().unwrap_or_default());
        let chrome =
            ChromeSink::start(&trace, Purpose::Capture).inspect_err(|_| drop(state.close()));
        Some(chrome.map(|chrome| state.open(Some(chrome), plan, &trace)))
    });
    started.ok_or(CaptureError::AlreadyRunning)?.map_err(CaptureError::Io)
}

/// `None` if that capture is not running in this process.
pub(crate) fn finish_capture(id: u32) -> Option<Result<PathBuf, CaptureError>> {
    let session = local::with(|_| Some(state()).filter(|_| generation() == id)?.close())?;
    let written = finish(&session, false)?;
    // Lets go of the journal now, rather than at this thread's next event.
    local::with(local::Local::leave);
    Some(written.map_err(CaptureError::Io))
}

fn finish(session: &Session, is_exit: bool) -> Option<std::io::Result<PathBuf>> {
    crate::os::writing(|| {
        session.sinks(Origin::Marker).for_each(|sink| sink.finish());
        let chrome = session.chrome.as_ref()?;
        chrome.journal.count_dropped(local::REENTERED.swap(0, Relaxed));
        chrome.journal.count_dropped(session.awaited.load(Relaxed));
        Some(chrome.finish(is_exit))
    })
}

pub(crate) fn metadata(key: &str, value: Value<'_>) {
    local::with(|_| {
        let mut state = state();
        if let Some(chrome) = state.session.as_ref().and_then(|session| session.chrome.as_ref()) {
            chrome.metadata(key, &value);
        }
        state.metadata.insert(key.into(), value.into());
    });
}

pub(crate) fn at_exit(hook: fn()) {
    os::watch_exit();
    local::with(|_| state().exit_hooks.push(hook));
}

/// Runs once the host's own exit handlers and destructors have.
pub(super) fn process_exits() {
    let hooks = state_at_exit().map(|mut state| std::mem::take(&mut state.exit_hooks));
    for hook in hooks.into_iter().flatten() {
        let _ = std::panic::catch_unwind(hook);
    }
    let session = state_at_exit().and_then(|mut state| {
        state.has_exited = true;
        state.close()
    });
    if let Some(Err(error)) = session.and_then(|session| finish(&session, true)) {
        warn(error);
    }
}

/// Marks the journal as finished, for a process that calls `_exit`. Safe in a signal handler.
pub fn process_exits_at_once() {
    if SESSION_PID.load(Relaxed) != std::process::id() {
        return;
    }
    let Ok(state) = STATE.try_lock() else { return };
    if let Some(chrome) = state.session.as_ref().and_then(|session| session.chrome.as_ref()) {
        chrome.journal.finish();
    }
}

/// `exit` may be called by a signal handler that interrupted the lock's holder.
fn state_at_exit() -> Option<MutexGuard<'static, State>> {
    (0..1000).find_map(|_| {
        STATE.try_lock().inspect_err(|_| std::thread::sleep(Duration::from_millis(1))).ok()
    })
}

thread_local! {
    static HELD_OVER_FORK: RefCell<ManuallyDrop<Option<MutexGuard<'static, State>>>> =
        const { RefCell::new(ManuallyDrop::new(None)) };
}

/// Makes sure that no other thread holds the state when it is copied.
#[cfg_attr(not(unix), expect(dead_code))]
pub(super) fn before_fork() {
    HELD_OVER_FORK.with_borrow_mut(|held| **held = local::with(|_| Some(lock(&STATE))));
}

#[cfg_attr(not(unix), expect(dead_code))]
pub(super) fn after_fork(is_child: bool) {
    let held = HELD_OVER_FORK.with_borrow_mut(|held| held.take());
    if let (Some(mut state), true) = (held, is_child) {
        // The child has no part in a capture, and starts its own journal at its first event.
        std::mem::forget(state.close());
        state.exit_hooks.clear();
        local::forget();
        local::REENTERED.store(0, Relaxed);
        super::sinks::IS_FORKED_CHILD.store(true, Relaxed);
    }
}
