//! Where a slice of a timeline comes from: what it is inside, its step, and a kernel's launch and op.
//!
//! `merged` works out the same on disk for an export, by the same rules of the `producers`. A report
//! has all its slices in memory anyway, and is several times as quick this way.

use super::marks::Steps;
use super::slice::Slice;
use super::tracks::{Timeline, Track};
use crate::intervals::{Interval, shared};
use crate::json::{member, text};
use crate::units::Nanos;
use debugcaps_trace::model::{Id, Kind, Role};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::cell::OnceCell;

/// A slice of a device.
#[derive(Clone, Copy)]
pub(crate) struct Work {
    pub(crate) place: Place,
    pub(crate) launch: Option<Place>,
}

/// How far out a stack is followed, so that runaway recursion takes no quadratic time.
const DEEPEST: usize = 1000;
const NO_PARENT: u32 = u32::MAX;

/// A slice of a timeline's work.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Place {
    pub(crate) track: u32,
    pub(crate) index: u32,
}

pub(crate) struct Lineage<'t> {
    pub(crate) timeline: &'t Timeline,
    /// By track. Processes of one group share their correlation ids and their steps.
    groups: Vec<usize>,
    /// By group.
    ranks: Vec<Option<u64>>,
    /// By track, and then by slice.
    parents: Vec<OnceCell<Vec<u32>>>,
    pub(super) work: OnceCell<Vec<Work>>,
    pub(super) steps: OnceCell<Steps>,
}

impl<'t> Lineage<'t> {
    pub(crate) fn new(timeline: &'t Timeline) -> Self {
        let (catalog, mut numbers, mut ranks) =
            (&timeline.catalog, FxHashMap::default(), Vec::new());
        let mut known = FxHashMap::<&Id, usize>::default();
        let group = |track: &'t Track| {
            *known.entry(&track.pid).or_insert_with(|| {
                let origin = catalog.processes.get(&track.pid).and_then(|it| it.origin);
                let rank = catalog.rank(&track.pid);
                *numbers.entry((origin.map(|it| it.group), rank)).or_insert_with(|| {
                    ranks.push(rank);
                    ranks.len() - 1
                })
            })
        };
        let groups = timeline.tracks.iter().map(group).collect();
        let parents = timeline.tracks.iter().map(|_| OnceCell::new()).collect();
        Self { timeline, groups, ranks, parents, work: OnceCell::new(), steps: OnceCell::new() }
    }

    pub(crate) fn track(&self, track: u32) -> &'t Track {
        &self.timeline.tracks[track as usize]
    }

    /// The numbers of the tracks of one kind.
    pub(crate) fn tracks(&self, kind: Kind) -> impl Iterator<Item = u32> + use<'t> {
        let all = (0..).zip(&self.timeline.tracks);
        all.filter(move |(_, track)| track.kind == kind).map(|(number, _)| number)
    }

    pub(crate) fn places(&self, track: u32) -> impl Iterator<Item = Place> + use<> {
        (0..self.track(track).slices.len() as u32).map(move |index| Place { track, index })
    }

    pub(crate) fn slice(&self, place: Place) -> &'t Slice {
        &self.track(place.track).slices[place.index as usize]
    }

    pub(crate) fn name(&self, place: Place) -> &'t str {
        self.timeline.name(self.slice(place).name)
    }

    pub(crate) fn interval(&self, place: Place) -> Interval {
        (self.slice(place).start, self.slice(place).end)
    }

    /// A kept argument, as JSON.
    pub(crate) fn argument(&self, place: Place, key: &str) -> Option<&'t [u8]> {
        member(self.timeline.arguments(self.slice(place)), key)
    }

    pub(crate) fn group(&self, track: u32) -> usize {
        self.groups[track as usize]
    }

    pub(crate) fn rank(&self, track: u32) -> Option<u64> {
        self.ranks[self.group(track)]
    }

    pub(crate) fn parent(&self, Place { track, index }: Place) -> Option<Place> {
        let parents = self.parents[track as usize].get_or_init(|| {
            let mut parents = Vec::new();
            let open = |parents: &mut Vec<u32>, _: &Slice, parent: Option<&u32>| {
                parents.push(parent.copied().unwrap_or(NO_PARENT));
                parents.len() as u32 - 1
            };
            self.track(track).walk(&mut parents, open, |_, _, _| {});
            parents
        });
        Some(Place { track, index: parents[index as usize] }).filter(|it| it.index != NO_PARENT)
    }

    /// A slice, and then each that it is inside.
    pub(crate) fn outwards(&self, place: Place) -> impl Iterator<Item = Place> {
        std::iter::successors(Some(place), |it| self.parent(*it)).take(DEEPEST)
    }

    /// The names of a slice and of those around it, the outermost first.
    pub(crate) fn stack(&self, place: Place) -> Vec<String> {
        let mut names: Vec<_> = self.outwards(place).map(|it| self.name(it).to_owned()).collect();
        names.reverse();
        names
    }

    /// The innermost slice of a thread that holds a moment.
    pub(crate) fn at(&self, track: u32, time: Nanos) -> Option<Place> {
        let begun = self.track(track).slices.partition_point(|it| it.start <= time) as u32;
        let latest = Place { track, index: begun.checked_sub(1)? };
        self.outwards(latest).find(|it| self.slice(*it).end >= time)
    }

    /// The innermost slice of a thread that holds at least half of an interval.
    pub(crate) fn around(&self, track: u32, (start, end): Interval) -> Option<Place> {
        let holds_half = |it: &Place| shared(self.interval(*it), (start, end)) >= (end - start) / 2;
        self.outwards(self.at(track, start.midpoint(end))?).find(holds_half)
    }

    /// The range that is the op of whatever `launch` launches.
    pub(crate) fn op_around(&self, launch: Place) -> Option<Place> {
        let (kept, producers) = (&self.timeline.kept, self.timeline.catalog.producers);
        let mut ranges = self.outwards(launch).filter(|it| self.slice(*it).role() == Role::Range);
        let inner = ranges.next()?;
        let category = |place| kept.category(self.slice(place));
        ranges.find(|outer| producers.remarks_on(category(inner), category(*outer))).or(Some(inner))
    }

    pub(crate) fn op(&self, Work { place, launch }: Work) -> Option<Cow<'t, str>> {
        let mut keys = self.timeline.catalog.producers.op_keys();
        let own = keys.find_map(|key| self.argument(place, key)).map(text);
        own.filter(|it| !it.is_empty()).or_else(|| Some(self.name(self.op_around(launch?)?).into()))
    }
}
