//! Tracks for slices that may cross, since Perfetto drops a slice that crosses another.

use crate::model::Nanos;
use std::collections::BTreeSet;
use std::io;
use std::ops::Range;

/// As many tracks as it takes to keep the slices apart.
#[derive(Default)]
pub struct Lanes {
    /// The time from which each is free, and its tid.
    free_from: BTreeSet<(Nanos, u64)>,
}

impl Lanes {
    /// The tid of a lane that is free during `when`, which `add` makes if there is none. Slices
    /// should come in order of start or of end.
    pub fn place(
        &mut self,
        when: Range<Nanos>,
        add: impl FnOnce() -> io::Result<u64>,
    ) -> io::Result<u64> {
        let tid = match self.free_from.range(..=(when.start, u64::MAX)).next_back().copied() {
            Some(lane) => self.free_from.take(&lane).unwrap_or(lane).1,
            None => add()?,
        };
        self.free_from.insert((when.end, tid));
        Ok(tid)
    }
}
