//! The value that a running capture gives a switch.
//!
//! It takes no lock, which a forked child could inherit shut. Instead each distinct value is kept
//! for good, in a list that only grows.

use std::ffi::OsString;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

pub(super) struct Captured<T> {
    first: OnceLock<Box<Entry<T>>>,
    /// The current value's place in the list, from 1. 0 is none.
    selected: AtomicUsize,
    was_read: AtomicBool,
}

struct Entry<T> {
    #[cfg_attr(not(feature = "record"), allow(dead_code))]
    text: OsString,
    value: T,
    next: OnceLock<Box<Entry<T>>>,
}

impl<T> Captured<T> {
    pub(super) const fn new() -> Self {
        Self {
            first: OnceLock::new(),
            selected: AtomicUsize::new(0),
            was_read: AtomicBool::new(false),
        }
    }

    /// As [`get`](Self::get), for the program.
    pub(super) fn read(&self) -> Option<&T> {
        let value = self.get()?;
        if !self.was_read() {
            self.was_read.store(true, SeqCst);
        }
        Some(value)
    }

    pub(super) fn was_read(&self) -> bool {
        self.was_read.load(SeqCst)
    }

    pub(super) fn get(&self) -> Option<&T> {
        let index = self.selected.load(SeqCst).checked_sub(1)?;
        std::iter::successors(self.first.get(), |entry| entry.next.get())
            .nth(index)
            .map(|entry| &entry.value)
    }

    /// Selects `value`, which is what `text` means. One thread at a time may call this.
    #[cfg(feature = "record")]
    pub(super) fn set(&self, text: &std::ffi::OsStr, value: T) {
        let (mut slot, mut place) = (&self.first, 1);
        while let Some(other) = slot.get().filter(|entry| entry.text != text) {
            (slot, place) = (&other.next, place + 1);
        }
        slot.get_or_init(|| Box::new(Entry { text: text.into(), value, next: OnceLock::new() }));
        self.was_read.store(false, SeqCst);
        self.selected.store(place, SeqCst);
    }

    #[cfg(feature = "record")]
    pub(super) fn clear(&self) {
        self.selected.store(0, SeqCst);
    }
}
