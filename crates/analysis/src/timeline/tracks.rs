//! The slices of one trace, by track.

use super::kept;
use super::possible_steps::PossibleStep;
use super::slice::{Name, Slice};
use crate::intake::Catalog;
use crate::nesting::Nesting;
use crate::units::Nanos;
use debugcaps_trace::model::{self, Id, Kind};
use std::ops::Range;
use string_interner::DefaultStringInterner;

/// The slices of one trace.
pub struct Timeline {
    /// All else that is known of it.
    pub catalog: Catalog,
    pub(crate) names: DefaultStringInterner,
    /// One for each row of the catalog, and then one for the async slices of each process.
    pub(crate) tracks: Vec<Track>,
    pub(super) kept: kept::Kept,
    /// What the slices of its threads say of steps, by start.
    pub(super) steps: Vec<PossibleStep>,
}

#[derive(Default)]
pub(crate) struct Track {
    pub(crate) pid: Id,
    /// `None` for a process's async slices.
    pub(crate) tid: Option<Id>,
    pub(crate) name: Option<String>,
    pub(crate) kind: Kind,
    /// Whether it is a stream, which runs one thing at a time.
    pub(crate) is_stream: bool,
    /// Its work by start, the longest first. Async slices are by their ids first.
    pub(crate) slices: Vec<Slice>,
    /// Its slices that are not work.
    pub(crate) not_work: Vec<Slice>,
    /// The slices that never ended, by start, each with its arguments as JSON if those were kept.
    pub(crate) unfinished: Vec<(Slice, Vec<u8>)>,
}

impl Track {
    /// Visits its work, parents first. `open` gets what it gave for the slice's parent, and `close`
    /// gets what `open` gave, with the slice's self time.
    #[inline]
    pub(crate) fn walk<S, T>(
        &self,
        state: &mut S,
        open: impl Fn(&mut S, &Slice, Option<&T>) -> T,
        close: impl Fn(&mut S, T, Nanos),
    ) {
        let mut nesting = Nesting::default();
        for slices in self.slices.chunk_by(|a, b| self.tid.is_some() || a.rank() == b.rank()) {
            for slice in slices {
                while let Some((value, own)) = nesting.close_until(slice.start) {
                    close(state, value, own);
                }
                let is_flat = slice.role().is_device_work();
                let parent = if is_flat { None } else { nesting.parent(slice.start, slice.end) };
                let value = open(state, slice, parent);
                nesting.open(slice.start, slice.end, is_flat, value);
            }
            while let Some((value, own)) = nesting.close_until(Nanos::MAX) {
                close(state, value, own);
            }
        }
    }

    /// The slices that start in `when`, as a track of their own.
    pub(crate) fn part(&self, when: Range<Nanos>) -> Self {
        let [from, to] =
            [when.start, when.end].map(|time| self.slices.partition_point(|it| it.start < time));
        Self { slices: self.slices[from..to].to_vec(), tid: self.tid.clone(), ..Self::default() }
    }

    /// The self time of each of its slices.
    pub(crate) fn self_times(&self) -> Vec<Nanos> {
        let mut times = Vec::with_capacity(self.slices.len());
        let open = |times: &mut Vec<Nanos>, _: &Slice, _: Option<&usize>| {
            times.push(0);
            times.len() - 1
        };
        self.walk(&mut times, open, |times, index, own| times[index] = own);
        times
    }
}

impl Timeline {
    /// How many slices it has, whether or not they are work.
    pub fn slice_count(&self) -> u64 {
        self.tracks.iter().map(|track| (track.slices.len() + track.not_work.len()) as u64).sum()
    }

    /// How many tracks have a slice.
    pub fn track_count(&self) -> u64 {
        self.tracks.iter().filter(|it| !it.slices.is_empty() || !it.not_work.is_empty()).count()
            as u64
    }

    pub(crate) fn name(&self, name: Name) -> &str {
        self.names.resolve(name).unwrap_or_default()
    }

    /// The arguments of a slice that were [asked for](Asked) or that a producer needs, as JSON.
    pub(crate) fn arguments(&self, slice: &Slice) -> &[u8] {
        self.kept.arguments(slice)
    }

    pub(crate) fn thread(&self, pid: &Id, tid: &Id) -> Option<&Track> {
        let row = self.catalog.find(&model::Track { pid: pid.clone(), tid: tid.clone() })?;
        Some(&self.tracks[self.catalog.rows[row].home])
    }

    /// A thread as people know it, such as `worker (pid 41, tid 43)`.
    pub(crate) fn describe_thread(&self, pid: &Id, tid: &Id) -> String {
        let name = self.thread(pid, tid).and_then(|track| track.name.as_deref());
        format!("{} (pid {pid}, tid {tid})", name.map_or("thread", str::trim))
    }
}
