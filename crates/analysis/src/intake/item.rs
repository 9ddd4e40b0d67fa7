//! What the intake passes on.

use crate::catalog::TrackIndex;
use debugcaps_trace::model::Event;
use std::io;

/// An event that is no begin or end, with where it belongs.
#[derive(Clone, Copy)]
pub(crate) struct Item<'a> {
    pub(crate) event: &'a Event<'a>,
    pub(crate) track: TrackIndex,
    /// Async slices nest only with others of the same number.
    pub(crate) group: u32,
    /// Its place in its file.
    pub(crate) order: u64,
}

impl<'a> Item<'a> {
    #[inline]
    pub(crate) fn new(event: &'a Event<'a>, track: TrackIndex, order: u64) -> Self {
        Self { event, track, group: 0, order }
    }
}

/// Takes items, which come in no order.
pub(crate) trait Consumer {
    fn item(&mut self, item: &Item) -> io::Result<()>;
}
