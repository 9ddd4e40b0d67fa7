//! The one byte that a call site reads.

use crate::os;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU32};

const OFF: u8 = 0;
const ON: u8 = 1;
const UNREAD: u8 = 2;

/// Raised whenever any gate is reset.
static RESETS: AtomicU32 = AtomicU32::new(0);

/// Remembers whether a switch or a channel is on.
#[derive(Debug)]
pub struct Gate(AtomicU8);

impl Gate {
    pub(crate) const fn new() -> Self {
        Self(AtomicU8::new(UNREAD))
    }

    /// Off, this is one load and one branch. `first_check` should [settle](Self::settle) it.
    #[inline(always)]
    pub(crate) fn is_open(&self, first_check: impl FnOnce() -> bool) -> bool {
        let state = self.0.load(Relaxed);
        state != OFF && {
            os::seldom();
            state == ON || first_check()
        }
    }

    /// Remembers and returns what `is_on` says.
    #[inline]
    pub(crate) fn settle(&self, is_on: impl FnOnce() -> bool) -> bool {
        let resets = RESETS.load(SeqCst);
        let is_on = is_on();
        self.0.store(if is_on { ON } else { OFF }, SeqCst);
        // An override began or ended meanwhile, so the answer may be out of date.
        if RESETS.load(SeqCst) != resets {
            self.0.store(UNREAD, SeqCst);
        }
        is_on
    }

    /// Has the next call site ask again, after the value has changed.
    #[cfg(feature = "record")]
    pub(super) fn reset(&self) {
        RESETS.fetch_add(1, SeqCst);
        self.0.store(UNREAD, SeqCst);
    }

    /// What call sites are being told, if any has asked.
    pub(super) fn answer(&self) -> Option<bool> {
        let state = self.0.load(SeqCst);
        (state != UNREAD).then_some(state == ON)
    }
}
