//! What the intake passes on.

use debugcaps_trace::model::{Event, Role};
use std::io;

/// An event that is no begin or end, with what intake knows of it.
#[derive(Clone, Copy)]
pub(crate) struct Item<'a> {
    pub(crate) event: Event<'a>,
    /// Its place among the catalog's rows.
    pub(crate) row: usize,
    /// A slice's role by its label. Its row has [the last word](Row::role_of).
    pub(crate) role: Role,
    /// Async slices nest only with others of the same number.
    pub(crate) group: u32,
    /// Its place in its file.
    pub(crate) order: u64,
}

impl<'a> Item<'a> {
    #[inline]
    pub(crate) fn new(event: Event<'a>, row: usize, order: u64) -> Self {
        Self { event, row, role: Role::Range, group: 0, order }
    }
}

/// Takes items, which come in no order.
pub(crate) trait Consumer {
    fn item(&mut self, item: &Item) -> io::Result<()>;
}
