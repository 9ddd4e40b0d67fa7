//! The ranges that are open on a stream, and how they pass from a full chunk to the next.
//!
//! Each chunk starts with copies of the records that began them. So it decodes alone, and the
//! chunks before it can be reused.

use super::labels::{Labels, widen};
use crate::journal::host::push;
use crate::journal::record::{
    CLOCK_LENGTH, Decoder, Encoder, LONG_HEAD, MAX_VARINT, TICKS_LENGTH, tag,
};
use rustc_hash::FxHashSet;
use std::cmp::Ordering;
use std::ops::Range;

/// In place of `begin`, for a range that ended out of order.
const ENDED: u32 = u32::MAX;
/// Set in `begin`, for a range that arrows may start from. No chunk is that long.
pub(super) const IS_LINKED: u32 = 1 << 31;
const SERIAL_BOUND: usize = LONG_HEAD + MAX_VARINT;

/// Where a range's `BEGIN` and the `CLOCK` before that are in the stream's current chunk.
#[derive(Clone, Copy)]
pub(super) struct OpenRange {
    pub(super) serial: u64,
    pub(super) begin: u32,
    pub(super) clock: u32,
}

/// A record that adds to an open range.
#[derive(Clone)]
pub(super) struct Addition {
    pub(super) serial: u64,
    pub(super) record: Range<u32>,
    /// A later addition that has the same bytes from its head up to here replaces it.
    pub(super) key_end: u32,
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
    pub(super) labels: Vec<Range<u32>>,
    pub(super) open: OpenRanges,
}

/// The records that say how a range began.
struct Beginning<'a> {
    serial: u64,
    label: &'a [u8],
    clock: &'a [u8],
    begin: &'a [u8],
    /// Where the label's number is in `begin`.
    label_at: usize,
    is_linked: bool,
}

impl OpenRanges {
    /// As `push`, if that allocates nothing.
    #[inline(always)]
    pub(super) fn try_push(&mut self, range: OpenRange) -> Option<()> {
        if self.ranges.len() == self.ranges.capacity() {
            return None;
        }
        self.ranges.push(range);
        Some(())
    }

    #[inline(always)]
    pub(super) fn push(&mut self, range: OpenRange) {
        push(&mut self.ranges, range);
    }

    #[inline]
    pub(super) fn add(&mut self, addition: Addition) {
        // Those of ranges that have ended make room, so that the list stays in the cache.
        while self.additions.last().is_some_and(|last| self.position(last.serial).is_none()) {
            self.additions.pop();
        }
        push(&mut self.additions, addition);
    }

    #[inline]
    pub(super) fn link(&mut self, serial: u64) {
        if let Some(index) = self.position(serial) {
            self.ranges[index].begin |= IS_LINKED;
        }
    }

    #[inline(always)]
    pub(super) fn is_innermost(&self, serial: u64) -> bool {
        self.ranges.last().is_some_and(|last| last.serial == serial)
    }

    #[inline(always)]
    pub(super) fn end_innermost(&mut self) {
        self.ranges.pop();
    }

    #[inline]
    pub(super) fn end(&mut self, serial: u64) {
        if self.is_innermost(serial) {
            self.end_innermost();
        } else {
            self.end_out_of_turn(serial);
        }
    }

    #[cold]
    fn end_out_of_turn(&mut self, serial: u64) {
        if let Some(index) = self.position(serial) {
            self.ranges[index].begin = ENDED;
        }
        while self.ranges.last().is_some_and(|last| last.begin == ENDED) {
            self.ranges.pop();
        }
    }

    #[inline]
    fn position(&self, serial: u64) -> Option<usize> {
        match self.ranges.last()?.serial.cmp(&serial) {
            Ordering::Less => None,
            Ordering::Equal => Some(self.ranges.len() - 1),
            Ordering::Greater => self.search(serial),
        }
    }

    #[inline(never)]
    fn search(&self, serial: u64) -> Option<usize> {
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
        let open = self.ranges.iter().filter_map(|range| Beginning::of(range, old, labels));
        for beginning in within(budget, open.collect()) {
            carried.copy_range(&beginning);
        }
        let mut seen = FxHashSet::default();
        for addition in self.additions.iter().rev() {
            let record = &old[widen(&addition.record)];
            if carried.open.position(addition.serial).is_some()
                && seen.insert(&record[LONG_HEAD..addition.key_end as usize])
                && carried.records.len() + record.len() <= budget
            {
                let record = carried.copy(record);
                carried.open.additions.push(Addition { record, ..*addition });
            }
        }
        carried.open.additions.reverse();
        carried
    }
}

impl<'a> Beginning<'a> {
    /// `None` for a range that has ended, and once the journal has been released.
    fn of(range: &OpenRange, chunk: &'a [u8], labels: &Labels) -> Option<Self> {
        let from_begin = chunk.get((range.begin & !IS_LINKED) as usize..)?;
        let mut rest = Decoder(from_begin);
        let (_, mut fields) = rest.record()?;
        let begin = &from_begin[..from_begin.len() - rest.0.len()];
        let label_at = begin.len() - fields.0.len() + TICKS_LENGTH;
        fields.ticks()?;
        let label = chunk.get(labels.record_of(u16::from_le_bytes(fields.array()?))?)?;
        let clock = chunk.get(range.clock as usize..)?.get(..CLOCK_LENGTH)?;
        let is_linked = range.begin & IS_LINKED != 0;
        Some(Self { serial: range.serial, label, clock, begin, label_at, is_linked })
    }
}

/// All of `open` if they fit. Else the outermost and the innermost, which say the most about where
/// a thread is. The others can still be read while the chunks they began in last.
fn within(budget: usize, mut open: Vec<Beginning<'_>>) -> Vec<Beginning<'_>> {
    let fitting = |ranges: &mut dyn Iterator<Item = &Beginning<'_>>| {
        let mut length = 0;
        let fits = |range: &&Beginning<'_>| {
            length += SERIAL_BOUND + range.label.len() + range.clock.len() + range.begin.len();
            length <= budget / 2
        };
        ranges.take_while(fits).count()
    };
    let outer = fitting(&mut open.iter());
    let inner = fitting(&mut open[outer..].iter().rev());
    open.drain(outer..open.len() - inner);
    open
}

impl Carried {
    fn copy_range(&mut self, range: &Beginning<'_>) {
        let label = self.labels.len() as u16;
        let label_record = self.copy(range.label);
        self.labels.push(label_record);
        self.expect_serial(range.serial);
        let clock = self.copy(range.clock).start;
        let begin = self.copy(range.begin).start;
        self.records[begin as usize + range.label_at..][..2].copy_from_slice(&label.to_le_bytes());
        self.open.push(OpenRange { serial: range.serial, begin, clock });
        if range.is_linked {
            self.open.link(range.serial);
            self.write_serial(tag::LINKED, range.serial);
        }
    }

    /// Says which serial number the next `BEGIN` has.
    pub(super) fn expect_serial(&mut self, serial: u64) {
        self.write_serial(tag::SERIAL, serial);
    }

    fn write_serial(&mut self, tag: u8, serial: u64) {
        let record = |out: &mut Encoder<'_>| out.record(tag, |out| _ = out.varint(serial));
        self.copy(&Encoder::detached(SERIAL_BOUND, record));
    }

    fn copy(&mut self, record: &[u8]) -> Range<u32> {
        let start = self.records.len() as u32;
        self.records.extend_from_slice(record);
        start..self.records.len() as u32
    }
}
