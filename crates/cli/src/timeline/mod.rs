//! A trace's slices by track, at 24 bytes each, with what its metadata says about them.

mod load;
mod pairing;

pub(crate) use load::Purpose;

use crate::read::{Document, Event, Id, member, unquoted};
use crate::units::{self, Nanos};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::Value;
use std::borrow::Cow;
use std::collections::BTreeMap;
use string_interner::{DefaultStringInterner, Symbol, symbol::SymbolU32};

/// A time past September 2001 as Unix time. No machine has been up that long.
const SURELY_UNIX_TIME: Nanos = 1_000_000_000_000_000_000;

/// What Perfetto calls a slice that has no name.
pub(crate) const NO_NAME: &str = "[No name]";

/// A name's place in [`Timeline::names`].
pub(crate) type Name = SymbolU32;

#[derive(Default)]
pub(crate) struct Timeline {
    pub(crate) names: DefaultStringInterner,
    pub(crate) tracks: Vec<Track>,
    /// Places in `tracks`, by pid and tid. A process's async slices have no tid.
    track_places: FxHashMap<(Id, Option<Id>), usize>,
    pub(crate) processes: BTreeMap<Id, Process>,
    /// The pid and the arguments of each `debugcaps_run` event.
    pub(crate) runs: Vec<(Id, Value)>,
    /// The first and the last known time, if any event has one.
    span: Option<(Nanos, Nanos)>,
    /// The ordinals of begin and end events that belong together, for [`Purpose::Export`]: those
    /// of async slices, and of other slices whose end carries data.
    pub(crate) pairs: Vec<(u32, u32)>,
    pub(crate) document: Document,
}

#[derive(Default)]
pub(crate) struct Process {
    pub(crate) name: Option<String>,
    labels: String,
}

pub(crate) struct Track {
    pub(crate) pid: Id,
    /// `None` for the track that holds all of a process's `b` and `e` events.
    pub(crate) tid: Option<Id>,
    pub(crate) name: Option<String>,
    pub(crate) kind: Kind,

    /// By start, the longest first. Async slices for [`Purpose::Report`] are by `tag` first.
    pub(crate) slices: Vec<Slice>,
    /// The slices that never ended, in the same order. They are in `slices` too.
    pub(crate) unfinished: Vec<Slice>,
    /// The JSON arguments of the first unfinished slices, by their tags.
    pub(crate) unfinished_args: Vec<(u32, Vec<u8>)>,
    ends: Vec<pairing::End>,
}

/// Whose time a track holds. Times of different kinds overlap, so they are never added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Host,
    Device,
    Async,
}

impl Kind {
    pub(crate) const ALL: [Self; 3] = [Self::Host, Self::Device, Self::Async];

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Host => "host",
            Self::Device => "device",
            Self::Async => "async",
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Slice {
    pub(crate) start: Nanos,
    pub(crate) end: Nanos,
    pub(crate) name: Name,
    /// The ordinal of the event that began it. For an async slice and [`Purpose::Report`], a
    /// hash of its id instead: only slices of one id nest.
    pub(crate) tag: u32,
}

impl Slice {
    pub(crate) fn duration(&self) -> Nanos {
        self.end.saturating_sub(self.start)
    }
}

impl Timeline {
    pub(crate) fn name(&self, name: Name) -> &str {
        self.names.resolve(name).unwrap_or_default()
    }

    /// Gives the slices new names. Several names may become one.
    pub(crate) fn rename(&mut self, new_name: impl Fn(&str) -> Cow<str>) {
        let old = std::mem::take(&mut self.names);
        let new: Vec<_> =
            old.iter().map(|(_, name)| self.names.get_or_intern(new_name(name))).collect();
        for track in &mut self.tracks {
            for slice in track.slices.iter_mut().chain(&mut track.unfinished) {
                slice.name = new[slice.name.to_usize()];
            }
        }
    }

    /// Whether any event has a time.
    pub(crate) fn has_times(&self) -> bool {
        self.span.is_some()
    }

    /// The first and the last known time.
    pub(crate) fn span(&self) -> (Nanos, Nanos) {
        self.span.unwrap_or_default()
    }

    /// The place in `tracks` of an event's track.
    pub(crate) fn track_of(&self, event: &Event) -> Option<usize> {
        self.track_places.get(&track_key(event)).copied()
    }

    pub(crate) fn thread(&self, pid: &Id, tid: &Id) -> Option<&Track> {
        Some(&self.tracks[*self.track_places.get(&(pid.clone(), Some(tid.clone())))?])
    }

    /// A thread as people know it, such as `worker (pid 41, tid 43)`.
    pub(crate) fn describe_thread(&self, pid: &Id, tid: &Id) -> String {
        let name = self.thread(pid, tid).and_then(|track| track.name.as_deref());
        format!("{} (pid {pid}, tid {tid})", name.map_or("thread", str::trim))
    }

    /// The events that the recorders say they lost.
    pub(crate) fn dropped(&self) -> u64 {
        let counts = self.runs.iter().filter_map(|(_, run)| run["dropped"].as_u64());
        counts.fold(0, u64::saturating_add)
    }

    /// The Unix time at which the trace's clock reads zero, if that is known.
    pub(crate) fn anchor(&self) -> Option<Nanos> {
        // Older PyTorch writes Unix times and no anchor.
        if self.span().0 >= SURELY_UNIX_TIME {
            return Some(0);
        }
        let field = |key| self.document.fields.get(key).map(Vec::as_slice);
        let nanos = field("baseTimeNanoseconds")
            .or_else(|| member(field("viztracer_metadata")?, "baseTimeNanoseconds"));
        match nanos {
            Some(nanos) => units::parse_scaled(unquoted(nanos), 0),
            None => units::parse_micros(unquoted(field("beginningOfTime")?)),
        }
    }

    /// The rank of a process in a distributed job.
    pub(crate) fn rank(&self, pid: &Id) -> Option<u64> {
        let mut own = self.runs.iter().filter(|(owner, _)| owner == pid);
        own.find_map(|(_, run)| run["rank"].as_u64().or(run["metadata"]["rank"].as_u64())).or_else(
            || {
                let rank = member(self.document.fields.get("distributedInfo")?, "rank")?;
                crate::read::text(rank).parse().ok()
            },
        )
    }
}

fn track_key(event: &Event) -> (Id, Option<Id>) {
    let is_async = matches!(event.phase, b'b' | b'e' | b'S' | b'F');
    (event.pid(), (!is_async).then(|| event.tid()))
}
