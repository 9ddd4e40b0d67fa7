//! The lifecycle of this very process.

use super::lifecycle::{Lifecycle, Process};
use super::session::Session;
use crate::os::{self, PerProcess};
use crate::switch::Overrides;
use debugcaps_trace::journal::host::try_lock;
use std::ops::DerefMut;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

/// A child starts idle. It never touches its parent's session, whose journal it has not mapped.
static LIFECYCLE: PerProcess<Lifecycle<Session>> = PerProcess::new(|_| Lifecycle::default());

pub(super) struct ThisProcess;

impl Process for ThisProcess {
    type Session = Session;

    fn lock(&self) -> impl DerefMut<Target = Lifecycle<Session>> {
        lock()
    }

    fn new_id(&self) -> u32 {
        static LAST: AtomicU32 = AtomicU32::new(0);
        LAST.fetch_add(1, Relaxed) + 1
    }

    fn publish(&self, id: u32) {
        published().store(id, Relaxed);
    }
}

/// Nothing that takes the dynamic loader's lock may run under this one, since a library's
/// constructor can hold that lock and reach a marker.
pub(super) fn lock() -> MutexGuard<'static, Lifecycle<Session>> {
    let is_first_use = if_used().is_none();
    let lifecycle = LIFECYCLE.lock();
    if is_first_use {
        // For a child that ran no fork handler.
        Overrides::undo_inherited();
    }
    lifecycle
}

/// The lock, for where nothing may be allocated.
pub(super) fn if_used() -> Option<&'static Mutex<Lifecycle<Session>>> {
    LIFECYCLE.if_used()
}

/// Counts an event that arrived inside another. It is safe in a signal handler.
///
/// The count goes straight to the journal, where it outlives a crash. If the lock is held, perhaps by
/// this very thread, it goes there with the next one, or at the end.
#[cold]
pub fn count_dropped() {
    let Some(words) = os::wiped_if_any() else { return };
    words.reentered.fetch_add(1, Relaxed);
    let lifecycle = if_used().and_then(try_lock);
    let session = lifecycle.as_ref().and_then(|lifecycle| lifecycle.session());
    if let Some(chrome) = session.and_then(|session| session.chrome.as_ref()) {
        chrome.journal.count_dropped(words.reentered.swap(0, Relaxed));
    }
}

/// Holds the id of the running session, or 0.
#[inline]
pub(super) fn published() -> &'static AtomicU32 {
    &os::wiped().session
}

pub(crate) fn is_recording() -> bool {
    os::wiped_if_any().is_some_and(|words| words.session.load(Relaxed) != 0)
}
