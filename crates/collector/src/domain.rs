//! A domain: a library's own category of events, with its own stack of ranges on each thread.

use crate::{Interface, keeping_errno, shared};
use debugcaps::Value;
use debugcaps::backend::{self, Site};
use debugcaps_core::__private::guest;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

pub(crate) struct Domain {
    /// Counts from 0, so that it can index a thread's stacks.
    pub(crate) index: usize,
    /// For events with no arguments.
    pub(crate) plain: Site,
    /// For events with NVTX's attributes.
    pub(crate) attributed: Site,
    /// The names of NVTX's first categories, which take no lock. The rest are in `Shared`.
    categories: [AtomicPtr<String>; 64],
}

pub(crate) static ROCTX: Domain = Domain::new(0, "roctx");
/// NVTX's default domain.
pub(crate) static NVTX: Domain = Domain::new(1, "nvtx");
/// For ITT calls whose domain is null.
pub(crate) static ITT: Domain = Domain::new(2, "itt");
static NEXT_INDEX: AtomicUsize = AtomicUsize::new(3);

impl Domain {
    const fn new(index: usize, name: &'static str) -> Self {
        let attributed = Site::new(name, "range", &["payload", "category", "color"]);
        let categories = [const { AtomicPtr::new(std::ptr::null_mut()) }; _];
        Self { index, plain: Site::new(name, "range", &[]), attributed, categories }
    }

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

/// Names the calling thread's track. A name for another thread, `tid`, can only be an instant.
pub(crate) fn name_thread(name: &str, tid: Option<u32>) {
    static NAMED: Site = Site::new("nvtx", "thread named", &["name", "tid"]);
    keeping_errno(|| match tid.filter(|&tid| u64::from(tid) != guest::thread_id()) {
        Some(tid) => backend::mark(&NAMED, None, &[Value::Text(name), Value::Unsigned(tid.into())]),
        None => guest::name_thread(name),
    });
}
