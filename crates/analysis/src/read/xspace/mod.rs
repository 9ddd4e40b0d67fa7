//! The `.xplane.pb` of JAX and TensorFlow: a plane for the host and for each device, with a line of
//! events for each thread or stream. A plane's names follow its events, so the file is read twice.
//!
//! It gives the tracks, names and arguments that XLA gives in the `trace.json.gz` beside it.

mod walk;

use super::document::Document;
use super::output::{Found, Output};
use super::stored::Stored;
use crate::json::Object;
use crate::units::{MAX_NANOS, Nanos};
use anyhow::{Result, bail};
use debugcaps_trace::model::{Description, Id, Sink, What};
use debugcaps_trace::stages::Numbers;
use prost::Message;
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;
use walk::{Event, Metadata, Part, Stat, walk};

const HOST: &str = "/host:CPU";
const HOST_PID: u64 = 701;
/// Only the first of these that a file has holds the work of its devices.
const DEVICES: [&str; 3] = ["/device:GPU:", "/device:TPU:", "/device:CUSTOM:"];
/// Arguments that only serve XLA's own analyses.
const HIDDEN_STATS: [&str; 9] =
    ["_p", "_pt", "_c", "_ct", "_r", "flops", "bytes_accessed", "program_id", "symbol_id"];
/// Events of that sort.
const HIDDEN_EVENTS: [&str; 13] = [
    "MemoryAllocation",
    "MemoryDeallocation",
    "PrefetchProduce",
    "PrefetchConsume",
    "ParallelInterleaveProduce",
    "ParallelInterleaveConsume",
    "ParallelInterleaveInitializeInput",
    "ParallelMapProduce",
    "ParallelMapConsume",
    "MapAndBatchProduce",
    "MapAndBatchConsume",
    "ParseExampleProduce",
    "ParseExampleConsume",
];

pub(super) fn read(stored: &Stored, sink: &mut dyn Sink) -> Result<Document> {
    let mut output = Output::new(sink);
    let mut planes = Vec::new();
    walk(stored, &mut |part| {
        learn(part, &mut planes, &mut output.document);
        Ok(())
    })?;
    describe(&mut planes, &mut output)?;

    let mut later_planes = planes.iter();
    let mut later_lines = [].iter();
    let mut plane = None;
    let mut line = None;
    let stop = walk(stored, &mut |part| {
        match (part, plane, line) {
            (Part::Plane, ..) => {
                plane = later_planes.next();
                later_lines = plane.map(|plane| plane.lines.iter()).unwrap_or_default();
            }
            (Part::Line, ..) => line = later_lines.next(),
            (Part::Event(bytes), Some(plane), Some(line)) => {
                plane.event(line, &bytes, &mut output)?
            }
            _ => {}
        }
        Ok(())
    })?;
    match (output.events, stop) {
        (0, Some((byte, problem))) => {
            bail!("it is a profile of XLA, but no event can be read: byte {byte}: {problem}")
        }
        (0, None) => bail!(
            "this profile of XLA has no event of a host or a device; profile a part that runs"
        ),
        (_, Some((byte, problem))) => output.document.damage.skip((0, byte), problem),
        (_, None) => {}
    }
    Ok(output.finish()?)
}

#[derive(Default)]
struct Plane {
    id: u64,
    name: String,
    /// `None` for one that is left out.
    pid: Option<u64>,
    lines: Vec<Line>,
    stats: Vec<Stat>,
    event_kinds: FxHashMap<u64, Metadata>,
    stat_names: FxHashMap<u64, String>,
}

#[derive(Default)]
struct Line {
    tid: u64,
    name: String,
    start: Nanos,
}

/// Takes in all but the events.
fn learn(part: Part, planes: &mut Vec<Plane>, document: &mut Document) -> Option<()> {
    match part {
        Part::Complaint(text) => document.damage.note(format!("its profiler says: {text}")),
        Part::HostName(name) => document.set("host_name", name),
        Part::Plane => planes.push(Plane::default()),
        part => planes.last_mut()?.learn(part)?,
    }
    Some(())
}

/// Chooses the planes to read, and names their tracks.
fn describe(planes: &mut [Plane], output: &mut Output) -> io::Result<()> {
    let is_present = |prefix: &&str| planes.iter().any(|plane| plane.name.starts_with(prefix));
    let devices = DEVICES.into_iter().find(is_present);
    let mut pids = Numbers::default();
    for plane in planes {
        if let Some(anchor) = plane.start_time() {
            output.document.set("baseTimeNanoseconds", anchor);
        }
        let wanted_pid = match devices {
            _ if plane.name == HOST => HOST_PID,
            Some(prefix) if plane.name.starts_with(prefix) => plane.id.saturating_add(1),
            _ => continue,
        };
        let pid = pids.claim(&Id::Number(wanted_pid));
        plane.pid = Some(pid);
        output.describe([pid, 0], Description::Process(plane.name.clone()))?;
        for line in &plane.lines {
            output.describe([pid, line.tid], Description::Thread(line.name.clone()))?;
        }
    }
    Ok(())
}

impl Plane {
    fn learn(&mut self, part: Part) -> Option<()> {
        match part {
            Part::PlaneId(id) => self.id = id,
            Part::PlaneName(name) => self.name = name,
            Part::PlaneStat(stat) => self.stats.push(stat),
            Part::EventKind(kind) => _ = self.event_kinds.insert(kind.id, kind.metadata),
            Part::StatKind(kind) => {
                self.stat_names
                    .insert(kind.id, String::from_utf8_lossy(&kind.metadata.name).into());
            }
            Part::Line => self.lines.push(Line::default()),
            // XLA keeps the low half.
            Part::LineId(id) => self.lines.last_mut()?.tid = u64::from(id as u32),
            Part::LineName(name) => self.lines.last_mut()?.name = name,
            Part::LineStart(start) => self.lines.last_mut()?.start = start,
            Part::Complaint(_) | Part::HostName(_) | Part::Plane | Part::Event(_) => {}
        }
        Some(())
    }

    /// The Unix time from which all lines count, if this plane has it.
    fn start_time(&self) -> Option<u64> {
        let is_start = |stat: &&Stat| self.stat_name(stat.kind) == Some("profile_start_time");
        self.stats.iter().find(is_start)?.unsigned
    }

    fn stat_name(&self, kind: u64) -> Option<&str> {
        self.stat_names.get(&kind).map(String::as_str)
    }

    /// XLA writes every value as text.
    fn argument<'a>(&'a self, stat: &'a Stat) -> Option<(&'a str, Cow<'a, str>)> {
        let key = self.stat_name(stat.kind).filter(|key| !HIDDEN_STATS.contains(key))?;
        let value = (stat.text.as_deref().map(String::from_utf8_lossy))
            .or_else(|| Some(self.stat_name(stat.reference?)?.into()))
            .or_else(|| Some(stat.unsigned?.to_string().into()))
            .or_else(|| Some(stat.signed?.to_string().into()))
            .or_else(|| Some(stat.double?.to_string().into()))?;
        Some((key, value))
    }

    fn event(&self, line: &Line, bytes: &[u8], output: &mut Output) -> io::Result<()> {
        let Some(pid) = self.pid else {
            output.leave_out(1, "event", &format!("the plane {}", self.name));
            return Ok(());
        };
        let timed = Event::decode(bytes).ok().and_then(|event| Some((line.span(&event)?, event)));
        let Some(([start, end], event)) = timed else {
            output.document.damage.skipped_events += 1;
            return Ok(());
        };
        let nameless = Metadata::default();
        let kind = self.event_kinds.get(&event.kind).unwrap_or(&nameless);
        if event.occurrences.is_some()
            || HIDDEN_EVENTS.iter().any(|name| name.as_bytes() == kind.name)
        {
            output.leave_out(1, "event", "XLA's own bookkeeping, such as allocations");
            return Ok(());
        }
        let mut name = &kind.name[..];
        let mut arguments = BTreeMap::new();
        if !kind.display_name.is_empty() {
            arguments.insert("long_name", String::from_utf8_lossy(name));
            name = &kind.display_name;
        }
        arguments
            .extend(kind.stats.iter().chain(&event.stats).filter_map(|stat| self.argument(stat)));
        let mut args = Object::default();
        for (key, value) in &arguments {
            args.add(key, value);
        }
        let name = arguments.get("step_name").map_or(name, |step| step.as_bytes());
        output.event(Found {
            args: args.json(),
            ..Found::new([pid, line.tid], start, What::until(end), name)
        })
    }
}

impl Line {
    /// An event's start and end. Each is rounded on its own, so that what nests still does.
    fn span(&self, event: &Event) -> Option<[Nanos; 2]> {
        let time = |picos: i64| {
            let nanos = self.start.checked_add(picos.checked_add(500)?.div_euclid(1000))?;
            (-MAX_NANOS..=MAX_NANOS).contains(&nanos).then_some(nanos)
        };
        Some([time(event.offset_ps)?, time(event.offset_ps.checked_add(event.duration_ps)?)?])
    }
}
