//! What all threads share, under one lock.

use crate::domain::Domain;
use crate::itt::handles::Tables;
use crate::nvtx::field::Field;
use crate::shared;
use debugcaps::{AsyncRange, Value};
use debugcaps_core::__private::guest::PerProcess;
use debugcaps_interfaces::Interface;
use debugcaps_trace::journal::host::keeping_errno;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::{self, Relaxed};
use std::sync::atomic::{AtomicU64, AtomicUsize};

pub(crate) static NEXT_INDEX: AtomicUsize = AtomicUsize::new(3);

/// A child that was forked while another thread used this starts afresh. The handles that the
/// program holds stay good, since what they point to is never freed.
#[derive(Default)]
pub(crate) struct Shared {
    /// By the number of their interface, and their name.
    pub(crate) domains: BTreeMap<(u8, &'static str), &'static Domain>,
    /// The names of NVTX's high categories, by the index of their domain and their number.
    pub(crate) categories: FxHashMap<(usize, u32), &'static String>,
    /// By the index of their domain, and their id.
    pub(crate) schemas: FxHashMap<(usize, u64), Arc<[Field]>>,
    pub(crate) itt: Tables,
    strings: FxHashMap<&'static str, &'static String>,
    started: FxHashMap<u64, Started>,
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
    static LAST_ID: AtomicU64 = AtomicU64::new(0);
    let id = LAST_ID.fetch_add(1, Relaxed) + 1;
    with(|shared| shared.started.insert(id, started));
    id
}

/// The range ends when the result is dropped.
pub(crate) fn stop(id: u64) -> Option<Started> {
    with(|shared| shared.started.remove(&id))
}

pub(crate) fn with<T>(action: impl FnOnce(&mut Shared) -> T) -> T {
    static SHARED: PerProcess<Shared> = PerProcess::new(std::mem::take);
    keeping_errno(|| action(&mut SHARED.lock()))
}

impl Domain {
    pub(crate) fn name_category(&self, number: u32, name: &str) {
        shared::with(|shared| {
            let name = shared.intern(name);
            match self.categories.get(number as usize) {
                Some(slot) => slot.store(std::ptr::from_ref(name).cast_mut(), Ordering::Release),
                None => _ = shared.categories.insert((self.index, number), name),
            }
        });
    }

    /// Its name, or its number if it has none.
    pub(crate) fn category(&self, number: u32) -> Value<'static> {
        let name = match self.categories.get(number as usize) {
            // SAFETY: a slot is null, or has a string that is never freed or changed.
            Some(slot) => unsafe { slot.load(Ordering::Acquire).as_ref() },
            None => shared::with(|shared| shared.categories.get(&(self.index, number)).copied()),
        };
        name.map_or(Value::Unsigned(number.into()), |name| Value::Text(name))
    }

    /// The same name gives the same domain, as both NVTX and ITT promise.
    pub(crate) fn named(interface: Interface, name: &str) -> &'static Self {
        shared::with(|shared| {
            let name = shared.intern(name);
            let index = || NEXT_INDEX.fetch_add(1, Ordering::Relaxed);
            let entry = shared.domains.entry((interface as u8, name));
            *entry.or_insert_with(|| Box::leak(Box::new(Self::new(index(), name))))
        })
    }
}
