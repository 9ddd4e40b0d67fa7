//! The slices that are steps.

use super::slice::{Key, Slice};
use debugcaps_trace::model::Id;
use rustc_hash::FxHashMap;

/// A slice that is a step.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub(crate) number: i64,
    pub(crate) track: u32,
    pub(crate) slice: Slice,
}

#[derive(Default)]
pub(crate) struct Steps {
    /// By start.
    pub(crate) marks: Vec<Mark>,
    /// Of the slices that say which step they are or belong to.
    pub(super) numbers: FxHashMap<Key, i64>,
    /// Places in `marks`.
    pub(super) of_process: FxHashMap<Id, Vec<usize>>,
    pub(super) of_group: FxHashMap<usize, Vec<usize>>,
}

impl Mark {
    pub(super) fn holds(&self, track: u32, slice: &Slice) -> bool {
        self.track == track && slice.start < self.slice.end
    }
}
