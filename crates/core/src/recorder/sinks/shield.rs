//! Keeps events from `tracing` subscribers where those would panic or deadlock: while a thread's
//! locals are being destroyed, and in a forked child.

use crate::message::say;
use crate::os;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

thread_local! {
    static IS_ENDING: Cell<bool> = const { Cell::new(false) };
    /// Thread-locals are destroyed in the reverse order of first use. Each kind of call touches
    /// its own sentinel when it is done, so one goes before whatever a subscriber made for it.
    static SENTINEL_0: Sentinel = const { Sentinel };
    static SENTINEL_1: Sentinel = const { Sentinel };
    static SENTINEL_2: Sentinel = const { Sentinel };
    static SENTINEL_3: Sentinel = const { Sentinel };
    static SENTINEL_4: Sentinel = const { Sentinel };
}

struct Sentinel;

impl Drop for Sentinel {
    fn drop(&mut self) {
        IS_ENDING.set(true);
    }
}

#[derive(Clone, Copy)]
pub(super) enum Call {
    HostBegin,
    HostEnd,
    HostOther,
    PrivateSpan,
    PrivateOther,
}

/// Counts what it keeps back.
#[derive(Clone, Default)]
pub(super) struct Shield(Arc<AtomicU64>);

impl Shield {
    /// Runs `action` if that is safe. If not, what it holds is leaked, since dropping a span also
    /// calls the subscriber.
    pub(super) fn run<T>(&self, call: Call, action: impl FnOnce() -> T) -> Option<T> {
        let result = if IS_ENDING.get() || os::is_forked_child() {
            std::mem::forget(action);
            None
        } else {
            catch_unwind(AssertUnwindSafe(action)).ok()
        };
        let sentinels = [&SENTINEL_0, &SENTINEL_1, &SENTINEL_2, &SENTINEL_3, &SENTINEL_4];
        if result.is_some() {
            let _ = sentinels[call as usize].try_with(|_| ());
        } else {
            self.0.fetch_add(1, Relaxed);
        }
        result
    }

    pub(super) fn report(&self, sink: &str) {
        if let dropped @ 1.. = self.0.load(Relaxed) {
            say(format_args!(
                "the {sink} sink dropped {dropped} events from thread-local destructors, exit handlers or a forked \
                 child; the chrome sink keeps those"
            ));
        }
    }
}
