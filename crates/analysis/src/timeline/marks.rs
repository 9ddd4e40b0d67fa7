//! The slices that are steps.

use super::slice::{Key, Slice};
use debugcaps_trace::model::Id;
use rustc_hash::FxHashMap;
use std::cell::OnceCell;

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
    /// The slices that say which step they belong to.
    pub(super) within: Vec<(Key, i64)>,
    /// Only a trace with kernels, or a question by step, needs it.
    pub(super) index: OnceCell<Index>,
}

/// Leads from a slice or a time to its step.
#[derive(Default)]
pub(super) struct Index {
    /// Of the marks, and of the slices that say which step they belong to.
    pub(super) numbers: FxHashMap<Key, i64>,
    /// Places among the marks.
    pub(super) of_process: FxHashMap<Id, Vec<usize>>,
    pub(super) of_group: FxHashMap<usize, Vec<usize>>,
}

impl Mark {
    pub(super) fn holds(&self, track: u32, slice: &Slice) -> bool {
        self.track == track && slice.start < self.slice.end
    }
}
