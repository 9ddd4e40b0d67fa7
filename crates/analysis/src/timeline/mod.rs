//! One trace in memory: its slices by track at 24 bytes each, and the few arguments that are needed.

mod arguments;
mod build;
mod replay;
mod slice;
mod track;

pub(crate) use arguments::Asked;
pub(crate) use build::Builder;
pub(crate) use slice::{Name, Place, Slice};
pub(crate) use track::Track;

use crate::catalog::{Catalog, Layout, SlotIndex};
use crate::intervals::Interval;
use crate::json::member;
use crate::units::Nanos;
use arguments::Arguments;
use debugcaps_trace::model::{self, Id, Label};
use slice::Point;
use std::rc::Rc;
use string_interner::DefaultStringInterner;

/// How far out a stack is followed, so that runaway recursion takes no quadratic time.
const DEEPEST: usize = 1000;

pub(crate) struct Timeline {
    pub(crate) catalog: Catalog,
    pub(crate) layout: Layout,
    pub(crate) names: DefaultStringInterner,
    /// One for each slot of the layout, and then one for the async slices of each process.
    pub(crate) tracks: Vec<Track>,
    labels: Vec<KnownLabel>,
    /// A list for each track that has any, in order of time.
    points: Vec<Vec<Point>>,
    arguments: Arguments,
}

struct KnownLabel {
    label: Rc<Label>,
    name: Name,
    may_mark_a_step: bool,
}

impl std::ops::Index<SlotIndex> for Timeline {
    type Output = Track;

    #[inline]
    fn index(&self, index: SlotIndex) -> &Track {
        &self.tracks[index.0 as usize]
    }
}

impl std::ops::Index<Place> for Timeline {
    type Output = Slice;

    #[inline]
    fn index(&self, place: Place) -> &Slice {
        &self[place.track].slices[place.index as usize]
    }
}

impl Timeline {
    /// Slices of different categories may share it.
    #[inline]
    pub(crate) fn name_id(&self, slice: &Slice) -> Name {
        self.labels[slice.label()].name
    }

    #[inline]
    pub(crate) fn label(&self, slice: &Slice) -> &Label {
        &self.labels[slice.label()].label
    }

    #[inline]
    pub(crate) fn name(&self, slice: &Slice) -> &str {
        self.label(slice).name()
    }

    pub(crate) fn text(&self, name: Name) -> &str {
        self.names.resolve(name).unwrap_or_default()
    }

    /// The arguments of a slice that were [asked for](Asked) or that a rule needs, as a JSON object.
    #[inline]
    pub(crate) fn arguments(&self, slice: &Slice) -> &[u8] {
        self.arguments.get(slice.order).json
    }

    pub(crate) fn argument(&self, slice: &Slice, key: &str) -> Option<&[u8]> {
        member(self.arguments(slice), key)
    }

    pub(crate) fn since_start(&self, time: Nanos) -> Nanos {
        time.saturating_sub(self.catalog.span().0)
    }

    /// An interval in times that count from the first event.
    pub(crate) fn relative(&self, when: Interval) -> Interval {
        Interval::new(self.since_start(when.start), self.since_start(when.end))
    }

    /// Where each slice is that is work.
    pub(crate) fn work(&self) -> impl Iterator<Item = Place> {
        (0..).zip(&self.tracks).flat_map(|(track, Track { slices, .. })| {
            let work = (0..).zip(slices).filter(|(_, slice)| slice.role().is_work());
            work.map(move |(index, _)| Place { track: SlotIndex(track), index })
        })
    }

    pub(crate) fn thread(&self, pid: &Id, tid: &Id) -> Option<&Track> {
        let track = self.catalog.find(&model::Track { pid: pid.clone(), tid: tid.clone() })?;
        Some(&self[self.layout.slot_of(0, track)])
    }

    /// A thread as people know it, such as `worker (pid 41, tid 43)`.
    pub(crate) fn describe_thread(&self, pid: &Id, tid: &Id) -> String {
        let name = self.thread(pid, tid).and_then(|track| track.name.as_deref());
        format!("{} (pid {pid}, tid {tid})", name.map_or("thread", str::trim))
    }

    pub(crate) fn parent(&self, place: Place) -> Option<Place> {
        Some(Place { index: self[place.track].parent(place.index)?, ..place })
    }

    /// A slice, and then each that it is inside.
    pub(crate) fn outwards(&self, place: Place) -> impl Iterator<Item = Place> {
        std::iter::successors(Some(place), |inner| self.parent(*inner)).take(DEEPEST)
    }

    /// The names of a slice and of those around it, the outermost first.
    pub(crate) fn stack(&self, place: Place) -> Vec<String> {
        let names = self.outwards(place).map(|outer| self.name(&self[outer]).to_owned());
        let mut names: Vec<_> = names.collect();
        names.reverse();
        names
    }

    /// The innermost work of a thread that holds at least half of an interval.
    pub(crate) fn around(&self, track: SlotIndex, interval: Interval) -> Option<Place> {
        let slices = &self[track].slices;
        let middle = interval.start.midpoint(interval.end);
        let begun = slices.partition_point(|slice| slice.start <= middle);
        let mut earlier = (0..begun).rev().take(DEEPEST);
        let latest = earlier.find(|index| slices[*index].role().is_work())?;
        self.outwards(Place { track, index: latest as u32 }).find(|place| {
            let slice = &self[*place];
            slice.end >= middle && slice.interval().shared(interval) >= interval.length() / 2
        })
    }
}
