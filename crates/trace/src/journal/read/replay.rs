//! Follows each stream of one recorder from chunk to chunk.

use super::decode::{self, Record, Records};
use super::nesting::Nesting;
use super::source::Contents;
use super::timeline::{Pending, Timeline};
use crate::Value;
use crate::chrome::{self, Key, Lanes, Point, Track};
use crate::journal::RangeId;
use rustc_hash::FxHashMap;
use serde_json::{Map, json};
use std::collections::BTreeMap;
use std::io::{self, Write};

/// Where a recorder's events go in the trace.
pub(super) struct Placement {
    /// Added to every time.
    pub(super) start: u64,
    /// Added to the pid and thread ids, when another process has the same pid.
    pub(super) id_shift: u64,
    /// If set, threads get lanes of their own, with this after their names.
    pub(super) lane_suffix: Option<String>,
}

pub(super) struct Replay<'w, W> {
    pub(super) timeline: Timeline<'w, W>,
    placement: Placement,
    /// The tracks that threads have been given, with their names.
    threads: FxHashMap<u64, (Track, String)>,
    /// The run's description, by `Section`.
    pub(super) facts: [Map<String, serde_json::Value>; 3],
    pub(super) last_time: u64,
    /// Ranges that ended, but whose beginning is lost.
    pub(super) orphans: u64,
    streams: BTreeMap<u32, StreamState>,
}

#[derive(Default)]
struct StreamState {
    /// The last chunk that was read to its end, and the length of its records.
    sequence: u64,
    length: u64,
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

impl<'w, W: Write> Replay<'w, W> {
    pub(super) fn new(timeline: Timeline<'w, W>, placement: Placement) -> Self {
        Self {
            timeline,
            last_time: placement.start,
            placement,
            threads: FxHashMap::default(),
            facts: Default::default(),
            orphans: 0,
            streams: BTreeMap::new(),
        }
    }

    /// Returns how many bytes at the chunk's end could not be read.
    pub(super) fn chunk(&mut self, chunk: &Contents, version: u32) -> io::Result<usize> {
        let id = chunk.header.stream;
        let mut stream = self.streams.remove(&id).unwrap_or_default();
        let mut records = Records::new(&chunk.records, version);
        let mut unread = records.remaining();
        while let Some(record) = records.decode() {
            self.apply(record, id, &mut stream)?;
            unread = records.remaining();
        }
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

    #[inline]
    fn apply(&mut self, record: Record<'_>, id: u32, stream: &mut StreamState) -> io::Result<()> {
        let start = self.placement.start;
        match record {
            Record::Begin { serial, nanos, what } if serial >= stream.unseen_serial => {
                stream.unseen_serial = serial + 1;
                let range = Pending::new(
                    RangeId { stream: id, serial },
                    stream.advance(start + nanos),
                    what,
                );
                if let Some((_, nesting)) = &mut stream.thread {
                    nesting.begin(range);
                }
            }
            Record::End { serial, nanos } => {
                let end = stream.advance(start + nanos);
                if let Some((_, nesting)) = &mut stream.thread {
                    self.orphans += u64::from(!nesting.end(serial, end, &mut self.timeline)?);
                }
            }
            Record::Mark { nanos, what } => {
                let at = self.point(stream, nanos);
                self.timeline.writer.instant(at, &what.label, decode::values(what.values));
            }
            Record::Counter { nanos, what } => {
                let (at, value) = (self.point(stream, nanos), decode::values(what.values).next());
                self.timeline.writer.counter(at, &what.label, value.unwrap_or(Value::Absent));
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
                    additions.notes.insert(Key::new(key), value.into());
                }
            }
            Record::Linked { serial } => {
                additions(stream, serial).into_iter().for_each(|it| it.is_linked = true)
            }
            Record::Follows { serial, source } => {
                additions(stream, serial).into_iter().for_each(|it| it.follows.push(source));
            }
            Record::Resume { previous, length }
                if previous != stream.sequence || length.is_some_and(|it| it != stream.length) =>
            {
                // Records are missing. The copies that follow say what is really still open.
                (stream.unseen_serial, stream.last_time) = (0, 0);
                stream.thread.iter_mut().for_each(|(_, nesting)| nesting.forget());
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
                    (self.facts.get_mut(section as usize), decode::values(value).next())
                {
                    facts.insert(key.into(), chrome::to_json(value));
                }
            }
            Record::Begin { .. } | Record::Resume { .. } | Record::Context => {}
        }
        self.timeline.writer.flush_if_full()
    }

    fn point(&self, stream: &mut StreamState, nanos: u64) -> Point {
        let track = stream.thread.as_ref().and_then(|(_, nesting)| nesting.track);
        let pid = self.timeline.pid;
        Point {
            track: track.unwrap_or(Track { pid, tid: pid }),
            nanos: stream.advance(self.placement.start + nanos),
        }
    }

    fn switch_thread(&mut self, stream: &mut StreamState, tid: u64, name: &str) -> io::Result<()> {
        let pid = self.timeline.pid;
        let track = (tid != 0).then(|| self.thread_track(tid, name));
        match &mut stream.thread {
            Some((current, _)) if *current == tid => return Ok(()),
            Some((_, nesting)) => nesting.close_all(stream.last_time + 1, &mut self.timeline)?,
            None => {}
        }
        let lanes = match track {
            Some(own) => Lanes::new(
                pid,
                format!("{name} (overlap)"),
                json!({ "kind": "overlap", "thread": own.tid }),
            ),
            None => Lanes::new(pid, "async".into(), json!({ "kind": "async" })),
        };
        stream.thread = Some((tid, Nesting::new(track, lanes)));
        Ok(())
    }

    fn thread_track(&mut self, tid: u64, name: &str) -> Track {
        if let Some((track, _)) = self.threads.get(&tid).filter(|(_, known)| known == name) {
            return *track;
        }
        let Timeline { writer, pid, .. } = &mut self.timeline;
        let track = match &self.placement.lane_suffix {
            Some(suffix) => writer.lane(*pid, &format!("{name} {suffix}")),
            None => {
                let track = Track { pid: *pid, tid: tid.wrapping_add(self.placement.id_shift) };
                writer.name_track(track, name);
                track
            }
        };
        self.threads.insert(tid, (track, name.into()));
        track
    }
}

fn additions(stream: &mut StreamState, serial: u64) -> Option<&mut super::timeline::Additions> {
    stream.thread.as_mut()?.1.additions(serial)
}
