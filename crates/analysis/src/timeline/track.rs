//! The slices of one thread or stream, or the async slices of one process.

use super::slice::Slice;
use crate::catalog::{RankIndex, TrackIndex};
use crate::intervals::Interval;
use crate::nesting::Nesting;
use crate::units::Nanos;
use debugcaps_trace::model::{Id, Kind};
use std::cell::OnceCell;
use std::ops::Range;

const NO_PARENT: u32 = u32::MAX;

#[derive(Default)]
pub(crate) struct Track {
    pub(crate) pid: Id,
    /// `None` for a process's async slices.
    pub(crate) tid: Option<Id>,
    pub(crate) name: Option<String>,
    pub(crate) kind: Kind,
    pub(crate) rank: RankIndex,
    pub(crate) known: TrackIndex,
    /// By start, the longest first.
    pub(crate) slices: Vec<Slice>,
    /// Whether any slice may be something other than work.
    pub(crate) has_not_work: bool,
    /// For each async slice, where it belongs. A thread or a stream has none.
    pub(super) tasks: Vec<Task>,
    /// The work that never ended, by start, each with its arguments as JSON if those were kept.
    pub(crate) unfinished: Vec<(Slice, Vec<u8>)>,
    pub(super) parents: OnceCell<Vec<u32>>,
}

#[derive(Clone, Copy)]
pub(super) struct Task {
    /// Async slices nest only with others of the same group.
    pub(super) group: u32,
    /// The thread on which it began.
    pub(super) thread: TrackIndex,
}

impl Track {
    pub(crate) fn work(&self) -> impl DoubleEndedIterator<Item = &Slice> + Clone {
        self.slices.iter().filter(|slice| slice.role().is_work())
    }

    /// The indexes of the slices that start in an interval.
    pub(crate) fn starting_in(&self, when: Interval) -> Range<usize> {
        let before = |time| self.slices.partition_point(|slice| slice.start < time);
        before(when.start)..before(when.end.max(when.start))
    }

    /// Visits its work, parents first. `open` gets a slice's index and what it gave for its parent.
    /// `close` gets what `open` gave, with the slice's self time.
    #[inline]
    pub(crate) fn walk<S, T>(
        &self,
        indexes: Range<usize>,
        state: &mut S,
        open: impl Fn(&mut S, usize, Option<&T>) -> T,
        close: impl Fn(&mut S, T, Nanos),
    ) {
        let groups = self.tasks.iter().map(|task| task.group).max().unwrap_or(0);
        let mut nestings: Vec<_> = (0..=groups).map(|_| Nesting::default()).collect();
        for (index, slice) in indexes.clone().zip(&self.slices[indexes]) {
            if !slice.role().is_work() {
                continue;
            }
            let nesting =
                &mut nestings[self.tasks.get(index).map_or(0, |task| task.group as usize)];
            while let Some((value, own)) = nesting.close_until(slice.start) {
                close(state, value, own);
            }
            let is_flat = slice.role().is_device_work();
            let parent = if is_flat { None } else { nesting.parent(slice.start, slice.end) };
            let value = open(state, index, parent);
            nesting.open(slice.start, slice.end, is_flat, value);
        }
        for nesting in &mut nestings {
            while let Some((value, own)) = nesting.close_until(Nanos::MAX) {
                close(state, value, own);
            }
        }
    }

    /// The self time of each of its slices, which is zero for what is not work.
    pub(crate) fn self_times(&self) -> Vec<Nanos> {
        let mut times = vec![0; self.slices.len()];
        let close = |times: &mut Vec<Nanos>, index: usize, own| times[index] = own;
        self.walk(0..self.slices.len(), &mut times, |_, index, _| index, close);
        times
    }

    pub(super) fn parent(&self, index: u32) -> Option<u32> {
        let parents = self.parents.get_or_init(|| {
            let mut parents = vec![NO_PARENT; self.slices.len()];
            let open = |parents: &mut Vec<u32>, index: usize, parent: Option<&u32>| {
                parents[index] = parent.copied().unwrap_or(NO_PARENT);
                index as u32
            };
            self.walk(0..self.slices.len(), &mut parents, open, |_, _, _| {});
            parents
        });
        Some(parents[index as usize]).filter(|parent| *parent != NO_PARENT)
    }

    /// A track of the slices whose flags are set.
    pub(crate) fn keeping(&self, flags: &[bool]) -> Self {
        fn kept<T: Copy>(all: &[T], flags: &[bool]) -> Vec<T> {
            all.iter().zip(flags).filter(|(_, is_kept)| **is_kept).map(|(one, _)| *one).collect()
        }
        Self {
            kind: self.kind,
            has_not_work: self.has_not_work,
            slices: kept(&self.slices, flags),
            tasks: kept(&self.tasks, flags),
            ..Self::default()
        }
    }
}
