//! Follows each stream of one recorder from chunk to chunk.

use super::decode::{Record, Records};
use super::nesting::Nesting;
use super::source::Contents;
use super::timeline::{Additions, NamedLanes, Pending, Timeline};
use crate::Value;
use crate::journal::record::{encoded, values};
use crate::journal::write::event::RangeId;
use crate::model::Sink;
use crate::model::args::{Args, push_json};
use crate::model::description::{Description, Kind, TrackFacts};
use crate::model::label::{Label, push_text};
use rustc_hash::FxHashMap;
use serde_json::Map;
use std::collections::BTreeMap;
use std::io;

/// Where a recorder's events go in the trace.
pub(super) struct Placement {
    /// Added to every time.
    pub(super) start: u64,
    /// Added to the pid and thread ids, when another process has the same pid.
    pub(super) id_shift: u64,
    /// If set, threads get lanes of their own, with this after their names.
    pub(super) lane_suffix: Option<String>,
}

pub(super) struct Replay<'o, 's, S: ?Sized> {
    pub(super) timeline: Timeline<'o, 's, S>,
    placement: Placement,
    /// The tracks that threads have been given, with their names.
    threads: FxHashMap<u64, (u64, String)>,
    /// The run's description, by `Section`.
    pub(super) facts: [Map<String, serde_json::Value>; 3],
    pub(super) last_time: u64,
    /// Ranges that ended, but whose beginning is lost.
    pub(super) orphans: u64,
    pub(super) withdrawn: u64,
    /// Whether records may be missing from the time that the timeline keeps.
    pub(super) has_recent_gap: bool,
    streams: BTreeMap<u32, StreamState>,
}

#[derive(Default)]
struct StreamState {
    /// The last chunk that was read to its end, and the length of its records.
    sequence: u64,
    length: u64,
    /// Whether records are missing before the chunk that is being read.
    follows_a_gap: bool,
    /// A `BEGIN` below this serial number is a copy of one that was read already.
    unseen_serial: u64,
    last_time: u64,
    thread: Option<(u64, Nesting)>,
}

impl StreamState {
    /// Times on a stream rise strictly, whatever small step a new anchor makes. So slices nest as
    /// their ranges did, and an arrow that starts with a slice binds to that one.
    #[inline]
    fn advance(&mut self, nanos: u64) -> u64 {
        self.last_time = nanos.max(self.last_time + 1);
        self.last_time
    }
}

impl<'o, 's, S: Sink + ?Sized> Replay<'o, 's, S> {
    pub(super) fn new(timeline: Timeline<'o, 's, S>, placement: Placement) -> Self {
        Self {
            timeline,
            last_time: placement.start,
            placement,
            threads: FxHashMap::default(),
            facts: Default::default(),
            orphans: 0,
            withdrawn: 0,
            has_recent_gap: false,
            streams: BTreeMap::new(),
        }
    }

    /// Returns how many bytes at the chunk's end could not be read.
    pub(super) fn chunk(&mut self, chunk: &Contents, version: u32) -> io::Result<usize> {
        let id = chunk.header.stream;
        let mut stream = self.streams.remove(&id).unwrap_or_default();
        let mut records = Records::new(&chunk.records, version);
        let too_old = self.timeline.too_old;
        while let Some(record) = records.decode() {
            self.apply(record, id, &mut stream)?;
        }
        let unread = records.remaining();
        self.has_recent_gap |=
            std::mem::take(&mut stream.follows_a_gap) && self.timeline.too_old == too_old;
        stream.sequence = if unread == 0 && !chunk.is_cut { chunk.header.sequence } else { 0 };
        stream.length = chunk.records.len() as u64;
        self.last_time = self.last_time.max(stream.last_time);
        self.streams.insert(id, stream);
        Ok(unread)
    }

    /// Closes what is still open, no earlier than `end`.
    pub(super) fn finish(&mut self, end: u64) -> io::Result<()> {
        self.last_time = end.max(self.last_time + 1);
        for (_, nesting) in self.streams.values_mut().filter_map(|stream| stream.thread.as_mut()) {
            nesting.close_all(self.last_time, &mut self.timeline)?;
        }
        self.timeline.finish()
    }

    #[inline(always)]
    fn apply(&mut self, record: Record<'_>, id: u32, stream: &mut StreamState) -> io::Result<()> {
        let start = self.placement.start;
        match record {
            Record::Begin { serial, nanos, what } if serial >= stream.unseen_serial => {
                stream.unseen_serial = serial + 1;
                let (id, start) = (RangeId { stream: id, serial }, stream.advance(start + nanos));
                if let Some((_, nesting)) = &mut stream.thread {
                    nesting.open.begin(serial, Pending::new(id, start, what));
                }
            }
            Record::End { serial, nanos, notes } => {
                if let Some(notes) = notes {
                    add_notes(stream, serial, notes);
                }
                let end = stream.advance(start + nanos);
                if let Some((_, nesting)) = &mut stream.thread {
                    self.orphans += u64::from(!nesting.end(serial, end, &mut self.timeline)?);
                }
            }
            Record::Begin { .. } => {}
            _ => self.apply_rarer(record, stream)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn apply_rarer(&mut self, record: Record<'_>, stream: &mut StreamState) -> io::Result<()> {
        let start = self.placement.start;
        match record {
            Record::Mark { nanos, what } => {
                let (tid, time) = self.point(stream, nanos);
                self.timeline.instant(
                    tid,
                    time,
                    what.label,
                    Args::Packed(what.label, what.values),
                )?;
            }
            Record::Counter { nanos, what } => {
                let (tid, time) = self.point(stream, nanos);
                self.timeline.counter(tid, time, &what)?;
            }
            Record::Device { what, track, start: nanos, length, launch } => {
                let mut range = Pending::new(RangeId::default(), start + nanos, what);
                if launch.stream != 0 {
                    range.additions().follows.push(launch);
                }
                let end = range.start + length.max(1);
                self.last_time = self.last_time.max(end);
                self.timeline.device(track, range, end)?;
            }
            Record::Note { serial, key, value } => {
                if let Some(additions) = additions(stream, serial) {
                    let mut quoted = Vec::new();
                    push_text(&mut quoted, key);
                    additions.notes.insert(quoted, value.into());
                }
            }
            Record::Linked { serial } => {
                if let Some(additions) = additions(stream, serial) {
                    additions.is_linked = true;
                }
            }
            Record::Retimed { serial, start: began, end } => {
                let of_no_thread = stream.thread.as_mut().filter(|(_, it)| it.tid.is_none());
                if let Some(range) = of_no_thread.and_then(|(_, it)| it.open.get_mut(serial)) {
                    range.start = range.start.min(start + began);
                    if end != 0 {
                        range.additions().end = Some((start + end).max(range.start + 1));
                    }
                }
            }
            Record::Withdrawn { serial } => {
                let range =
                    stream.thread.as_mut().and_then(|(_, it)| it.open.end(serial, |_, _| ()));
                self.withdrawn += u64::from(range.is_some());
            }
            Record::Follows { serial, source } => {
                if let Some(additions) = additions(stream, serial) {
                    additions.follows.push(source);
                }
            }
            Record::Resume { previous, length }
                if previous != stream.sequence || length.is_some_and(|it| it != stream.length) =>
            {
                // Records are missing. The copies that follow say what is really still open.
                (stream.unseen_serial, stream.last_time, stream.follows_a_gap) = (0, 0, true);
                if let Some((_, nesting)) = &mut stream.thread {
                    drop(nesting.open.end_all());
                }
            }
            Record::Thread { tid, name } => self.switch_thread(stream, tid, name)?,
            Record::ThreadEnd { nanos } => {
                let end = stream.advance(start + nanos);
                if let Some((_, nesting)) = &mut stream.thread {
                    nesting.close_all(end, &mut self.timeline)?;
                }
            }
            Record::Fact { section, key, value } => {
                if let (Some(facts), Some(value)) =
                    (self.facts.get_mut(section as usize), values(value).next())
                {
                    let mut json = Vec::new();
                    push_json(&mut json, value);
                    facts.insert(key.into(), serde_json::from_slice(&json).unwrap_or_default());
                }
            }
            Record::Begin { .. } | Record::End { .. } | Record::Resume { .. } | Record::Context => {
            }
        }
        Ok(())
    }

    /// The track and the time of an event with no duration.
    fn point(&self, stream: &mut StreamState, nanos: u64) -> (u64, u64) {
        let tid = stream.thread.as_ref().and_then(|(_, nesting)| nesting.tid);
        (tid.unwrap_or(self.timeline.pid), stream.advance(self.placement.start + nanos))
    }

    fn switch_thread(&mut self, stream: &mut StreamState, tid: u64, name: &str) -> io::Result<()> {
        let track = (tid != 0).then(|| self.thread_track(tid, name)).transpose()?;
        match &mut stream.thread {
            Some((current, _)) if *current == tid => return Ok(()),
            Some((_, nesting)) => nesting.close_all(stream.last_time + 1, &mut self.timeline)?,
            None => {}
        }
        let lanes = match track {
            Some(_) => {
                let facts = TrackFacts { thread: track, ..TrackFacts::default() };
                NamedLanes::new(format!("{name} (overlap)"), facts)
            }
            None => NamedLanes::new("async".into(), TrackFacts::of(Kind::Async)),
        };
        stream.thread = Some((tid, Nesting::new(track, lanes)));
        Ok(())
    }

    fn thread_track(&mut self, tid: u64, name: &str) -> io::Result<u64> {
        if let Some((track, _)) = self.threads.get(&tid).filter(|(_, known)| known == name) {
            return Ok(*track);
        }
        let track = match &self.placement.lane_suffix {
            Some(suffix) => self.timeline.add_track(&format!("{name} {suffix}"), None)?,
            None => {
                let track = tid.wrapping_add(self.placement.id_shift);
                self.timeline.describe(track, Description::Thread(name.into()))?;
                track
            }
        };
        self.threads.insert(tid, (track, name.into()));
        Ok(track)
    }
}

fn additions(stream: &mut StreamState, serial: u64) -> Option<&mut Additions> {
    stream.thread.as_mut()?.1.open.get_mut(serial).map(Pending::additions)
}

/// Gives a range the arguments that a label has values for.
fn add_notes(stream: &mut StreamState, serial: u64, label: &Label) {
    let Some(additions) = additions(stream, serial) else { return };
    for (key, value) in label.arguments(&[]).filter(|(_, value)| *value != Value::Absent) {
        additions.notes.insert(key.into(), encoded(&[value]).into());
    }
}
