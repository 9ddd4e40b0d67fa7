//! The ranges that are open on a stream, and how they pass from a full chunk to the next.
//!
//! Each chunk starts with copies of the records that began them. So it decodes alone, and the
//! chunks before it can be reused.

use super::labels::{Labels, widen};
use crate::journal::record::{CLOCK_LENGTH, Encoder, LABEL_AT, MAX_VARINT, tag};
use rustc_hash::FxHashSet;
use std::ops::Range;

/// Positions are in the stream's current chunk.
#[derive(Clone)]
pub(super) struct OpenRange {
    pub(super) serial: u64,
    pub(super) begin: Range<u32>,
    pub(super) clock: u32,
    pub(super) label: u16,
    pub(super) has_ended: bool,
}

/// A record that adds to an open range.
#[derive(Clone)]
pub(super) struct Addition {
    pub(super) serial: u64,
    pub(super) record: Range<u32>,
    /// A later addition that starts with the same this many bytes replaces it.
    pub(super) key_length: u32,
}

#[derive(Default)]
pub(super) struct OpenRanges {
    /// By serial number. Ranges that ended out of order stay until the chunk is full.
    ranges: Vec<OpenRange>,
    additions: Vec<Addition>,
}

/// The start of the next chunk, and the state that holds once it is written.
pub(super) struct Carried {
    pub(super) records: Vec<u8>,
    pub(super) labels: Vec<Range<usize>>,
    pub(super) open: OpenRanges,
}

impl OpenRanges {
    #[inline]
    pub(super) fn push(&mut self, range: OpenRange) {
        self.ranges.push(range);
    }

    pub(super) fn add(&mut self, addition: Addition) {
        self.additions.push(addition);
    }

    #[inline]
    pub(super) fn end(&mut self, serial: u64) {
        if self.ranges.last().is_some_and(|last| last.serial == serial) {
            self.ranges.pop();
        } else {
            self.end_out_of_order(serial);
        }
    }

    #[cold]
    fn end_out_of_order(&mut self, serial: u64) {
        if let Some(index) = self.position(serial) {
            self.ranges[index].has_ended = true;
        }
        while self.ranges.last().is_some_and(|last| last.has_ended) {
            self.ranges.pop();
        }
    }

    pub(super) fn count(&self) -> usize {
        self.ranges.iter().filter(|range| !range.has_ended).count()
    }

    fn position(&self, serial: u64) -> Option<usize> {
        self.ranges.binary_search_by_key(&serial, |range| range.serial).ok()
    }

    /// Appends to `records` what is still open in the chunk `old`, in at most `budget` bytes.
    pub(super) fn carry(
        &self,
        old: &[u8],
        labels: &Labels,
        budget: usize,
        records: Vec<u8>,
    ) -> Carried {
        let mut carried = Carried { records, labels: Vec::new(), open: Self::default() };
        for range in self.within(budget, labels) {
            carried.copy_range(range, old, labels);
        }
        let mut seen = FxHashSet::default();
        for addition in self.additions.iter().rev() {
            let record = &old[widen(&addition.record)];
            if carried.open.position(addition.serial).is_some()
                && seen.insert(&record[..addition.key_length as usize])
                && carried.records.len() + record.len() <= budget
            {
                let record = carried.copy(record);
                carried.open.add(Addition { record, ..*addition });
            }
        }
        carried.open.additions.reverse();
        carried
    }

    /// All open ranges if they fit. Else the outermost and the innermost, which say the most about
    /// where a thread is. The others can still be read while the chunks they began in last.
    fn within(&self, budget: usize, labels: &Labels) -> Vec<&OpenRange> {
        let mut open: Vec<_> = self.ranges.iter().filter(|range| !range.has_ended).collect();
        let fitting = |ranges: &mut dyn Iterator<Item = &&OpenRange>| {
            let mut length = 0;
            let fits = |range: &&&OpenRange| {
                length += 1
                    + MAX_VARINT
                    + CLOCK_LENGTH
                    + labels.record_of(range.label).len()
                    + range.begin.len();
                length <= budget / 2
            };
            ranges.take_while(fits).count()
        };
        let outer = fitting(&mut open.iter());
        let inner = fitting(&mut open[outer..].iter().rev());
        open.drain(outer..open.len() - inner);
        open
    }
}

impl Carried {
    fn copy_range(&mut self, range: &OpenRange, old: &[u8], labels: &Labels) {
        let label = self.labels.len() as u16;
        let label_record = self.copy(&old[labels.record_of(range.label)]);
        self.labels.push(widen(&label_record));
        self.expect_serial(range.serial);
        let clock = self.copy(&old[range.clock as usize..][..CLOCK_LENGTH]).start;
        let begin = self.copy(&old[widen(&range.begin)]);
        self.records[begin.start as usize + LABEL_AT..][..2].copy_from_slice(&label.to_le_bytes());
        self.open.push(OpenRange { begin, clock, label, ..*range });
    }

    /// Says which serial number the next `BEGIN` has.
    pub(super) fn expect_serial(&mut self, serial: u64) {
        self.copy(&Encoder::detached(1 + MAX_VARINT, |out| {
            _ = out.tag(tag::SERIAL).varint(serial)
        }));
    }

    fn copy(&mut self, record: &[u8]) -> Range<u32> {
        let start = self.records.len() as u32;
        self.records.extend_from_slice(record);
        start..self.records.len() as u32
    }
}
