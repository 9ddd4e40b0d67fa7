//! All that is known of one input but its events.

use crate::json::{integer, member, text, unquoted};
use crate::producers::set::Producers;
use crate::read::document::Document;
use crate::units::{self, MAX_NANOS, Nanos};
use debugcaps_trace::model::{Description, Id, Kind, Origin, Role, Track, TrackFacts};
use rustc_hash::FxHashMap;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// A time past September 2001 as Unix time. No machine has been up that long.
const SURELY_UNIX_TIME: Nanos = 1_000_000_000_000_000_000;

/// The processes, tracks and description of a trace.
#[derive(Clone, Default)]
pub struct Catalog {
    /// As the user gave it.
    pub path: PathBuf,
    /// What it holds besides its events.
    pub document: Document,
    /// How many events were read, metadata included.
    pub events: u64,
    /// The pid and the description of each of our recorders.
    pub runs: Vec<(Id, Value)>,
    pub(crate) processes: BTreeMap<Id, Process>,
    pub(crate) rows: Vec<Row>,
    /// Places in `rows`, by track and by the part of it.
    places: FxHashMap<(Track, Option<String>), usize>,
    pub(crate) producers: Producers,
    /// The first and the last known time, if any event has one.
    pub(crate) span: Option<(Nanos, Nanos)>,
    /// Whether a slice has a time that a float of microseconds cannot hold.
    pub(crate) has_inexact_times: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Process {
    pub(crate) name: Option<String>,
    /// Its `process_labels`.
    pub(crate) labels: String,
    /// The names of the first of its other metadata events.
    pub(crate) metadata: BTreeSet<String>,
    pub(crate) origin: Option<Origin>,
    /// The first rank that one of its recorders gives.
    recorded_rank: Option<u64>,
    is_recorded: bool,
}

/// A track, or the part of one that belongs on a row of its own.
#[derive(Clone, Default)]
pub(crate) struct Row {
    pub(crate) track: Track,
    pub(crate) name: Option<String>,
    pub(crate) facts: TrackFacts,
    /// Whether the file has given `facts`.
    pub(super) is_described: bool,
    /// Whether a slice's own category has shown it to be a device's.
    pub(super) holds_device_slices: bool,
    /// The row that its slices really belong to: its own place, unless it is an extra lane.
    pub(crate) home: usize,
    pub(crate) slices: u64,
    /// A bit for each role that a slice here has given evidence of.
    pub(super) proven: u16,
    /// The part that holds its Python frames, if they may not be the row's own.
    pub(super) frames: Option<usize>,
    pub(super) is_frames: bool,
}

impl Process {
    pub(crate) fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }
}

impl Row {
    pub(crate) fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }

    /// What a slice is here, which by its category alone would be `own`.
    #[inline]
    pub(crate) fn role_of(&self, own: Role) -> Role {
        match (self.facts.role, own) {
            (Some(role), _) if own.is_work() && (own == Role::Range || !role.is_work()) => role,
            (None, Role::Range | Role::Call) if self.facts.kind == Kind::Device => Role::Kernel,
            _ => own,
        }
    }
}

impl Catalog {
    pub(crate) fn at(path: &Path) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    /// The first and the last known time.
    pub fn span(&self) -> (Nanos, Nanos) {
        self.span.unwrap_or_default()
    }

    /// The events that the recorders say they lost.
    pub fn dropped(&self) -> u64 {
        let counts = self.runs.iter().filter_map(|(_, run)| run["dropped"].as_u64());
        counts.fold(0, u64::saturating_add)
    }

    /// The Unix time at which the trace's clock reads zero, if that is known.
    pub fn anchor(&self) -> Option<Nanos> {
        // Older PyTorch writes Unix times and no anchor.
        if self.span().0 >= SURELY_UNIX_TIME {
            return Some(0);
        }
        let nanos = (self.field("baseTimeNanoseconds"))
            .or_else(|| member(self.field("viztracer_metadata")?, "baseTimeNanoseconds"));
        match nanos {
            Some(nanos) => units::parse_scaled(unquoted(nanos), 0),
            None => units::parse_micros(unquoted(self.field("beginningOfTime")?)),
        }
        .filter(|anchor| anchor.abs() <= MAX_NANOS)
    }

    /// The rank of a process in a distributed job.
    pub(crate) fn rank(&self, pid: &Id) -> Option<u64> {
        let process = self.processes.get(pid)?;
        let of_the_file = || integer(self.field("distributedInfo")?, "rank")?.try_into().ok();
        process.origin.and_then(|it| it.rank).or(process.recorded_rank).or_else(of_the_file)
    }

    /// How many ranks its job has.
    pub(crate) fn world_size(&self) -> Option<u64> {
        let recorded = self.runs.iter().filter_map(|(_, run)| run["world_size"].as_u64()).max();
        recorded.or_else(|| integer(self.field("distributedInfo")?, "world_size")?.try_into().ok())
    }

    /// Whether one of our recorders wrote a process.
    pub(crate) fn is_recorded(&self, pid: &Id) -> bool {
        self.processes.get(pid).is_some_and(|process| process.is_recorded)
    }

    /// The machine that a process ran on.
    pub(crate) fn host(&self, pid: &Id) -> Option<String> {
        let own = self.runs.iter().find(|(owner, _)| owner == pid);
        let recorded = own.and_then(|(_, run)| run["host"].as_str().map(String::from));
        recorded.or_else(|| Some(text(self.field("host_name")?).into()))
    }

    pub(crate) fn process_of(&self, row: &Row) -> &Process {
        &self.processes[&row.track.pid]
    }

    pub(crate) fn has_process(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.processes.values().any(|process| is_wanted(process.name()))
    }

    /// The place in `rows` of a whole track.
    pub(crate) fn find(&self, track: &Track) -> Option<usize> {
        self.places.get(&(track.clone(), None)).copied()
    }

    fn field(&self, key: &str) -> Option<&[u8]> {
        self.document.fields.get(key).map(Vec::as_slice)
    }

    #[inline]
    pub(super) fn cover(&mut self, start: Nanos, end: Nanos) {
        let span = self.span.get_or_insert((start, end));
        *span = (span.0.min(start), span.1.max(end));
    }

    /// The place of a track, or of a `part` of it, which is made if it is new.
    pub(super) fn place(&mut self, track: &Track, part: Option<String>) -> usize {
        *self.places.entry((track.clone(), part)).or_insert_with_key(|(_, part)| {
            self.processes.entry(track.pid.clone()).or_default();
            let (track, name, home) = (track.clone(), part.clone(), self.rows.len());
            self.rows.push(Row { track, name, home, ..Row::default() });
            home
        })
    }

    /// The part of `row` for its Python frames. Kineto files those of a thread that it does not
    /// know under pid 0 and tid 0, which is also the first stream of the first GPU.
    pub(super) fn frames_of(&mut self, row: usize) -> usize {
        if let Some(frames) = self.rows[row].frames {
            return frames;
        }
        let frames = self.place(&self.rows[row].track.clone(), Some("Python".into()));
        (self.rows[row].frames, self.rows[frames].is_frames) = (Some(frames), true);
        frames
    }

    pub(super) fn describe(&mut self, track: &Track, description: Description) {
        let process = self.processes.entry(track.pid.clone()).or_default();
        match description {
            Description::Process(name) | Description::Thread(name) if name.is_empty() => {}
            Description::Process(name) => process.name = Some(name),
            Description::Origin(origin) => process.origin = Some(origin),
            Description::Run(run) => {
                let rank = run["rank"].as_u64().or(run["metadata"]["rank"].as_u64());
                process.recorded_rank = process.recorded_rank.or(rank);
                process.is_recorded = true;
                self.producers.add(Producers::OURS);
                self.runs.push((track.pid.clone(), run));
            }
            Description::Thread(name) => {
                let row = self.place(track, None);
                self.rows[row].name = Some(name);
            }
            Description::Track(facts) => {
                let row = self.place(track, None);
                let row = &mut self.rows[row];
                let device = facts.device.or(row.facts.device.take());
                (row.facts, row.is_described) = (TrackFacts { device, ..facts }, true);
            }
        }
    }

    /// What people may know a row by.
    pub(super) fn names_of(&self, row: &Row) -> impl Iterator<Item = String> {
        let Track { pid, tid } = &row.track;
        let process = self.process_of(row).name.clone().unwrap_or_else(|| pid.to_string());
        let thread = row.name.clone().unwrap_or_else(|| tid.to_string());
        [format!("{process}/{thread}"), process, thread].into_iter()
    }
}
