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
use std::sync::atomic::{AtomicUsize, Ordering};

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
    /// By their ids, which two copies of the library may both give.
    started: FxHashMap<u64, Vec<Started>>,
}

/// A roctx range that any thread may stop.
pub(crate) struct Started {
    pub(crate) _range: AsyncRange,
    /// The address of the vendor's function that started it.
    pub(crate) function: usize,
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

/// Keeps a range open until [`stop`] is given its id.
pub(crate) fn start(id: u64, started: Started) {
    with(|shared| shared.started.entry(id).or_default().push(started));
}

/// The range ends when the result is dropped. Of several with that id, it is the one that was started
/// nearest to the vendor's `function`, and so in the same copy of the library.
pub(crate) fn stop(id: u64, function: usize) -> Option<Started> {
    with(|shared| {
        let ranges = shared.started.get_mut(&id)?;
        let nearest = (0..ranges.len()).min_by_key(|at| ranges[*at].function.abs_diff(function))?;
        let stopped = ranges.remove(nearest);
        if ranges.is_empty() {
            shared.started.remove(&id);
        }
        Some(stopped)
    })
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
