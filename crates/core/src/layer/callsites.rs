//! What is known of each place in the host that makes spans or events.

use super::filter;
use debugcaps_trace::Site;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock};
use tracing::Metadata;

pub(super) struct Callsite {
    metadata: &'static Metadata<'static>,
    pub(super) site: Site,
    /// The field that holds the real name.
    pub(super) name_at: Option<usize>,
    /// What `life` has learnt of its spans.
    pub(super) habit: AtomicU8,
    /// The filter's generation, and in the lowest bit its verdict.
    admitted: AtomicU32,
}

/// By the address of their metadata.
static ALL: RwLock<BTreeMap<usize, &'static Callsite>> = RwLock::new(BTreeMap::new());

thread_local!(static RECENT: [Cell<Option<&'static Callsite>>; 64] = const { [const { Cell::new(None) }; 64] });

impl Callsite {
    #[inline]
    pub(super) fn of(metadata: &'static Metadata<'static>) -> &'static Self {
        let address = std::ptr::from_ref(metadata).addr();
        RECENT.with(|recent| {
            let slot = &recent[address / size_of::<Metadata<'_>>() % recent.len()];
            slot.get().filter(|known| std::ptr::eq(known.metadata, metadata)).unwrap_or_else(|| {
                let found = Self::look_up(metadata, address);
                slot.set(Some(found));
                found
            })
        })
    }

    #[inline]
    pub(super) fn is_admitted(&self) -> bool {
        let (generation, mut known) = (filter::generation(), self.admitted.load(Relaxed));
        if known >> 1 != generation {
            known = generation << 1 | u32::from(filter::admits(self.metadata));
            self.admitted.store(known, Relaxed);
        }
        known & 1 == 1
    }

    #[cold]
    fn look_up(metadata: &'static Metadata<'static>, address: usize) -> &'static Self {
        let known = ALL.read().unwrap_or_else(PoisonError::into_inner).get(&address).copied();
        known.unwrap_or_else(|| {
            let keys: Vec<_> = metadata.fields().iter().map(|field| field.name()).collect();
            // The `profiling` crate gives all its function scopes this one name.
            let is_named_by_message = metadata.is_event() || metadata.name() == "function_scope";
            let name_at =
                keys.iter().position(|key| *key == "message").filter(|_| is_named_by_message);
            let site = Site::new(metadata.target(), metadata.name(), keys.leak());
            let new = Box::leak(Box::new(Self {
                metadata,
                site,
                name_at,
                habit: 0.into(),
                admitted: 0.into(),
            }));
            *ALL.write().unwrap_or_else(PoisonError::into_inner).entry(address).or_insert(new)
        })
    }
}
