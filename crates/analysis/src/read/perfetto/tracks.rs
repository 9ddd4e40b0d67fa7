//! Perfetto's tree of tracks, as rows of processes.

use crate::perfetto::{Counter, Process, Thread, TrackDescriptor};
use debugcaps_trace::model::{Description, Kind, Sink, Track, TrackFacts};
use debugcaps_trace::stages::Numbers;
use rustc_hash::FxHashMap;
use std::io;

/// Deeper than any real tree, and an end to one that is a circle.
const MAX_DEPTH: usize = 32;

#[derive(Default)]
pub(super) struct Tracks {
    known: FxHashMap<u64, Known>,
    /// The pid and tid of each track that has had an event.
    rows: FxHashMap<u64, [u64; 2]>,
    numbers: Numbers,
}

#[derive(Default)]
pub(super) struct Known {
    pub(super) name: String,
    parent: Option<u64>,
    pid: Option<u64>,
    tid: Option<u64>,
    pub(super) counter: Option<Counter>,
    /// Of a counter whose samples are steps.
    pub(super) total: f64,
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl Tracks {
    pub(super) fn learn(
        &mut self,
        descriptor: &TrackDescriptor,
        sink: &mut impl Sink,
    ) -> io::Result<()> {
        let TrackDescriptor { name, static_name, process, thread, .. } = descriptor;
        let known = self.known.entry(descriptor.uuid()).or_default();
        if let Some(name) = name.as_ref().or(static_name.as_ref()) {
            known.name = text(name);
        }
        known.parent = descriptor.parent_uuid.or(known.parent);
        known.counter = descriptor.counter.clone().or(known.counter.take());
        let pid = thread.as_ref().map(Thread::pid).or(process.as_ref().map(Process::pid));
        known.pid = pid.map(|pid| u64::from(pid as u32)).or(known.pid);
        known.tid = thread.as_ref().map(|thread| thread.tid() as u64).or(known.tid);
        if let Some(tid) = known.tid {
            self.numbers.reserve(&Track::new(0, tid).tid);
        }
        name_ids(process.as_ref(), thread.as_ref(), &known.name, sink)
    }

    pub(super) fn get(&mut self, uuid: u64) -> &mut Known {
        self.known.entry(uuid).or_default()
    }

    /// The process that a track is in, or 0.
    pub(super) fn pid(&self, uuid: u64) -> u64 {
        let upwards =
            std::iter::successors(self.known.get(&uuid), |it| self.known.get(&it.parent?));
        upwards.take(MAX_DEPTH).find_map(|it| it.pid).unwrap_or(0)
    }

    /// The pid and tid for a track's events. One that is no thread holds async time.
    pub(super) fn row(&mut self, uuid: u64, sink: &mut impl Sink) -> io::Result<[u64; 2]> {
        if let Some(row) = self.rows.get(&uuid) {
            return Ok(*row);
        }
        let (pid, known) = (self.pid(uuid), self.known.entry(uuid).or_default());
        let tid = known.tid.unwrap_or_else(|| self.numbers.fresh());
        if known.tid.is_none() {
            let name = if known.name.is_empty() { "async" } else { &known.name };
            sink.describe(&Track::new(pid, tid), Description::Thread(name.into()))?;
            sink.describe(&Track::new(pid, tid), Description::Track(TrackFacts::of(Kind::Async)))?;
        }
        Ok(*self.rows.entry(uuid).or_insert([pid, tid]))
    }
}

/// Names a process or a thread, by `fallback` if its descriptor has no name.
pub(super) fn name_ids(
    process: Option<&Process>,
    thread: Option<&Thread>,
    fallback: &str,
    sink: &mut impl Sink,
) -> io::Result<()> {
    let name = |own: &Option<Vec<u8>>| {
        Some(own.as_deref().map_or(fallback.into(), text)).filter(|it| !it.is_empty())
    };
    if let Some(process) = process
        && let Some(name) = name(&process.name)
    {
        let pid = u64::from(process.pid() as u32);
        sink.describe(&Track::new(pid, pid), Description::Process(name))?;
    }
    if let Some(thread) = thread
        && let Some(name) = name(&thread.name)
    {
        let track = Track::new(u64::from(thread.pid() as u32), thread.tid() as u64);
        sink.describe(&track, Description::Thread(name))?;
    }
    Ok(())
}
