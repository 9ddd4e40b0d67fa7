//! Appending events: the hot path.
//!
//! Nothing here changes `errno` or is a cancellation point. What calls the system is cold, and
//! runs `unnoticed`. The `try_` functions do only what needs nothing cold, so a caller that inlines
//! them saves no registers.

use super::carry::{Addition, OpenRange, OpenRanges};
use super::clock::Ticker;
use super::event::{Deferred, Event, RangeId};
use super::file::Journal;
use super::labels::{self, Labels};
use super::mapping::Chunk;
use crate::journal::format::{BLOCK, ChunkHeader};
use crate::journal::host::{keeping_errno, unnoticed};
use crate::journal::record::{
    CLOCK_LENGTH, Encoder, LONG_HEAD, MAX_VARINT, name_bound, tag, value_bound,
};
use crate::{Site, Value};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// Room for a head, a time and a label or serial number, and for the `CLOCK` that may precede them.
const TIMED_BOUND: usize = CLOCK_LENGTH + LONG_HEAD + 4 + MAX_VARINT;
/// A chunk of this size stays in the cache, and is copied out in some tens of microseconds.
const USUAL_CHUNK: usize = 256 << 10;

/// A series of chunks that one thread at a time appends to. What finds no room is counted.
#[repr(C)] // The fields that every event uses come first, in as few cache lines as can be.
pub struct Stream {
    chunk: Chunk,
    /// The tick count of the chunk's last `CLOCK`, for how many ticks it holds, and where it is.
    anchor_ticks: u64,
    anchor_life: u64,
    anchor_at: u32,
    id: u32,
    next_serial: u64,
    ticker: Ticker,
    open: OpenRanges,
    labels: Labels,
    /// The serial number of the current thread's first range.
    thread_began_at: u64,
    /// The `THREAD` record that each chunk starts with.
    thread: Vec<u8>,
    journal: Arc<Journal>,
}

impl Stream {
    pub(super) fn new(journal: Arc<Journal>, id: u32) -> Self {
        Self {
            chunk: Chunk::NONE,
            anchor_ticks: 0,
            anchor_life: 0,
            anchor_at: 0,
            id,
            next_serial: 1,
            ticker: journal.clock.ticker,
            open: OpenRanges::default(),
            labels: Labels::default(),
            thread_began_at: 1,
            thread: thread_record(0, ""),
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
        if self.chunk.room() >= record.len() {
            self.append(0, |out| _ = out.bytes(&record));
        } else if self.chunk.capacity() > 0 {
            self.next_chunk(0);
        }
    }

    /// Ends the thread's turn. Ranges that it leaked stay unfinished.
    pub fn end_thread(&mut self) {
        if self.next_serial > self.thread_began_at && self.reserve(TIMED_BOUND).is_some() {
            let ticks = self.since_anchor(self.ticker.now());
            self.append(0, |out| out.short_record(tag::THREAD_END, 3, ticks.into()));
        }
        (self.open, self.thread_began_at) = (OpenRanges::default(), self.next_serial);
    }

    /// As [`begin`](Self::begin), if that is quick. After `None` nothing has been recorded.
    #[inline(always)]
    pub fn try_begin(&mut self, event: &Event<'_>) -> Option<u64> {
        let label = self.labels.find(event.site, event.name.map(str::as_bytes))?;
        let ticks = self.ticks_if_anchored()?;
        if self.chunk.room() < TIMED_BOUND + event.values_bound() || self.open.is_full() {
            return None;
        }
        let (serial, begin) = (self.next_serial, self.chunk.length() as u32);
        self.open.push(OpenRange { serial, begin, clock: self.anchor_at });
        self.next_serial = serial + 1;
        self.write_timed(tag::BEGIN, ticks, label, event);
        Some(serial)
    }

    /// Begins a range, and returns its serial number.
    pub fn begin(&mut self, event: &Event<'_>) -> Option<u64> {
        let begin = self.timed_event(tag::BEGIN, event)?;
        let range = OpenRange { serial: self.next_serial, begin, clock: self.anchor_at };
        self.next_serial += 1;
        keeping_errno(|| self.open.push(range));
        Some(range.serial)
    }

    /// As [`end`](Self::end), if that is quick. After `None` nothing has been recorded.
    #[inline(always)]
    pub fn try_end(&mut self, serial: u64) -> Option<()> {
        let ticks = self.ticks_if_anchored()?;
        if self.chunk.room() < TIMED_BOUND || !self.open.is_innermost(serial) {
            return None;
        }
        self.write_end(ticks, serial);
        self.open.end_innermost();
        Some(())
    }

    /// Ends a range, in any order.
    pub fn end(&mut self, serial: u64) {
        let now = self.ticker.now();
        // The range has been counted where it began.
        if self.chunk.room() >= TIMED_BOUND || self.next_chunk(TIMED_BOUND).is_some() {
            let ticks = self.since_anchor(now);
            self.write_end(ticks, serial);
        }
        self.open.end(serial);
    }

    /// Records an instant.
    pub fn mark(&mut self, event: &Event<'_>) {
        self.timed_event(tag::MARK, event);
    }

    /// Records a sample of a counter.
    pub fn counter(&mut self, event: &Event<'_>) {
        self.timed_event(tag::COUNTER, event);
    }

    /// Sets an argument of an open range.
    #[inline]
    pub fn note(&mut self, serial: u64, key: &str, value: &Value<'_>) {
        if self.reserve(LONG_HEAD + MAX_VARINT + name_bound(key) + value_bound(value)).is_some() {
            let mut key_end = 0;
            let record = self.append_record(tag::NOTE, |out| {
                key_end = out.varint(serial).name(key).length() as u32;
                out.value(value);
            });
            self.open.add(Addition { serial, record, key_end });
        }
    }

    /// Lets arrows start from an open range.
    #[inline]
    pub fn link(&mut self, serial: u64) -> RangeId {
        if self.reserve(LONG_HEAD + MAX_VARINT).is_some() {
            let record = self.append_record(tag::LINKED, |out| _ = out.varint(serial));
            self.open.add(Addition { serial, key_end: record.len() as u32, record });
        }
        RangeId { stream: self.id, serial }
    }

    /// Says that an open async range really began at `start`, and if it is about to end, that it
    /// really did at `end`.
    pub fn retime(&mut self, serial: u64, start: Instant, end: Option<Instant>) {
        if self.reserve(LONG_HEAD + 3 * MAX_VARINT).is_some() {
            let (start, end) =
                (self.ticker.nanos_at(start), end.map_or(0, |end| self.ticker.nanos_at(end)));
            let record = self.append_record(tag::RETIMED, |out| {
                _ = out.varint(serial).varint(start).varint(end)
            });
            self.open.add(Addition { serial, key_end: record.len() as u32, record });
        }
    }

    /// Says that an async range which is about to end was begun in error.
    pub fn withdraw(&mut self, serial: u64) {
        if self.reserve(LONG_HEAD + MAX_VARINT).is_some() {
            self.append_record(tag::WITHDRAWN, |out| _ = out.varint(serial));
        }
    }

    /// Draws an arrow from `source` to an open range.
    pub fn follow(&mut self, serial: u64, source: RangeId) {
        if self.reserve(LONG_HEAD + 3 * MAX_VARINT).is_some() {
            self.append_record(tag::FOLLOWS, |out| {
                out.varint(serial).varint(source.stream.into()).varint(source.serial);
            });
        }
    }

    /// Records work that ran on the device track `track`, with an arrow from `launch`.
    #[inline]
    pub fn device(&mut self, work: &Deferred, track: &str, when: Range<Instant>, launch: RangeId) {
        let (name, values) = work.parts();
        let bound = LONG_HEAD + 2 + name_bound(track) + 5 * MAX_VARINT + values.len();
        let Some(label) = self.label_with_room(work.site, name, bound) else { return };
        let (start, end) = (self.ticker.nanos_at(when.start), self.ticker.nanos_at(when.end));
        self.append(
            1,
            #[inline(always)]
            |out| {
                out.record(
                    tag::DEVICE,
                    #[inline(always)]
                    |out| {
                        out.bytes(&label.to_le_bytes())
                            .varint(values.len() as u64)
                            .bytes(values)
                            .name(track);
                        out.varint(start).varint(end.saturating_sub(start));
                        out.varint(launch.stream.into()).varint(launch.serial);
                    },
                );
            },
        );
    }

    /// Returns where the record is.
    #[inline(always)]
    fn timed_event(&mut self, tag: u8, event: &Event<'_>) -> Option<u32> {
        let bound = TIMED_BOUND + event.values_bound();
        let label = self.label_with_room(event.site, event.name.map(str::as_bytes), bound)?;
        // Read last, so that a new label or chunk is not charged to the range.
        let ticks = self.since_anchor(self.ticker.now());
        Some(self.write_timed(tag, ticks, label, event).start)
    }

    #[inline(always)]
    fn write_timed(&mut self, tag: u8, ticks: u32, label: u16, event: &Event<'_>) -> Range<u32> {
        self.append(
            1,
            #[inline(always)]
            |out| {
                if event.values.is_empty() {
                    return out.short_record(tag, 5, u64::from(ticks) | u64::from(label) << 24);
                }
                out.record(
                    tag,
                    #[inline(always)]
                    |out| event.encode_values(out.ticks(ticks).bytes(&label.to_le_bytes())),
                );
            },
        )
    }

    #[inline(always)]
    fn write_end(&mut self, ticks: u32, serial: u64) {
        let back = self.next_serial.wrapping_sub(serial);
        self.append(
            0,
            #[inline(always)]
            |out| match back {
                1 => out.short_record(tag::END, 3, ticks.into()),
                ..0x80 => out.short_record(tag::END, 4, u64::from(ticks) | back << 24),
                _ => out.record(
                    tag::END,
                    #[inline(always)]
                    |out| _ = out.ticks(ticks).varint(back),
                ),
            },
        );
    }

    #[inline(always)]
    fn label_with_room(&mut self, site: &Site, name: Option<&[u8]>, bound: usize) -> Option<u16> {
        match self.labels.find(site, name) {
            Some(label) if self.chunk.room() >= bound => Some(label),
            _ => self.define_label(site, name, bound),
        }
    }

    #[cold]
    fn define_label(&mut self, site: &Site, name: Option<&[u8]>, bound: usize) -> Option<u16> {
        let text = name.map_or(site.name(), |name| std::str::from_utf8(name).unwrap_or_default());
        let bound = bound + labels::bound(site, text);
        if self.chunk.room() < bound || self.labels.is_full() {
            self.next_chunk_or_count(bound)?;
        }
        let record = self.append(0, |out| labels::encode(site, text, out));
        keeping_errno(|| {
            let label = self.labels.add(record);
            self.labels.remember(site, name, label);
            Some(label)
        })
    }

    #[inline(always)]
    fn ticks_if_anchored(&self) -> Option<u32> {
        let ticks = self.ticker.counter()?.wrapping_sub(self.anchor_ticks);
        (ticks < self.anchor_life).then_some(ticks as u32)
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
        let record = self.append_record(tag::CLOCK, |out| {
            out.bytes(&anchor.nanos.to_le_bytes()).bytes(&anchor.rate.to_le_bytes());
        });
        (self.anchor_ticks, self.anchor_life, self.anchor_at) = (now, anchor.life, record.start);
    }

    #[inline(always)]
    fn reserve(&mut self, bound: usize) -> Option<()> {
        if self.chunk.room() >= bound { Some(()) } else { self.next_chunk_or_count(bound) }
    }

    #[inline(always)]
    fn append_record(&mut self, tag: u8, encode: impl FnOnce(&mut Encoder<'_>)) -> Range<u32> {
        self.append(
            0,
            #[inline(always)]
            |out| out.record(tag, encode),
        )
    }

    /// Commits a record for which room was reserved, and returns where it is.
    #[inline(always)]
    fn append(&mut self, events: u32, encode: impl FnOnce(&mut Encoder<'_>)) -> Range<u32> {
        let start = self.chunk.length() as u32;
        self.chunk.append(
            events,
            #[inline(always)]
            |free| {
                let mut out = Encoder::new(free);
                encode(&mut out);
                out.length()
            },
        );
        start..self.chunk.length() as u32
    }

    #[cold]
    fn next_chunk_or_count(&mut self, bound: usize) -> Option<()> {
        self.next_chunk(bound).or_else(|| {
            self.journal.count_dropped(1);
            None
        })
    }

    /// Moves to a chunk with room for `bound` bytes.
    #[cold]
    fn next_chunk(&mut self, bound: usize) -> Option<()> {
        unnoticed(|| {
            let (mapping, old) = (&self.journal.mapping, &mut self.chunk);
            let start = Encoder::detached(LONG_HEAD + 2 * MAX_VARINT + self.thread.len(), |out| {
                out.record(tag::RESUME, |out| {
                    _ = out.varint(old.sequence()).varint(old.length() as u64)
                });
                out.bytes(&self.thread);
            });
            // Few enough that their labels cannot run out of numbers.
            let budget = (mapping.limit() / 16).min(1 << 20);
            let mut carried = self.open.carry(old.records(), &self.labels, budget, start);
            carried.expect_serial(self.next_serial);

            // At most half of a chunk is copies, so that copying stays in proportion to new events.
            let least = 2 * carried.records.len() + bound;
            // Each chunk defines its labels anew, so a program with many needs larger ones.
            let most =
                USUAL_CHUNK.max(8 * self.labels.length()).min(self.journal.share_of_a_stream());
            let size = old.capacity() + ChunkHeader::LENGTH;
            let wanted = (4 * size).next_multiple_of(BLOCK).min(most).max(least);
            let is_right_size =
                old.capacity() >= least && (wanted * 3 / 4..=wanted * 2).contains(&size);
            let fresh = (!is_right_size)
                .then(|| mapping.chunk_after(old, self.id, least, wanted, &carried.records));
            match fresh.flatten() {
                Some(fresh) => std::mem::replace(old, fresh).seal(),
                None if old.capacity() >= carried.records.len() + bound => {
                    old.renew(&carried.records)?
                }
                None => return None,
            }

            self.anchor_life = 0;
            self.open = carried.open;
            self.labels.clear();
            for record in carried.labels {
                self.labels.add(record);
            }
            Some(())
        })
    }
}

fn thread_record(tid: u64, name: &str) -> Vec<u8> {
    Encoder::detached(LONG_HEAD + MAX_VARINT + name_bound(name), |out| {
        out.record(tag::THREAD, |out| _ = out.varint(tid).name(name));
    })
}

impl Journal {
    /// A new stream, which takes no space until its first event.
    pub fn stream(self: &Arc<Self>) -> Stream {
        Stream::new(Arc::clone(self), self.streams.fetch_add(1, Relaxed) + 1)
    }
}
