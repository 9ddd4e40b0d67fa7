//! Perfetto's tree of tracks, as tracks of processes.

use crate::json::{member, text};
use crate::perfetto::{Counter, Process, Thread, TrackDescriptor};
use crate::read::output::{Found, Ids, Output, Queue};
use debugcaps_trace::model::{Description, Id, Kind, TrackFacts, What};
use rustc_hash::FxHashMap;
use std::io;

/// Deeper than any real tree, and an end to one that is a circle.
const MAX_DEPTH: usize = 32;

/// By their uuids.
#[derive(Default)]
pub(super) struct Tracks(FxHashMap<u64, Known>);

#[derive(Default)]
pub(super) struct Known {
    pub(super) name: String,
    parent: Option<u64>,
    pid: Option<u64>,
    /// Its own, or the one that it was given for its first event.
    tid: Option<u64>,
    is_thread: bool,
    /// Where each of its open slices went, the innermost last.
    open: Vec<Ids>,
    pub(super) counter: Option<Counter>,
    /// Of a counter whose samples are steps.
    pub(super) total: f64,
}

impl Tracks {
    pub(super) fn learn(
        &mut self,
        descriptor: &TrackDescriptor,
        output: &mut Output,
    ) -> io::Result<()> {
        let TrackDescriptor { name, static_name, process, thread, .. } = descriptor;
        let known = self.get(descriptor.uuid());
        if let Some(name) = name.as_ref().or(static_name.as_ref()) {
            known.name = String::from_utf8_lossy(name).into();
        }
        known.parent = descriptor.parent_uuid.or(known.parent);
        known.counter = descriptor.counter.clone().or(known.counter.take());
        known.pid = process.as_ref().map(Process::id).or(known.pid);
        if let Some([pid, tid]) = thread.as_ref().map(Thread::ids) {
            known.pid = Some(pid);
            known.tid = Some(tid);
            known.is_thread = true;
            output.tids.reserve(&Id::Number(tid));
        }
        name_ids(process.as_ref(), thread.as_ref(), &known.name, output)
    }

    pub(super) fn get(&mut self, uuid: u64) -> &mut Known {
        self.0.entry(uuid).or_default()
    }

    /// The process that a track is in, or 0.
    pub(super) fn pid(&self, uuid: u64) -> u64 {
        let upwards = std::iter::successors(self.0.get(&uuid), |track| self.0.get(&track.parent?));
        upwards.take(MAX_DEPTH).find_map(|track| track.pid).unwrap_or(0)
    }

    /// The pid of the trace's process, if it has only one.
    pub(super) fn only_pid(&self) -> Option<u64> {
        let mut pids = self.0.values().filter_map(|track| track.pid);
        pids.next().filter(|first| pids.all(|pid| pid == *first))
    }

    /// Where an event of the track `uuid` goes. A track that is no thread holds async time, or else
    /// the work of the devices that its slices name.
    pub(super) fn place(
        &mut self,
        uuid: u64,
        event: &Found,
        output: &mut Output,
    ) -> io::Result<Ids> {
        let pid = self.pid(uuid);
        let known = self.get(uuid);
        let name = if known.name.is_empty() { "async" } else { &known.name };
        if event.what == What::End
            && let Some(ids) = known.open.pop()
        {
            return Ok(ids);
        }
        let device = rocpd_device(event).filter(|_| !known.is_thread);
        let ids = match (device, known.tid) {
            (Some(device), _) => output.queue(Queue::new(pid, device, name.into()))?,
            (None, Some(tid)) => [pid, tid],
            (None, None) => {
                let ids = output.new_track(pid, name.into(), TrackFacts::of(Kind::Async))?;
                known.tid = Some(ids[1]);
                ids
            }
        };
        if event.what == What::Begin && (device.is_some() || !known.open.is_empty()) {
            known.open.push(ids);
        }
        Ok(ids)
    }
}

/// AMD's profilers call a device an agent, as in `GPU-1`, `Agent-3` or `3`.
fn rocpd_device(event: &Found) -> Option<i64> {
    let key = match event.category {
        b"kernel_dispatch" => "agent",
        b"memory_copy" if event.name.ends_with(b"_TO_HOST") => "src_agent",
        b"memory_copy" => "dst_agent",
        _ => return None,
    };
    text(member(event.args, key)?).rsplit('-').next()?.parse().ok()
}

/// Names a process or a thread, by `fallback` if its descriptor has no name.
pub(super) fn name_ids(
    process: Option<&Process>,
    thread: Option<&Thread>,
    fallback: &str,
    output: &mut Output,
) -> io::Result<()> {
    let name = |own: &Option<Vec<u8>>| {
        let name = own.as_deref().map_or(fallback.into(), String::from_utf8_lossy);
        (!name.is_empty()).then(|| name.into_owned())
    };
    if let Some(process) = process
        && let Some(name) = name(&process.name)
    {
        output.describe([process.id(); 2], Description::Process(name))?;
    }
    if let Some(thread) = thread
        && let Some(name) = name(&thread.name)
    {
        output.describe(thread.ids(), Description::Thread(name))?;
    }
    Ok(())
}
