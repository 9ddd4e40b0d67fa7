//! Turning a journal into events of the model, a chunk at a time.

mod decode;
mod ending;
mod nesting;
mod replay;
pub(super) mod source;
mod timeline;

use super::format::{Process, Status};
use super::write::file::Journal;
use crate::chrome::{Field, Writer};
use crate::model::Sink;
use crate::model::args::Args;
use crate::model::description::Description;
use crate::model::label::Label;
use crate::model::track::Id;
use crate::schema::{Ended, category, event, run_key};
use crate::stages::arrows::Arrows;
use crate::stages::numbers::Numbers;
use crate::stages::sort::{Spill, in_memory};
use replay::{Placement, Replay};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::json;
use source::{Source, journal_files};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;
use timeline::{Output, Timeline};

/// The version of `docs/reference/trace-format.md`.
const TRACE_FORMAT: u32 = 1;

/// The journal of a run that has finished, has crashed or is still going.
pub struct Recording {
    /// By start time.
    sources: Vec<Source>,
    unreadable: Vec<String>,
    /// What ended before this Unix time is left out.
    since: u64,
}

/// What to do with a thread that several recorders of one process wrote from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SharedThreads {
    /// Use one track. Nothing makes the ranges of two recorders nest, so the caller must be able to
    /// handle slices that cross.
    Together,
    /// Give each recorder after the first its own tracks.
    Apart,
}

/// What an export found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// Slices, instants and counter samples written.
    pub events: u64,
    /// Events that the recorders dropped.
    pub dropped: u64,
    /// A message for each part that could not be read.
    pub damage: Vec<String>,
}

impl Recording {
    /// Opens a journal folder, or one file of it.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        if !path.is_dir() {
            return Ok(Self::of(vec![Source::of_file(path)?]));
        }
        let mut recording = Self::of(Vec::new());
        for file in journal_files(path)? {
            match Source::of_file(&file) {
                Ok(source) => recording.sources.push(source),
                Err(error) => recording.unreadable.push(format!("{}: {error}", file.display())),
            }
        }
        if recording.sources.is_empty() {
            let none =
                "the folder holds no recorder's file (*.dcj), so it is not a debugcaps journal";
            let message = recording.unreadable.pop().unwrap_or(none.into());
            return Err(io::Error::new(io::ErrorKind::InvalidData, message));
        }
        recording.sources.sort_by_key(|source| source.header.origin);
        Ok(recording)
    }

    /// Opens a journal that has no file.
    pub fn of_memory(journal: &Arc<Journal>) -> io::Result<Self> {
        Ok(Self::of(vec![Source::of_memory(journal)?]))
    }

    fn of(sources: Vec<Source>) -> Self {
        Self { sources, unreadable: Vec::new(), since: 0 }
    }

    /// The part that `process` recorded, if there is one.
    pub fn of_process(mut self, process: &Process) -> Option<Self> {
        self.sources.retain(|source| source.header.process == *process);
        (!self.sources.is_empty()).then(|| Self::of(self.sources))
    }

    /// Leaves out what ended before `time`.
    pub fn since(self, time: SystemTime) -> Self {
        let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Self { since: since.as_nanos() as u64, ..self }
    }

    /// Whether each recorder has finished, and none has failed.
    pub fn ended_well(&self) -> bool {
        let is_well = |it: &Source| {
            it.ended == Ended::Finished
                && matches!(it.header.status, None | Some(Status::Exited(0)))
        };
        self.unreadable.is_empty() && self.sources.iter().all(is_well)
    }

    /// The size of its files, in bytes.
    pub fn size(&self) -> u64 {
        self.sources.iter().map(|source| source.length).sum()
    }

    /// The members of its trace's outer object.
    pub fn fields(&self) -> Vec<Field> {
        let base = self.sources[0].header.origin.to_string();
        [("displayTimeUnit", r#""ns""#), ("baseTimeNanoseconds", &base)]
            .map(|(key, value)| (key.into(), value.into()))
            .into()
    }

    /// Whether several recorders wrote from one process.
    pub fn shares_threads(&self) -> bool {
        let mut seen = FxHashSet::default();
        !self.sources.iter().all(|source| seen.insert(&source.header.process))
    }

    /// Streams it as Chrome JSON, as a host does at its exit.
    pub fn write_chrome(&self, out: impl Write) -> io::Result<Summary> {
        let mut writer = Writer::new(out, &self.fields());
        let summary = self.read(&mut writer, SharedThreads::Apart, in_memory)?;
        writer.finish(&[]).map(|()| summary)
    }

    /// Gives `sink` all that it holds. Damage costs the rest of the chunk that it is in.
    pub fn read(
        &self,
        sink: &mut (impl Sink + ?Sized),
        threads: SharedThreads,
        spill: Spill,
    ) -> io::Result<Summary> {
        let base = self.sources[0].header.origin;
        let (arrows, since) = (Arrows::new(spill), self.since.saturating_sub(base));
        let mut output = Output { sink, arrows, lane_ids: Numbers::default(), since };
        let mut summary = Summary { damage: self.unreadable.clone(), ..Summary::default() };
        let mut pids = Numbers::default();
        let mut processes = FxHashMap::<&Process, (u64, u32)>::default();
        for source in &self.sources {
            let process = &source.header.process;
            let own_pid = u64::from(process.pid);
            let (pid, recorders) =
                processes.entry(process).or_insert_with(|| (pids.claim(&Id::Number(own_pid)), 0));
            *recorders += 1;
            let is_apart = *recorders > 1 && threads == SharedThreads::Apart;
            let placement = Placement {
                start: decode::plausible(source.header.origin - base).unwrap_or(0),
                id_shift: pid.wrapping_sub(own_pid),
                lane_suffix: is_apart.then(|| format!("(recorder {recorders})")),
            };
            read_recorder(source, placement, Timeline::new(&mut output, *pid), &mut summary)?;
        }
        Ok(summary)
    }
}

fn read_recorder(
    source: &Source,
    placement: Placement,
    timeline: Timeline<'_, '_, impl Sink + ?Sized>,
    summary: &mut Summary,
) -> io::Result<()> {
    let (header, pid, start) = (&source.header, timeline.pid, placement.start);
    let mut replay = Replay::new(timeline, placement);
    let tally = source.for_each_chunk(|chunk| {
        let unread = replay.chunk(&chunk, header.version)?;
        if unread > 0 && !chunk.is_cut {
            let (name, offset) = (source.name(), chunk.header.offset);
            summary
                .damage
                .push(format!("{name}: the chunk at byte {offset} ends in {unread} damaged bytes"));
        }
        Ok(())
    })?;
    if source.is_cut() {
        summary.damage.push(format!(
            "{}: the file is cut off at byte {}",
            source.name(),
            source.length
        ));
    }
    if let damaged @ 1.. = tally.damaged_headers {
        let name = source.name();
        summary.damage.push(format!("{name}: the headers of {damaged} of its chunks are damaged"));
    }
    let last_event = replay.last_time - start;
    replay.finish(start + decode::plausible(ending::last_known_time(source)).unwrap_or(0))?;
    let Replay {
        facts: [mut run, switches, metadata],
        orphans,
        withdrawn,
        has_recent_gap,
        mut timeline,
        ..
    } = replay;
    let written = timeline.events;
    let lost = match header.version {
        1 => orphans,
        // What made room was older than anything that is asked for.
        _ if timeline.too_old > 0 && !has_recent_gap => 0,
        // Whatever the cause, an event that a stream has had is either written or lost.
        _ => tally
            .events
            .into_values()
            .fold(0, u64::saturating_add)
            .saturating_sub(written + withdrawn),
    };
    let mut dropped = tally.dropped.saturating_add(lost);
    // No count or total rests on a sample, so their loss makes none too low.
    if run.contains_key(run_key::IS_SAMPLER) {
        run.insert(run_key::DROPPED_SAMPLES.into(), std::mem::take(&mut dropped).into());
    }
    summary.events += written - timeline.too_old;
    summary.dropped = summary.dropped.saturating_add(dropped);

    // `debugcaps run` joins a journal only to be the last to leave it.
    if run.is_empty() && written == 0 && dropped == 0 {
        return Ok(());
    }
    let program = run.remove("program");
    let program = program.as_ref().and_then(|name| name.as_str()).unwrap_or("process");
    let name = run
        .get(run_key::RANK)
        .map_or_else(|| program.into(), |rank| format!("{program} (rank {rank})"));
    timeline.describe(pid, Description::Process(name))?;
    let mut description = json!({
        "format": TRACE_FORMAT,
        run_key::HOST: header.process.host,
        run_key::PID: header.process.pid,
        run_key::DROPPED: dropped,
        run_key::SWITCHES: switches,
        run_key::METADATA: metadata,
    });
    for (key, value) in run {
        description[key] = value;
    }
    ending::of(source, last_event).write(&mut description);
    timeline.describe(pid, Description::Run(description))?;
    if dropped > 0 {
        let label = Label::new(category::RECORDER, event::EVENTS_DROPPED, &[]);
        let args = json!({ "count": dropped }).to_string();
        timeline.instant(pid, start, &label, Args::Json(args.as_bytes()))?;
    }
    Ok(())
}
