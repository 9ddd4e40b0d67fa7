//! Goes through a timeline in order of time, by merging its tracks.

use super::Timeline;
use super::slice::{Place, Point, Slice};
use crate::catalog::{Layout, SlotIndex, TrackIndex};
use crate::lineage::{Entry, Source, time_order};
use crate::units::Nanos;
use anyhow::Result;
use debugcaps_trace::model::{Args, Event, Kind, Reach, Role, Tie};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The next event of a track, or of a list of points. Those come after the last track.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Head {
    time: Nanos,
    among_equals: i64,
    order: u32,
    place: Place,
}

impl Source for Timeline {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn has_devices(&self) -> bool {
        self.tracks.iter().any(|track| track.kind == Kind::Device && !track.slices.is_empty())
    }

    fn replay(&self, visit: impl FnMut(&Entry) -> Result<()>) -> Result<()> {
        self.replay_some(|_, _| true, true, visit)
    }
}

impl Timeline {
    /// Replays the devices' slices, and the others that may mark steps.
    pub(crate) fn replay_work_and_steps(
        &self,
        visit: impl FnMut(&Entry) -> Result<()>,
    ) -> Result<()> {
        let is_wanted = |kind, slice: &Slice| {
            kind == Kind::Device
                || self.labels[slice.label()].may_mark_a_step
                || (self.arguments.has(slice.order) && slice.role() == Role::Range)
        };
        self.replay_some(is_wanted, false, visit)
    }

    #[inline]
    fn replay_some(
        &self,
        is_wanted: impl Fn(Kind, &Slice) -> bool,
        with_points: bool,
        mut visit: impl FnMut(&Entry) -> Result<()>,
    ) -> Result<()> {
        let head_from = |place: Place| {
            let Some(track) = self.tracks.get(place.track.0 as usize) else {
                let point = self.points_at(place).get(place.index as usize)?;
                let among_equals = time_order(point.time, point.what());
                return Some(Head { time: point.time, among_equals, order: point.order, place });
            };
            let mut later = (place.index..).zip(&track.slices[place.index as usize..]);
            let (index, slice) = later.find(|(_, slice)| is_wanted(track.kind, slice))?;
            let among_equals = time_order(slice.start, slice.what());
            let place = Place { index, ..place };
            Some(Head { time: slice.start, among_equals, order: slice.order, place })
        };
        let lists = self.tracks.len() + if with_points { self.points.len() } else { 0 };
        let firsts = (0..lists as u32).map(|n| Place { track: SlotIndex(n), index: 0 });
        let mut heads: BinaryHeap<_> = firsts.filter_map(head_from).map(Reverse).collect();
        let mut next = heads.pop().map(|head| head.0);
        while let Some(Head { place, .. }) = next {
            visit(&self.entry(place))?;
            next = head_from(Place { index: place.index + 1, ..place });
            // The same track usually goes on, and then the heap stays as it is.
            match (&mut next, heads.peek_mut()) {
                (Some(own), Some(mut rival)) if rival.0 < *own => std::mem::swap(own, &mut rival.0),
                (None, Some(rival)) => {
                    next = Some(std::collections::binary_heap::PeekMut::pop(rival).0)
                }
                _ => {}
            }
        }
        Ok(())
    }

    #[inline]
    fn points_at(&self, place: Place) -> &[Point] {
        &self.points[place.track.0 as usize - self.tracks.len()]
    }

    #[inline(always)]
    fn entry(&self, place: Place) -> Entry<'_> {
        let index = place.index as usize;
        let Some(track) = self.tracks.get(place.track.0 as usize) else {
            let point = &self.points_at(place)[index];
            let label = &self.labels[point.label as usize].label;
            let event = Event::new(&self.catalog[point.track].ids, point.time, point.what(), label);
            return self.completed(event, Role::Range, point.track, point.order, place);
        };
        let slice = &track.slices[index];
        let task = track.tasks.get(index);
        let known = task.map_or(track.known, |task| task.thread);
        let label = &self.labels[slice.label()].label;
        let mut event = Event::new(&self.catalog[known].ids, slice.start, slice.what(), label);
        event.is_async = task.is_some();
        self.completed(event, slice.role(), known, slice.order, place)
    }

    #[inline(always)]
    fn completed<'a>(
        &'a self,
        mut event: Event<'a>,
        role: Role,
        track: TrackIndex,
        order: u32,
        place: Place,
    ) -> Entry<'a> {
        let kept = self.arguments.get(order);
        event.args = Args::Json(kept.json);
        event.tie = (!kept.tie.is_empty()).then_some(Tie { id: kept.tie, reach: Reach::Unsaid });
        Entry {
            event,
            role,
            input: 0,
            track: &self.catalog[self.catalog[track].home],
            slot: self.layout.slot_of(0, track),
            order: order.into(),
            position: place.position(),
        }
    }
}
