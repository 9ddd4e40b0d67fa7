//! What all events from one place have in common.

use crate::layout::Layout;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The category, name and argument keys of the events from one place in a program.
///
/// The macros make one for each call. Code that learns of its events at run time makes one for
/// each shape of event, and leaks it.
#[derive(Debug)]
pub struct Site {
    category: &'static str,
    name: &'static str,
    keys: &'static [&'static str],
    index: AtomicU32,
    /// A [`Layout`] once it is settled, and until then 0.
    layout: AtomicU32,
}

impl Site {
    /// The most arguments that an event can start with.
    pub const MAX_KEYS: usize = 32;

    /// Describes a site. Keys past [`Site::MAX_KEYS`] are left out.
    pub const fn new(
        category: &'static str,
        name: &'static str,
        keys: &'static [&'static str],
    ) -> Self {
        let keys = if keys.len() > Self::MAX_KEYS { keys.split_at(Self::MAX_KEYS).0 } else { keys };
        Self { category, name, keys, index: AtomicU32::new(0), layout: AtomicU32::new(0) }
    }

    /// Who makes these events: for the macros, the calling crate.
    pub const fn category(&self) -> &'static str {
        self.category
    }

    /// The name of events that bring none of their own.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The key of each argument.
    pub const fn keys(&self) -> &'static [&'static str] {
        self.keys
    }

    /// A small number that no other site has, for use as a table index. Never 0.
    #[doc(hidden)]
    #[inline]
    pub fn index(&self) -> u32 {
        match self.index_so_far() {
            0 => self.take_index(),
            index => index,
        }
    }

    /// As `index`, but 0 if that has not been called.
    #[doc(hidden)]
    #[inline(always)]
    pub fn index_so_far(&self) -> u32 {
        self.index.load(Relaxed)
    }

    /// The types that its labels state. The first that are proposed hold for good.
    #[doc(hidden)]
    #[inline]
    pub fn settle_layout(&self, proposed: Layout) -> Layout {
        let settled = match self.layout.load(Relaxed) {
            0 => self.layout.compare_exchange(0, proposed.0, Relaxed, Relaxed).err(),
            settled => Some(settled),
        };
        settled.map_or(proposed, Layout)
    }

    /// Whether it has settled on `layout`.
    #[doc(hidden)]
    #[inline(always)]
    pub fn has_layout(&self, layout: Layout) -> bool {
        self.layout.load(Relaxed) == layout.0
    }

    #[cold]
    fn take_index(&self) -> u32 {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let fresh = NEXT.fetch_add(1, Relaxed);
        self.index.compare_exchange(0, fresh, Relaxed, Relaxed).err().unwrap_or(fresh)
    }
}

/// What sort of event a site without a duration makes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Point {
    /// An instant.
    Mark,
    /// A sample of a counter.
    Counter,
}
