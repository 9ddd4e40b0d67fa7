//! The end of the process.

use super::current::{self, ThisProcess};
use crate::message::warn;
use crate::os::{self, PerProcess};
use debugcaps_trace::journal::host::{lock_at_exit, try_lock};
use std::sync::atomic::Ordering::Relaxed;

/// A child runs none of its parent's.
static HOOKS: PerProcess<Vec<fn()>> = PerProcess::new(|_| Vec::new());

pub(super) fn add_hook(hook: fn()) {
    HOOKS.lock().push(hook);
}

/// Writes the trace. It runs once the host's own exit handlers and destructors have.
pub(super) fn process_exits() {
    let hooks = HOOKS.if_used().and_then(lock_at_exit).map(|mut hooks| std::mem::take(&mut *hooks));
    for hook in hooks.unwrap_or_default() {
        let _ = std::panic::catch_unwind(hook);
    }
    let lifecycle = current::if_used().and_then(lock_at_exit);
    let session = lifecycle.and_then(|mut lifecycle| lifecycle.exit(&ThisProcess));
    if let Some(Err(error)) = session.and_then(|session| session.finish(true)) {
        warn(error);
    }
}

/// Marks the journal as finished, for a process that calls `_exit` or `quick_exit`. It is safe in a
/// signal handler, and so writes no trace.
pub fn process_exits_at_once() {
    let Some(lifecycle) = os::wiped_if_ours().and_then(|_| current::if_used()) else { return };
    // The holder may be this very thread.
    let lifecycle = (0..1000).find_map(|_| {
        try_lock(lifecycle).or_else(|| {
            std::thread::yield_now();
            None
        })
    });
    let session = lifecycle.as_ref().and_then(|lifecycle| lifecycle.session());
    if let Some(chrome) = session.and_then(|session| session.chrome.as_ref()) {
        chrome.journal.count_dropped(os::wiped().reentered.swap(0, Relaxed));
        chrome.journal.mark_finished();
    }
}
