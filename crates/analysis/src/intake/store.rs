//! Events put by on disk, to be read again in order of time.

use super::item::Item;
use crate::catalog::TrackIndex;
use crate::json::strict;
use crate::read::on_disk;
use crate::units::Nanos;
use debugcaps_trace::model::{Args, Event, Label, Labels, Link, Memo, Reach, Tie, Track, What};
use debugcaps_trace::stages::{Sorted, Sorter};
use std::io;
use std::rc::Rc;

/// Labels are kept in memory up to this many bytes. Later ones are stored with each event.
const LABEL_BYTES: usize = 2 << 20;
const INLINE: u32 = u32::MAX;
/// A key ends in the event's input, above this many bits of its place in that.
const ORDER_BITS: u32 = 40;

/// By the number that a record has for it. The first two are followed by their ends.
const SORTS: [What; 13] = [
    What::Slice { end: 0, is_unfinished: false },
    What::Slice { end: 0, is_unfinished: true },
    What::Begin,
    What::End,
    What::Instant,
    What::Counter,
    What::Link(Link::From),
    What::Link(Link::Via),
    What::Link(Link::To),
    What::Link(Link::ToNext),
    What::Metadata,
    What::Other { is_timed: false },
    What::Other { is_timed: true },
];
const REACHES: [Option<Reach>; 5] =
    [None, Some(Reach::Unsaid), Some(Reach::Process), Some(Reach::Trace), Some(Reach::Arrow)];
const IS_ASYNC: u8 = 0x40;
const HAS_TEXT: u8 = 0x80;

pub(crate) struct Store {
    sorter: Sorter,
    labels: Vec<Rc<Label>>,
    label_bytes: usize,
    numbers: Memo<u32>,
    input: u32,
    /// Whether any has been added of that input.
    has_items: bool,
}

impl Default for Store {
    fn default() -> Self {
        Self {
            sorter: Sorter::new(on_disk),
            labels: Vec::new(),
            label_bytes: 0,
            numbers: Memo::default(),
            input: 0,
            has_items: false,
        }
    }
}

impl Store {
    /// Adds an item. Those of one time are read by `rank`, and then in the order of their files.
    #[inline(always)]
    pub(crate) fn add(&mut self, item: &Item, rank: i64) -> io::Result<()> {
        let event = item.event;
        self.has_items = true;
        let label = *self.numbers.get(event.label, || {
            // The constant stands for what a label takes besides its text.
            self.label_bytes += event.category().len() + event.name().len() + 100;
            if self.label_bytes > LABEL_BYTES {
                return INLINE;
            }
            self.labels.push(Rc::clone(event.label));
            self.labels.len() as u32 - 1
        });
        let time = if event.what.is_timed() { event.time } else { Nanos::MIN };
        let key = [time, rank, i64::from(self.input) << ORDER_BITS | item.order as i64];
        self.sorter.push(key, |out| encode(item, label, out))
    }

    /// What is added from now on is of the input at `place`, which is this one or the next.
    pub(crate) fn begin_input(&mut self, place: usize) -> io::Result<()> {
        if std::mem::replace(&mut self.input, place as u32) == place as u32 {
            return Ok(());
        }
        self.has_items = false;
        self.sorter.next_part()
    }

    pub(crate) fn has_items_of(&self, place: usize) -> bool {
        self.has_items && self.input as usize == place
    }

    pub(crate) fn finish(self) -> io::Result<Stored> {
        Ok(Stored { sorted: self.sorter.finish()?, labels: self.labels })
    }
}

#[inline(always)]
fn encode(Item { event, track, group, .. }: &Item, label: u32, out: &mut Vec<u8>) {
    let sort = match event.what {
        What::Slice { is_unfinished, .. } => usize::from(is_unfinished),
        what => SORTS.iter().position(|sort| *sort == what).unwrap_or(0),
    };
    let has_text = !event.args.is_empty() || event.tie.is_some() || !event.rest.is_empty();
    let reach = event.tie.map(|tie| tie.reach);
    let reach = REACHES.iter().position(|known| *known == reach).unwrap_or(0);
    let flags =
        reach as u8 | (u8::from(event.is_async) * IS_ASYNC) | (u8::from(has_text) * HAS_TEXT);
    let small = [sort as u8, flags, event.phase.unwrap_or(0), 0];
    out.extend_from_slice([small, track.0.to_le_bytes(), label.to_le_bytes()].as_flattened());
    if let What::Slice { end, .. } = event.what {
        // As a length, so that it moves with the start.
        out.extend_from_slice(&end.saturating_sub(event.time).to_le_bytes());
    }
    if event.is_async {
        out.extend_from_slice(&group.to_le_bytes());
    }
    if label == INLINE {
        push_counted(out, |out| out.extend(event.category().bytes()));
        push_counted(out, |out| out.extend(event.name().bytes()));
    }
    if has_text {
        push_counted(out, |out| out.extend_from_slice(event.tie.map_or(&[], |tie| tie.id)));
        push_counted(out, |out| push_one_line(out, event.rest));
        match event.args {
            Args::Json(json) => push_one_line(out, json),
            packed => packed.push_json(out),
        }
    }
}

#[inline]
fn push_counted(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len() + 4;
    out.extend_from_slice(&[0; 4]);
    write(out);
    let length = (out.len() - start) as u32;
    out[start - 4..start].copy_from_slice(&length.to_le_bytes());
}

#[inline]
fn push_one_line(out: &mut Vec<u8>, json: &[u8]) {
    if !json.is_empty() && memchr::memchr2(b'\n', b'\r', json).is_some() {
        let mut compact = Vec::with_capacity(json.len());
        strict::rewrite(json, &mut compact);
        return out.extend_from_slice(&compact);
    }
    out.extend_from_slice(json);
}

/// A [`Store`] that takes no more.
pub(crate) struct Stored {
    pub(crate) sorted: Sorted,
    labels: Vec<Rc<Label>>,
}

impl Stored {
    /// Gives `visit` each item and its input. `ids` gives the ids of an input's track.
    #[inline]
    pub(crate) fn replay<'t, E: From<io::Error>>(
        &self,
        ids: impl Fn(usize, TrackIndex) -> &'t Track,
        mut visit: impl FnMut(usize, &Item) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut reader, mut inline) = (self.sorted.read()?, Labels::default());
        while let Some((key, record)) = reader.next_record()? {
            let [time, _, place] = key;
            let input = (place >> ORDER_BITS) as usize;
            let order = place as u64 % (1 << ORDER_BITS);
            let decoded = self.decode(time, record, &mut inline, |track| ids(input, track));
            let Some((event, track, group)) = &decoded else {
                return Err(io::Error::other("a temporary file has changed").into());
            };
            visit(input, &Item { event, track: *track, group: *group, order })?;
        }
        Ok(())
    }

    /// An event, its track, and its group.
    #[inline(always)]
    fn decode<'a, 't: 'a>(
        &'a self,
        time: Nanos,
        mut record: &'a [u8],
        inline: &'a mut Labels,
        ids: impl Fn(TrackIndex) -> &'t Track,
    ) -> Option<(Event<'a>, TrackIndex, u32)> {
        let record = &mut record;
        let [sort, flags, phase, _] = take(record)?;
        let track = TrackIndex(u32::from_le_bytes(take(record)?));
        let label = u32::from_le_bytes(take(record)?);
        let mut what = *SORTS.get(usize::from(sort))?;
        if let What::Slice { end, .. } = &mut what {
            *end = time.saturating_add(i64::from_le_bytes(take(record)?));
        }
        let is_async = flags & IS_ASYNC != 0;
        let group = if is_async { u32::from_le_bytes(take(record)?) } else { 0 };
        let label = match label {
            INLINE => inline.get(take_counted(record)?, take_counted(record)?),
            number => self.labels.get(number as usize)?,
        };
        let mut event = Event::new(ids(track), time, what, label);
        (event.is_async, event.phase) = (is_async, (phase != 0).then_some(phase));
        if flags & HAS_TEXT != 0 {
            let id = take_counted(record)?;
            event.tie = REACHES.get(usize::from(flags & 7))?.map(|reach| Tie { id, reach });
            (event.rest, event.args) = (take_counted(record)?, Args::Json(record));
        }
        Some((event, track, group))
    }
}

#[inline]
fn take<const N: usize>(record: &mut &[u8]) -> Option<[u8; N]> {
    record.split_off(..N)?.try_into().ok()
}

#[inline]
fn take_counted<'a>(record: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u32::from_le_bytes(take(record)?);
    record.split_off(..length as usize)
}
