//! Appending events: the hot path.

use super::Journal;
use super::carry::{Addition, OpenRange, OpenRanges};
use super::clock::Ticker;
use super::labels::{self, Labels};
use super::mapping::Chunk;
use crate::journal::format::BLOCK;
use crate::journal::record::{CLOCK_LENGTH, Encoder, MAX_VARINT, name_bound, tag, value_bound};
use crate::{Site, Value};
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

/// Room for a tag, a time and a label or serial number, and for the `CLOCK` that may precede them.
const TIMED_BOUND: usize = CLOCK_LENGTH + 4 + MAX_VARINT;

/// What happened, apart from when.
#[derive(Clone, Copy)]
pub struct Event<'a> {
    /// Its category and keys.
    pub site: &'static Site,
    /// Its name, if not the site's.
    pub name: Option<&'a str>,
    /// A value for each of the site's keys. Missing ones are absent.
    pub values: &'a [Value<'a>],
}

impl<'a> Event<'a> {
    /// The name that it is shown with.
    pub fn name(&self) -> &'a str {
        self.name.unwrap_or(self.site.name())
    }

    /// The arguments that have a value.
    pub fn arguments(&self) -> impl Iterator<Item = (&'static str, &'a Value<'a>)> + use<'a> {
        self.site
            .keys()
            .iter()
            .copied()
            .zip(self.values)
            .filter(|(_, value)| **value != Value::Absent)
    }

    #[inline(always)]
    fn values_bound(&self) -> usize {
        self.site.keys().len() + self.values.iter().map(value_bound).sum::<usize>()
    }

    #[inline(always)]
    fn encode(&self, label: u16, out: &mut Encoder<'_>) {
        out.bytes(&label.to_le_bytes());
        for index in 0..self.site.keys().len() {
            out.value(self.values.get(index).unwrap_or(&Value::Absent));
        }
    }
}

/// Names a range within one journal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RangeId {
    /// The stream that it began on. 0 is no range.
    pub stream: u32,
    /// Its place among that stream's ranges, from 1.
    pub serial: u64,
}

/// A series of chunks that one thread at a time appends to. What finds no room is counted.
pub struct Stream {
    chunk: Option<Chunk>,
    ticker: Ticker,
    /// The tick count of the chunk's last `CLOCK`, for how many ticks it holds, and where it is.
    anchor_ticks: u64,
    anchor_life: u64,
    anchor_at: u32,
    next_serial: u64,
    labels: Labels,
    open: OpenRanges,
    /// The `THREAD` record that each chunk starts with.
    thread: Vec<u8>,
    id: u32,
    journal: Arc<Journal>,
}

impl Stream {
    pub(super) fn new(journal: Arc<Journal>, id: u32) -> Self {
        Self {
            chunk: None,
            ticker: journal.clock.ticker,
            anchor_ticks: 0,
            anchor_life: 0,
            anchor_at: 0,
            next_serial: 1,
            labels: Labels::default(),
            open: OpenRanges::default(),
            thread: thread_record(0, ""),
            id,
            journal,
        }
    }

    /// The `stream` of its [`RangeId`]s.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// Gives the stream to a thread. Until then its ranges are async ones, of no thread.
    pub fn start_thread(&mut self, tid: u64, name: &str) {
        let record = thread_record(tid, name);
        self.thread.clone_from(&record);
        // A new chunk starts with the record anyway.
        if self.room() >= record.len() {
            self.append(0, |out| _ = out.bytes(&record));
        } else if self.chunk.is_some() {
            self.next_chunk(0);
        }
    }

    /// Ends the thread's turn. Ranges that it leaked stay unfinished.
    pub fn end_thread(&mut self) {
        let leaked = self.open.count();
        if leaked > 0 && self.reserve(TIMED_BOUND).is_some() {
            let ticks = self.since_anchor(self.ticker.now());
            self.append(leaked as u32, |out| _ = out.timed(tag::THREAD_END, ticks));
        }
        self.open = OpenRanges::default();
    }

    /// Begins a range, and returns its serial number.
    #[inline(always)]
    pub fn begin(&mut self, event: &Event<'_>) -> Option<u64> {
        // A range is counted where it ends: until then it moves on with the stream.
        let (label, record) = self.timed_event(tag::BEGIN, 0, event)?;
        let serial = self.next_serial;
        self.next_serial += 1;
        self.open.push(OpenRange {
            serial,
            begin: record,
            clock: self.anchor_at,
            label,
            has_ended: false,
        });
        Some(serial)
    }

    /// Ends a range, in any order.
    #[inline(always)]
    pub fn end(&mut self, serial: u64) {
        let now = self.ticker.now();
        if self.reserve(TIMED_BOUND).is_some() {
            let (ticks, back) = (self.since_anchor(now), self.next_serial.wrapping_sub(serial));
            self.append(1, |out| _ = out.timed(tag::END, ticks).varint(back));
        }
        self.open.end(serial);
    }

    /// Records an instant.
    pub fn mark(&mut self, event: &Event<'_>) {
        self.timed_event(tag::MARK, 1, event);
    }

    /// Records a sample of a counter.
    pub fn counter(&mut self, event: &Event<'_>) {
        self.timed_event(tag::COUNTER, 1, event);
    }

    /// Sets an argument of an open range.
    pub fn note(&mut self, serial: u64, key: &str, value: &Value<'_>) {
        if self.reserve(1 + MAX_VARINT + name_bound(key) + value_bound(value)).is_some() {
            let mut key_length = 0;
            let record = self.append(0, |out| {
                key_length = out.tag(tag::NOTE).varint(serial).name(key).length() as u32;
                out.value(value);
            });
            self.open.add(Addition { serial, record, key_length });
        }
    }

    /// Lets arrows start from an open range.
    pub fn link(&mut self, serial: u64) -> RangeId {
        if self.reserve(1 + MAX_VARINT).is_some() {
            let record = self.append(0, |out| _ = out.tag(tag::LINKED).varint(serial));
            self.open.add(Addition { serial, key_length: record.len() as u32, record });
        }
        RangeId { stream: self.id, serial }
    }

    /// Draws an arrow from `source` to an open range.
    pub fn follow(&mut self, serial: u64, source: RangeId) {
        if self.reserve(1 + 3 * MAX_VARINT).is_some() {
            self.append(0, |out| {
                out.tag(tag::FOLLOWS)
                    .varint(serial)
                    .varint(source.stream.into())
                    .varint(source.serial);
            });
        }
    }

    /// Records work that ran on the device track `track`, with an arrow from `launch`.
    pub fn device(
        &mut self,
        event: &Event<'_>,
        track: &str,
        when: Range<Instant>,
        launch: RangeId,
    ) {
        let bound = 3 + event.values_bound() + name_bound(track) + 4 * MAX_VARINT;
        let Some(label) = self.label_with_room(event, bound) else { return };
        let [start, end] = [when.start, when.end].map(|instant| self.ticker.nanos_at(instant));
        self.append(1, |out| {
            event.encode(label, out.tag(tag::DEVICE));
            out.name(track).varint(start).varint(end.saturating_sub(start));
            out.varint(launch.stream.into()).varint(launch.serial);
        });
    }

    #[inline(always)]
    fn timed_event(
        &mut self,
        tag: u8,
        events: u32,
        event: &Event<'_>,
    ) -> Option<(u16, Range<u32>)> {
        let label = self.label_with_room(event, TIMED_BOUND + event.values_bound())?;
        // Read last, so that a new label or chunk is not charged to the range.
        let ticks = self.since_anchor(self.ticker.now());
        let record = self.append(
            events,
            #[inline(always)]
            |out| event.encode(label, out.timed(tag, ticks)),
        );
        Some((label, record))
    }

    #[inline(always)]
    fn label_with_room(&mut self, event: &Event<'_>, bound: usize) -> Option<u16> {
        match self.labels.find(event) {
            Some(label) if self.room() >= bound => Some(label),
            _ => self.define_label(*event, bound),
        }
    }

    #[cold]
    fn define_label(&mut self, event: Event<'_>, bound: usize) -> Option<u16> {
        let bound = bound + labels::bound(&event);
        if self.room() < bound || self.labels.is_full() {
            self.next_chunk(bound)?;
        }
        let record = self.append(0, |out| labels::encode(&event, out));
        let label = self.labels.add(labels::widen(&record));
        self.labels.remember(&event, label);
        Some(label)
    }

    #[inline(always)]
    fn since_anchor(&mut self, now: u64) -> u32 {
        let ticks = now.wrapping_sub(self.anchor_ticks);
        if ticks < self.anchor_life {
            return ticks as u32;
        }
        self.write_anchor(now);
        0
    }

    #[cold]
    fn write_anchor(&mut self, now: u64) {
        let anchor = self.journal.clock.anchor(now);
        let record = self.append(0, |out| {
            out.tag(tag::CLOCK)
                .bytes(&anchor.nanos.to_le_bytes())
                .bytes(&anchor.rate.to_le_bytes());
        });
        (self.anchor_ticks, self.anchor_life, self.anchor_at) = (now, anchor.life, record.start);
    }

    #[inline(always)]
    fn room(&self) -> usize {
        self.chunk.as_ref().map_or(0, Chunk::room)
    }

    #[inline(always)]
    fn reserve(&mut self, bound: usize) -> Option<()> {
        if self.room() >= bound { Some(()) } else { self.next_chunk(bound) }
    }

    /// Commits a record for which room was reserved, and returns where it is.
    #[inline(always)]
    fn append(&mut self, events: u32, encode: impl FnOnce(&mut Encoder<'_>)) -> Range<u32> {
        let Some(chunk) = &mut self.chunk else { return 0..0 };
        let start = chunk.length() as u32;
        chunk.append(
            events,
            #[inline(always)]
            |free| {
                let mut out = Encoder::new(free);
                encode(&mut out);
                out.length()
            },
        );
        start..chunk.length() as u32
    }

    /// Moves to a chunk with room for `bound` bytes, or counts the event that needed them.
    #[cold]
    fn next_chunk(&mut self, bound: usize) -> Option<()> {
        let moved = crate::journal::keeping_errno(|| self.try_next_chunk(bound));
        if moved.is_none() {
            self.journal.count_dropped(1);
        }
        moved
    }

    fn try_next_chunk(&mut self, bound: usize) -> Option<()> {
        let old = self.chunk.as_ref();
        let start = Encoder::detached(1 + MAX_VARINT + self.thread.len(), |out| {
            out.tag(tag::RESUME).varint(old.map_or(0, Chunk::sequence)).bytes(&self.thread);
        });
        // Few enough that their labels cannot run out of numbers.
        let budget = (self.journal.mapping.limit() / 16).min(1 << 20);
        let mut carried =
            self.open.carry(old.map_or(&[], Chunk::records), &self.labels, budget, start);
        carried.expect_serial(self.next_serial);

        // At most half of a chunk is copies, so that copying stays in proportion to new events.
        let least = 2 * carried.records.len() + bound;
        let wanted = (4 * old.map_or(BLOCK / 4, Chunk::capacity)).next_multiple_of(BLOCK);
        let full = match self.journal.mapping.chunk(
            self.id,
            least,
            wanted.min(self.journal.largest_chunk()),
        ) {
            Some(fresh) => self.chunk.replace(fresh),
            None => {
                let fits = |own: &&mut Chunk| own.capacity() >= carried.records.len() + bound;
                self.chunk.as_mut().filter(fits)?.recycle()?;
                None
            }
        };
        self.append(0, |out| _ = out.bytes(&carried.records));
        full.into_iter().for_each(Chunk::seal);

        self.anchor_life = 0;
        self.open = carried.open;
        self.labels.clear();
        for record in carried.labels {
            self.labels.add(record);
        }
        Some(())
    }
}

fn thread_record(tid: u64, name: &str) -> Vec<u8> {
    Encoder::detached(1 + MAX_VARINT + name_bound(name), |out| {
        _ = out.tag(tag::THREAD).varint(tid).name(name)
    })
}
