//! All that is known of one input but its events.

mod clocks;
mod layout;
mod track;

pub(crate) use clocks::Clock;
pub(crate) use layout::{LaidProcess, Layout, RankIndex, SlotIndex, thread_name};
pub(crate) use track::{Extent, KnownTrack, PRODUCER_COUNT, ProducerId, TrackIndex};

use crate::json::{integer, member, text, unquoted};
use crate::read::Document;
use crate::units::{self, MAX_NANOS, Nanos};
use debugcaps_trace::model::{Description, Id, Origin, Track, TrackFacts};
use debugcaps_trace::schema::Run;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};
use std::path::{Path, PathBuf};

/// A time past September 2001 as Unix time. No machine has been up that long.
const SURELY_UNIX_TIME: Nanos = 1_000_000_000_000_000_000;

/// The processes, tracks and description of a trace.
#[derive(Clone, Default)]
pub(crate) struct Catalog {
    /// As the user gave it.
    pub(crate) path: PathBuf,
    /// What it holds besides its events.
    pub(crate) document: Document,
    /// How many of the events that were read are of a sort that is counted.
    pub(crate) events: u64,
    /// The pid and the description of each of our recorders.
    pub(crate) runs: Vec<(Id, Run)>,
    pub(crate) processes: BTreeMap<Id, Process>,
    pub(crate) tracks: Vec<KnownTrack>,
    /// By the track's ids, and by the name of the part of it.
    indexes: FxHashMap<(Track, Option<String>), TrackIndex>,
    /// The first and the last known time, if any event has one.
    pub(crate) span: Option<(Nanos, Nanos)>,
    /// Whether a slice has a time that a float of microseconds cannot hold.
    pub(crate) has_inexact_times: bool,
    pub(crate) has_arrows: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Process {
    pub(crate) name: Option<String>,
    /// Its `process_labels`.
    pub(crate) labels: String,
    /// The names of the first of its other metadata events.
    pub(crate) metadata: BTreeSet<String>,
    pub(crate) origin: Option<Origin>,
    pub(crate) source: Source,
    pub(crate) tracks: Vec<TrackIndex>,
    pub(crate) producer: ProducerId,
    /// The place among the runs of its first recorder, if one of ours wrote it.
    pub(crate) run: Option<usize>,
    /// The first rank that one of its recorders gives.
    recorded_rank: Option<u64>,
}

/// What an earlier export says of a process.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Source {
    pub(crate) producer: Option<String>,
    pub(crate) kept: Kept,
}

/// How much of a process a selection has left. Each is less than the one before.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kept {
    #[default]
    All,
    /// All that happened for a time, or in some steps that follow each other.
    Window,
    /// Some slices, and not others of the same time. A gap between them says nothing.
    Some,
}

impl Process {
    pub(crate) fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }
}

impl Index<TrackIndex> for Catalog {
    type Output = KnownTrack;

    #[inline]
    fn index(&self, index: TrackIndex) -> &KnownTrack {
        &self.tracks[index.0 as usize]
    }
}

impl IndexMut<TrackIndex> for Catalog {
    #[inline]
    fn index_mut(&mut self, index: TrackIndex) -> &mut KnownTrack {
        &mut self.tracks[index.0 as usize]
    }
}

impl Catalog {
    pub(crate) fn at(path: &Path) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    /// The first and the last known time.
    pub(crate) fn span(&self) -> (Nanos, Nanos) {
        self.span.unwrap_or_default()
    }

    /// Whether a pid stands for the tool's samples of other processes, and for none of its own.
    pub(crate) fn is_sampler(&self, pid: &Id) -> bool {
        self.run_of(pid).is_some_and(|run| run.is_sampler)
    }

    /// The events that the recorders say they lost.
    pub(crate) fn dropped(&self) -> u64 {
        let counts = self.runs.iter().map(|(_, run)| run.dropped);
        counts.fold(0, u64::saturating_add)
    }

    /// The Unix time at which the trace's clock reads zero, if that is known.
    pub(crate) fn anchor(&self) -> Option<Nanos> {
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

    /// The least that a selection has left of any of its processes.
    pub(crate) fn kept(&self) -> Kept {
        self.processes.values().map(|process| process.source.kept).max().unwrap_or_default()
    }

    /// The rank of a process in a distributed job.
    pub(crate) fn rank(&self, pid: &Id) -> Option<u64> {
        let process = self.processes.get(pid)?;
        let of_origin = process.origin.and_then(|origin| origin.rank);
        of_origin.or(process.recorded_rank).or_else(|| self.distributed("rank"))
    }

    /// How many ranks its job has.
    pub(crate) fn world_size(&self) -> Option<u64> {
        let recorded = self.runs.iter().filter_map(|(_, run)| run.world_size).max();
        recorded.or_else(|| self.distributed("world_size"))
    }

    fn distributed(&self, key: &str) -> Option<u64> {
        integer(self.field("distributedInfo")?, key)?.try_into().ok()
    }

    /// The description of a process's first recorder, if one of ours wrote it.
    pub(crate) fn run_of(&self, pid: &Id) -> Option<&Run> {
        Some(&self.runs[self.processes.get(pid)?.run?].1)
    }

    /// The machine that a process ran on.
    pub(crate) fn host(&self, pid: &Id) -> Option<String> {
        let recorded = self.run_of(pid).and_then(|run| run.host.clone());
        recorded.or_else(|| Some(text(self.field("host_name")?).into()))
    }

    pub(crate) fn process_of(&self, track: &KnownTrack) -> &Process {
        &self.processes[&track.ids.pid]
    }

    pub(crate) fn has_process(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.processes.values().any(|process| is_wanted(process.name()))
    }

    pub(crate) fn indexes(&self) -> impl Iterator<Item = TrackIndex> + use<> {
        (0..self.tracks.len() as u32).map(TrackIndex)
    }

    /// The index of a whole track.
    pub(crate) fn find(&self, track: &Track) -> Option<TrackIndex> {
        self.indexes.get(&(track.clone(), None)).copied()
    }

    fn field(&self, key: &str) -> Option<&[u8]> {
        self.document.fields.get(key).map(Vec::as_slice)
    }

    #[inline]
    pub(crate) fn cover(&mut self, start: Nanos, end: Nanos) {
        let span = self.span.get_or_insert((start, end));
        *span = (span.0.min(start), span.1.max(end));
    }

    /// The index of a track, or of a `part` of it, which is made if it is new.
    pub(crate) fn index_of(&mut self, track: &Track, part: Option<String>) -> TrackIndex {
        *self.indexes.entry((track.clone(), part)).or_insert_with_key(|(_, part)| {
            let index = TrackIndex(self.tracks.len() as u32);
            self.processes.entry(track.pid.clone()).or_default().tracks.push(index);
            self.tracks.push(KnownTrack {
                ids: track.clone(),
                name: part.clone(),
                home: index,
                is_part: part.is_some(),
                ..KnownTrack::default()
            });
            index
        })
    }

    pub(crate) fn describe(&mut self, track: &Track, description: Description) {
        let process = self.processes.entry(track.pid.clone()).or_default();
        match description {
            Description::Process(name) | Description::Thread(name) if name.is_empty() => {}
            Description::Process(name) => process.name = Some(name),
            Description::Origin(origin) => process.origin = Some(origin),
            Description::Run(description) => {
                let run = Run::read(description);
                process.recorded_rank = process.recorded_rank.or(run.rank);
                process.run.get_or_insert(self.runs.len());
                self.runs.push((track.pid.clone(), run));
            }
            Description::Thread(name) => {
                let index = self.index_of(track, None);
                self[index].name = Some(name);
            }
            Description::Track(facts) => {
                let index = self.index_of(track, None);
                let known = &mut self[index];
                let device = facts.device.or(known.facts.device.take());
                known.facts = TrackFacts { device, ..facts };
                known.is_described = true;
            }
        }
    }

    /// What people may know a track by.
    pub(crate) fn names_of(&self, track: &KnownTrack) -> [String; 3] {
        let Track { pid, tid } = &track.ids;
        let process = self.process_of(track).name.clone().unwrap_or_else(|| pid.to_string());
        let thread = track.name.clone().unwrap_or_else(|| tid.to_string());
        [format!("{process}/{thread}"), process, thread]
    }
}
