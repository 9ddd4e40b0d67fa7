//! What all threads share, under one lock that survives `fork`.

use crate::domain::Domain;
use crate::itt;
use debugcaps::AsyncRange;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Nothing may be recorded while this is locked: a fork takes our lock and the recorder's in an
/// order that we do not choose.
#[derive(Default)]
pub(crate) struct Shared {
    /// By the number of their interface, and their name.
    pub(crate) domains: BTreeMap<(u8, &'static str), &'static Domain>,
    /// The names of NVTX's high categories, by the index of their domain and their number.
    pub(crate) categories: FxHashMap<(usize, u32), &'static String>,
    pub(crate) itt: itt::Tables,
    strings: FxHashMap<&'static str, &'static String>,
    started: FxHashMap<u64, Started>,
    last_id: u64,
}

/// A roctx range that any thread may stop.
pub(crate) struct Started {
    pub(crate) _range: AsyncRange,
    /// What the vendor's own library calls it.
    pub(crate) their_id: u64,
}

impl Shared {
    /// One copy of `text` for the life of the process, however often it is registered.
    pub(crate) fn intern(&mut self, text: &str) -> &'static String {
        self.strings.get(text).copied().unwrap_or_else(|| {
            let copy = &*Box::leak(Box::new(text.to_owned()));
            self.strings.insert(copy, copy);
            copy
        })
    }
}

/// Keeps a range open, and returns the id that [`stop`] takes.
pub(crate) fn start(started: Started) -> u64 {
    with(|shared| {
        shared.last_id += 1;
        shared.started.insert(shared.last_id, started);
        shared.last_id
    })
}

/// The range ends when the result is dropped.
pub(crate) fn stop(id: u64) -> Option<Started> {
    with(|shared| shared.started.remove(&id))
}

type Guard = MutexGuard<'static, Option<Shared>>;

pub(crate) fn with<T>(action: impl FnOnce(&mut Shared) -> T) -> T {
    static WATCHING: AtomicBool = AtomicBool::new(false);
    if !WATCHING.load(Relaxed) && !WATCHING.swap(true, Relaxed) {
        // SAFETY: the handlers are plain functions of a library that is never unloaded.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(after_fork)) };
    }
    action(lock().get_or_insert_default())
}

fn lock() -> Guard {
    static SHARED: Mutex<Option<Shared>> = Mutex::new(None);
    SHARED.lock().unwrap_or_else(PoisonError::into_inner)
}

thread_local! {
    static HELD_OVER_FORK: RefCell<ManuallyDrop<Option<Guard>>> =
        const { RefCell::new(ManuallyDrop::new(None)) };
}

extern "C" fn before_fork() {
    HELD_OVER_FORK.with_borrow_mut(|held| **held = Some(lock()));
}

extern "C" fn after_fork() {
    HELD_OVER_FORK.with_borrow_mut(|held| **held = None);
}
