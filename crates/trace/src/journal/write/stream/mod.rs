//! Appending events: the hot path.
//!
//! Nothing here changes `errno` or is a cancellation point. What calls the system is cold, and
//! runs `unnoticed`. The `try_` functions do only what needs nothing cold, so a caller that inlines
//! them saves no registers.

pub(super) mod prepared;

use super::anchor::LastAnchor;
use super::carry::{Addition, IS_LINKED, OpenRange, OpenRanges};
use super::clock::Ticker;
use super::device::{DeviceWork, Launches};
use super::event::{Deferred, Event, RangeId};
use super::file::Journal;
use super::labels::{Definition, Labels};
use super::mapping::Chunk;
use super::succession::{Successor, opening_records, thread_record};
use super::timed::{Arguments, SHORT_BACK, Timed, encode_short_end, tag_of};
use crate::journal::host::{keeping_errno, lock, unnoticed};
use crate::journal::record::{
    CLOCK_LENGTH, Encoder, LONG_HEAD, MAX_VARINT, name_bound, short_head, tag, value_bound,
    values_bound,
};
use crate::{Point, Site, Value};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// Room for a head, a time and a label or serial number, and for the `CLOCK` that may precede them.
const TIMED_BOUND: usize = CLOCK_LENGTH + LONG_HEAD + 4 + MAX_VARINT;
/// No range begins here, where each chunk has its `RESUME`.
const LISTED: u32 = 0;

/// A series of chunks that one thread at a time appends to. What finds no room is counted.
#[repr(C)] // The fields that every event uses come first, in as few cache lines as can be.
pub struct Stream {
    chunk: Chunk,
    anchor: LastAnchor,
    /// Where the `BEGIN` of the newest range is, while that is open and not yet in `open`. Most
    /// ranges have none inside them, and so never get there. Otherwise [`LISTED`].
    unlisted: u32,
    next_serial: u64,
    open: OpenRanges,
    labels: Labels,
    ticker: Ticker,
    id: u32,
    /// The serial number of the current thread's first range.
    thread_began_at: u64,
    /// The `THREAD` record that each chunk starts with.
    thread: Vec<u8>,
    launches: Arc<Launches>,
    journal: Arc<Journal>,
}

impl Stream {
    pub(super) fn new(journal: Arc<Journal>, id: u32) -> Self {
        let launches = Arc::<Launches>::default();
        lock(&journal.launches).push(Arc::clone(&launches));
        Self {
            chunk: Chunk::NONE,
            anchor: LastAnchor::default(),
            id,
            unlisted: LISTED,
            next_serial: 1,
            ticker: journal.clock.ticker,
            open: OpenRanges::default(),
            labels: Labels::default(),
            thread_began_at: 1,
            thread: thread_record(0, ""),
            launches,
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
            self.append(|out| _ = out.bytes(&record));
        } else if self.chunk.capacity() > 0 {
            self.next_chunk(0);
        }
    }

    /// Ends the thread's turn. Ranges that it leaked stay unfinished.
    pub fn end_thread(&mut self) {
        if self.next_serial > self.thread_began_at && self.reserve(TIMED_BOUND).is_some() {
            let ticks = self.since_anchor(self.ticker.now());
            self.append_record(tag::THREAD_END, |out| _ = out.ticks(ticks));
        }
        self.open = OpenRanges::default();
        self.unlisted = LISTED;
        self.thread_began_at = self.next_serial;
    }

    /// As [`begin`](Self::begin), if that is quick. After `None` nothing has been recorded.
    #[inline(always)]
    pub fn try_begin(
        &mut self,
        site: &Site,
        name: Option<&str>,
        arguments: impl Arguments,
    ) -> Option<u64> {
        self.try_list()?;
        let timed = self.try_stamp(tag::BEGIN, site, name, arguments)?;
        self.write_begin(timed, arguments)
    }

    /// Begins a range, and returns its serial number.
    pub fn begin(&mut self, event: &Event<'_>) -> Option<u64> {
        let label = self.label_of_event(event)?;
        self.begin_under(label, event.values)
    }

    /// As [`end`](Self::end), if that is quick. After `None` nothing has been recorded.
    #[inline(always)]
    pub fn try_end(&mut self, serial: u64) -> Option<()> {
        let ticks = self.anchor.ticks_quickly()?;
        let back = self.next_serial.wrapping_sub(serial);
        if self.chunk.room() < size_of::<u64>() {
            return None;
        }
        if back == 1 && self.unlisted != LISTED {
            self.unlisted = LISTED;
            return self.write_short_end(ticks, 1);
        }
        if back >= SHORT_BACK || !self.open.is_innermost(serial) {
            return None;
        }
        self.open.end_innermost();
        self.write_short_end(ticks, back)
    }

    /// Ends a range, in any order.
    pub fn end(&mut self, serial: u64) {
        let now = self.ticker.now();
        // The range has been counted where it began.
        if self.chunk.room() >= TIMED_BOUND || self.next_chunk(TIMED_BOUND).is_some() {
            let ticks = self.since_anchor(now);
            match self.next_serial.wrapping_sub(serial) {
                back @ ..SHORT_BACK => _ = self.write_short_end(ticks, back),
                back => _ = self.append_record(tag::END, |out| _ = out.ticks(ticks).varint(back)),
            }
        }
        self.forget(serial);
    }

    /// As [`point`](Self::point), if that is quick. After `None` nothing has been recorded.
    #[inline(always)]
    pub fn try_point(
        &mut self,
        point: Point,
        site: &Site,
        name: Option<&str>,
        arguments: impl Arguments,
    ) -> Option<()> {
        let timed = self.try_stamp(tag_of(point), site, name, arguments)?;
        self.write_timed(timed, arguments)
    }

    /// Records an instant, or a sample of a counter.
    pub fn point(&mut self, point: Point, event: &Event<'_>) {
        if let Some(label) = self.label_of_event(event) {
            let timed = self.stamp(tag_of(point), label);
            self.write_timed(timed, event.values);
        }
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
            self.listed().add(Addition { serial, record, key_end });
        }
    }

    /// As [`link`](Self::link), if that is quick. After `None` nothing has been recorded.
    #[inline(always)]
    pub fn try_link(&mut self, serial: u64) -> Option<()> {
        if serial + 1 != self.next_serial || self.unlisted == LISTED {
            return None;
        }
        self.chunk.append(0, |free| {
            *free.first_mut()? = short_head(tag::LINKED, 0) as u8;
            Some(1)
        })?;
        self.unlisted |= IS_LINKED;
        Some(())
    }

    /// Lets arrows start from an open range.
    pub fn link(&mut self, serial: u64) -> RangeId {
        if self.reserve(LONG_HEAD + MAX_VARINT).is_some() {
            self.append_record(tag::LINKED, |out| _ = out.varint(serial));
            self.listed().link(serial);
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
            self.listed().add(Addition { serial, key_end: record.len() as u32, record });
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

    /// Counts work that was launched, until a stream of this journal gets it in [`device`](Self::device).
    #[inline]
    pub fn await_device(&mut self) {
        self.launches.count_launch();
    }

    /// Records work that ran on the device track `track`, with an arrow from `launch`.
    pub fn device(
        &mut self,
        event: &Deferred,
        track: &str,
        when: &Range<Instant>,
        launch: RangeId,
    ) {
        let (name, encoded_values) = event.parts();
        let start = self.ticker.nanos_at(when.start);
        let length = self.ticker.nanos_at(when.end).saturating_sub(start);
        let work = DeviceWork { start, length, launch, track, encoded_values };
        if let Some(label) = self.label_with_room(event.site, name, work.bound()) {
            self.chunk.append(
                1,
                #[inline(always)]
                |free| work.encode(label, free),
            );
        }
        self.launches.count_arrival();
    }

    /// For a record whose room was reserved.
    #[inline(always)]
    fn begin_under(&mut self, label: u16, values: &[Value<'_>]) -> Option<u64> {
        self.listed();
        let timed = self.stamp(tag::BEGIN, label);
        self.write_begin(timed, values)
    }

    /// The range before must be listed.
    #[inline(always)]
    fn write_begin(&mut self, timed: Timed, arguments: impl Arguments) -> Option<u64> {
        let begin = self.chunk.length() as u32;
        self.write_timed(timed, arguments)?;
        self.unlisted = begin;
        let serial = self.next_serial;
        self.next_serial = serial + 1;
        Some(serial)
    }

    #[inline(always)]
    fn unlisted_range(&self) -> Option<OpenRange> {
        let range =
            OpenRange { serial: self.next_serial - 1, begin: self.unlisted, clock: self.anchor.at };
        (self.unlisted != LISTED).then_some(range)
    }

    /// All the open ranges.
    #[inline(always)]
    fn listed(&mut self) -> &mut OpenRanges {
        if let Some(newest) = self.unlisted_range() {
            self.open.push(newest);
            self.unlisted = LISTED;
        }
        &mut self.open
    }

    /// Lists the newest range, if that allocates nothing.
    #[inline(always)]
    fn try_list(&mut self) -> Option<()> {
        if let Some(newest) = self.unlisted_range() {
            self.open.try_push(newest)?;
            self.unlisted = LISTED;
        }
        Some(())
    }

    /// For a range that has ended.
    #[inline(always)]
    fn forget(&mut self, serial: u64) {
        match self.unlisted_range() {
            Some(newest) if newest.serial == serial => self.unlisted = LISTED,
            _ => self.open.end(serial),
        }
    }

    /// `None` if a `LABEL` or a `CLOCK` has to come first, or the label cannot take `arguments`.
    #[inline(always)]
    fn try_stamp(
        &mut self,
        tag: u8,
        site: &Site,
        name: Option<&str>,
        arguments: impl Arguments,
    ) -> Option<Timed> {
        if !arguments.suit(site) {
            return None;
        }
        let label = self.labels.find(site, name.map(str::as_bytes))?;
        Some(Timed { tag, ticks: self.anchor.ticks_quickly()?, label })
    }

    /// Call it last, so that a new label or chunk is not charged to the range.
    #[inline(always)]
    fn stamp(&mut self, tag: u8, label: u16) -> Timed {
        Timed { tag, ticks: self.since_anchor(self.ticker.now()), label }
    }

    #[inline(always)]
    fn write_timed(&mut self, timed: Timed, arguments: impl Arguments) -> Option<()> {
        self.chunk.append(
            1,
            #[inline(always)]
            |free| arguments.encode(timed, free),
        )
    }

    #[inline(always)]
    fn write_short_end(&mut self, ticks: u32, back: u64) -> Option<()> {
        self.chunk.append(
            0,
            #[inline(always)]
            |free| encode_short_end(ticks, back, free),
        )
    }

    /// With room for the event's record.
    #[inline(always)]
    fn label_of_event(&mut self, event: &Event<'_>) -> Option<u16> {
        let bound = TIMED_BOUND + values_bound(event.values);
        self.label_with_room(event.site, event.name.map(str::as_bytes), bound)
    }

    #[inline(always)]
    fn label_with_room(&mut self, site: &Site, name: Option<&[u8]>, bound: usize) -> Option<u16> {
        match self.labels.find(site, name) {
            Some(label) if self.chunk.room() >= bound => Some(label),
            _ => self.define_name(site, name, bound),
        }
    }

    #[cold]
    fn define_name(&mut self, site: &Site, name: Option<&[u8]>, bound: usize) -> Option<u16> {
        let label = self.define(&Definition { site, name, values: &[] }, bound)?;
        keeping_errno(|| self.labels.remember(site, name, label));
        Some(label)
    }

    /// Writes a `LABEL`, and leaves room for `bound` bytes after it.
    fn define(&mut self, definition: &Definition<'_>, bound: usize) -> Option<u16> {
        let bound = bound + definition.bound();
        if self.chunk.room() < bound || self.labels.is_full() {
            self.next_chunk_or_count(bound)?;
        }
        let record = self.append(|out| definition.encode(out));
        Some(keeping_errno(|| self.labels.add(record)))
    }

    #[inline(always)]
    fn since_anchor(&mut self, now: u64) -> u32 {
        self.anchor.ticks_until(now).unwrap_or_else(|| {
            self.write_anchor(now);
            0
        })
    }

    #[cold]
    fn write_anchor(&mut self, now: u64) {
        // While it is still known which `CLOCK` the newest range began under.
        self.listed();
        let anchor = self.journal.clock.anchor(now);
        let record = self.append_record(tag::CLOCK, |out| {
            out.bytes(&anchor.nanos.to_le_bytes()).bytes(&anchor.rate.to_le_bytes());
        });
        self.anchor = LastAnchor::new(&self.ticker, now, anchor.life, record.start);
    }

    #[inline(always)]
    fn reserve(&mut self, bound: usize) -> Option<()> {
        if self.chunk.room() >= bound { Some(()) } else { self.next_chunk_or_count(bound) }
    }

    #[inline(always)]
    fn append_record(&mut self, tag: u8, encode: impl FnOnce(&mut Encoder<'_>)) -> Range<u32> {
        self.append(
            #[inline(always)]
            |out| out.record(tag, encode),
        )
    }

    /// Commits a record for which room was reserved, and returns where it is.
    #[inline(always)]
    fn append(&mut self, encode: impl FnOnce(&mut Encoder<'_>)) -> Range<u32> {
        let start = self.chunk.length() as u32;
        self.chunk.append(
            0,
            #[inline(always)]
            |free| {
                let mut out = Encoder::new(free);
                encode(&mut out);
                Some(out.length())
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
            self.listed();
            let start = opening_records(&self.chunk, &self.thread);
            // Few enough that their labels cannot run out of numbers.
            let budget = (self.journal.mapping.limit() / 16).min(1 << 20);
            let mut carried = self.open.carry(self.chunk.records(), &self.labels, budget, start);
            carried.expect_serial(self.next_serial);
            let successor = Successor {
                stream: self.id,
                records: &carried.records,
                room: bound,
                label_bytes: self.labels.length(),
            };
            successor.replace(&mut self.chunk, &self.journal)?;

            self.anchor = LastAnchor::default();
            self.open = carried.open;
            self.labels.clear();
            for record in carried.labels {
                self.labels.add(record);
            }
            Some(())
        })
    }
}

impl Journal {
    /// A new stream, which takes no space until its first event.
    pub fn stream(self: &Arc<Self>) -> Stream {
        Stream::new(Arc::clone(self), self.streams.fetch_add(1, Relaxed) + 1)
    }
}
