//! Decides which bytes of the journal the next chunk gets.

use crate::journal::format::BLOCK;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

pub(super) struct Space {
    /// Bytes below this have disk behind them.
    reserved: usize,
    limit: usize,
    /// Start and end of each unused stretch. No two touch.
    free: BTreeMap<usize, usize>,
    /// Full chunks, oldest first.
    sealed: VecDeque<Range<usize>>,
}

impl Space {
    pub(super) fn new(limit: usize) -> Self {
        Self { reserved: BLOCK, limit, free: BTreeMap::new(), sealed: VecDeque::new() }
    }

    pub(super) fn limit(&self) -> usize {
        self.limit
    }

    /// Finds `wanted` bytes, or at least `least`. It grows the file while `reserve` can, and then
    /// reuses the oldest sealed chunks, each of which it first gives to `evict`.
    pub(super) fn take(
        &mut self,
        least: usize,
        wanted: usize,
        mut reserve: impl FnMut(Range<usize>) -> bool,
        mut evict: impl FnMut(usize),
    ) -> Option<Range<usize>> {
        if least > self.limit / 2 {
            return None;
        }
        let mut step = wanted.min(self.limit - self.reserved);
        while self.largest_free().len() < wanted && step > 0 {
            let more = self.reserved..self.reserved + step;
            if reserve(more.clone()) {
                self.reserved = more.end;
                self.release(more);
                break;
            }
            // The disk is nearly full: take what is left of it, and make that the limit.
            step = step / 2 / BLOCK * BLOCK;
            self.limit = self.reserved + step;
        }
        while self.largest_free().len() < least.max(wanted / 4) {
            let Some(oldest) = self.sealed.pop_front() else { break };
            evict(oldest.start);
            self.release(oldest);
        }
        let free = Some(self.largest_free()).filter(|free| free.len() >= least)?;
        let end = free.end.min(free.start + wanted);
        self.free.remove(&free.start);
        if end < free.end {
            self.free.insert(end, free.end);
        }
        Some(free.start..end)
    }

    /// Puts a full chunk last in line for reuse.
    pub(super) fn seal(&mut self, chunk: Range<usize>) {
        self.sealed.push_back(chunk);
    }

    /// Makes bytes free at once.
    pub(super) fn release(&mut self, mut bytes: Range<usize>) {
        if let Some(end) = self.free.remove(&bytes.end) {
            bytes.end = end;
        }
        match self.free.range_mut(..bytes.start).next_back() {
            Some((_, end)) if *end == bytes.start => *end = bytes.end,
            _ => drop(self.free.insert(bytes.start, bytes.end)),
        }
    }

    fn largest_free(&self) -> Range<usize> {
        self.free.iter().map(|(&start, &end)| start..end).max_by_key(Range::len).unwrap_or(0..0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The mapping's soundness rests on this.
    #[test]
    fn live_chunks_never_overlap_or_leave_the_reserved_bytes() {
        for seed in 0..50 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (limit, disk) = (256 * BLOCK, random.usize(16..300) * BLOCK);
            let mut space = Space::new(limit);
            let mut live: Vec<Range<usize>> = Vec::new();
            let mut granted = 0;
            for _ in 0..500 {
                let least = random.usize(1..4) * BLOCK;
                let wanted = least * random.usize(1..8);
                if let Some(new) = space.take(least, wanted, |more| more.end <= disk, |_| ()) {
                    assert!((least..=wanted).contains(&new.len()));
                    assert!(new.start >= BLOCK && new.end <= limit.min(disk), "seed {seed}");
                    assert!(live.iter().all(|old| old.end <= new.start || new.end <= old.start));
                    live.push(new);
                    granted += 1;
                }
                if !live.is_empty() && (live.len() > 4 || random.bool()) {
                    space.seal(live.swap_remove(random.usize(..live.len())));
                }
            }
            assert!(granted > 100, "seed {seed}: space is not being reused");
        }
    }
}
