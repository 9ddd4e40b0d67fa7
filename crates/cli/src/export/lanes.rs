//! Spreads slices over lanes so that no two of a lane cross. Perfetto drops those that do.

use crate::units::Nanos;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Lane 0 is the thread itself, and takes every slice that fits there.
#[derive(Default)]
pub(super) struct Lanes {
    /// The ends of the open slices of lane 0, and of each extra lane; the innermost last.
    own: Vec<Nanos>,
    extra: Vec<Vec<Nanos>>,
    /// Each extra lane, by the time at which it falls empty.
    by_vacancy: BinaryHeap<Reverse<(Nanos, usize)>>,
    latest: usize,
}

impl Lanes {
    /// The lane for a slice. Slices come by start, and the longest first.
    pub(super) fn place(&mut self, start: Nanos, end: Nanos) -> u32 {
        if nest(&mut self.own, start, end) {
            return 0;
        }
        // Trying every busy lane would take quadratic time where thousands of slices overlap.
        let is_busy = |lane: &&mut Vec<Nanos>| lane.first().is_some_and(|&last| last > start);
        if !self.extra.get_mut(self.latest).filter(is_busy).is_some_and(|l| nest(l, start, end)) {
            self.latest = match self.by_vacancy.peek() {
                Some(&Reverse((vacant, lane))) if vacant <= start => {
                    self.by_vacancy.pop();
                    lane
                }
                _ => {
                    self.extra.push(Vec::new());
                    self.extra.len() - 1
                }
            };
            self.extra[self.latest] = vec![end];
            self.by_vacancy.push(Reverse((end, self.latest)));
        }
        self.latest as u32 + 1
    }

    pub(super) fn extra_count(&self) -> usize {
        self.extra.len()
    }
}

/// Adds a slice to a lane, unless it would cross one that is open there.
fn nest(open: &mut Vec<Nanos>, start: Nanos, end: Nanos) -> bool {
    while open.pop_if(|last| *last <= start).is_some() {}
    let fits = open.last().is_none_or(|&last| end <= last);
    if fits {
        open.push(end);
    }
    fits
}
