//! Which session runs in a process, and how that changes.
//!
//! A process has at most one session at a time. One of a whole run is started by the first event
//! and ended by the exit. A capture's is started and ended by the program.
//!
//! ```text
//!            first event, or a capture starts
//!    idle  ----------------------------------->  running
//!      |   <-----------------------------------     |
//!      |            the capture finishes            |
//!      +----------------> exited <------------------+
//! ```
//!
//! Every change is made under one lock, and then published in one word: the session's id, or 0.
//! Threads read that word at each event and take the lock only when it has changed. So a thread may
//! still write to a session that has just ended, which must be harmless.
//!
//! This file imports nothing of ours, so that the model checker in `tests/races` can run it.

use std::ops::DerefMut;
use std::sync::Arc;

/// Where a process keeps its [`Lifecycle`].
pub(super) trait Process {
    type Session;

    fn lock(&self) -> impl DerefMut<Target = Lifecycle<Self::Session>>;

    /// A number that no session of this process or of a forked ancestor has had. Never 0.
    fn new_id(&self) -> u32;

    fn publish(&self, id: u32);
}

pub(super) struct Lifecycle<S> {
    running: Option<(u32, Arc<S>)>,
    has_exited: bool,
}

impl<S> Default for Lifecycle<S> {
    fn default() -> Self {
        Self { running: None, has_exited: false }
    }
}

impl<S> Lifecycle<S> {
    pub(super) fn session(&self) -> Option<&Arc<S>> {
        self.running.as_ref().map(|(_, session)| session)
    }

    /// Ends the last session that this process will have. The caller finishes it.
    pub(super) fn exit(&mut self, process: &impl Process) -> Option<Arc<S>> {
        self.has_exited = true;
        self.close(process)
    }

    fn is_idle(&self) -> bool {
        self.running.is_none() && !self.has_exited
    }

    fn open(&mut self, process: &impl Process, id: u32, session: S) {
        self.running = Some((id, Arc::new(session)));
        process.publish(id);
    }

    fn close(&mut self, process: &impl Process) -> Option<Arc<S>> {
        process.publish(0);
        self.running.take().map(|(_, session)| session)
    }
}

/// The session for an event. If there is none and a recording of the whole run `is_asked` for, this
/// starts one: `prepare` runs outside the lock, and `open` inside it.
pub(super) fn session_for_event<P: Process, Plan>(
    process: &P,
    is_asked: impl Fn() -> bool,
    prepare: impl FnOnce() -> Plan,
    open: impl FnOnce(u32, Plan) -> P::Session,
) -> Option<Arc<P::Session>> {
    let lifecycle = process.lock();
    if !(lifecycle.is_idle() && is_asked()) {
        return lifecycle.session().cloned();
    }
    drop(lifecycle);
    let plan = prepare();
    let mut lifecycle = process.lock();
    if lifecycle.is_idle() && is_asked() {
        let id = process.new_id();
        lifecycle.open(process, id, open(id, plan));
    }
    lifecycle.session().cloned()
}

/// Starts a capture's session, and returns its id. `None` if the process is not idle.
///
/// A thread that sees the work of `switch_on` finds the session.
pub(super) fn start_capture<P: Process, E>(
    process: &P,
    open: impl FnOnce(u32) -> Result<P::Session, E>,
    switch_on: impl FnOnce(),
) -> Option<Result<u32, E>> {
    let mut lifecycle = Some(process.lock()).filter(|lifecycle| lifecycle.is_idle())?;
    let id = process.new_id();
    Some(open(id).map(|session| {
        lifecycle.open(process, id, session);
        switch_on();
        id
    }))
}

/// Ends the session `id`, if that is running. The caller finishes it.
pub(super) fn end_capture<P: Process>(
    process: &P,
    id: u32,
    switch_off: impl FnOnce(),
) -> Option<Arc<P::Session>> {
    let mut lifecycle = process.lock();
    lifecycle.running.as_ref().filter(|(running, _)| *running == id)?;
    switch_off();
    lifecycle.close(process)
}
