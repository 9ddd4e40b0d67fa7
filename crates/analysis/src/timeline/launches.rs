//! Joins each kernel to its launch, by the id that they share or else by an arrow between them.

use super::kept::ArrowPoint;
use super::lineage::Work;
use super::{Lineage, Place};
use crate::json::unquoted;
use crate::units::Nanos;
use debugcaps_trace::model::{Kind, Link};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// A launch or a kernel.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct End {
    id: u64,
    start: Nanos,
    is_kernel: bool,
    place: Place,
}

pub(super) fn join(lineage: &Lineage) -> Vec<Work> {
    let places = lineage.tracks(Kind::Device).flat_map(|track| lineage.places(track));
    let outermost = places.filter(|place| lineage.parent(*place).is_none());
    let mut work: Vec<_> = outermost.map(|place| Work { place, launch: None }).collect();
    for ends in [by_correlation, by_arrows] {
        if work.iter().any(|it| it.launch.is_none()) {
            pair(ends(lineage), &mut work);
        }
    }
    work
}

/// An id may be used again, so a kernel goes with the last launch before it, or else the first.
fn pair(mut ends: Vec<End>, work: &mut [Work]) {
    ends.sort_unstable();
    for ends in ends.chunk_by(|a, b| a.id == b.id) {
        let mut launch = ends.iter().find(|it| !it.is_kernel).map(|it| it.place);
        for end in ends {
            if !end.is_kernel {
                launch = Some(end.place);
            } else if let Ok(at) = work.binary_search_by_key(&end.place, |it| it.place) {
                work[at].launch = work[at].launch.or(launch);
            }
        }
    }
}

fn end(lineage: &Lineage, id: u64, place: Place) -> End {
    let is_kernel = lineage.track(place.track).kind == Kind::Device;
    End { id, start: lineage.slice(place).start, is_kernel, place }
}

fn by_correlation(lineage: &Lineage) -> Vec<End> {
    let producers = lineage.timeline.catalog.producers;
    let tracks = lineage.tracks(Kind::Host).chain(lineage.tracks(Kind::Device));
    let end = |place| {
        let mut keys = producers.correlation_keys(lineage.slice(place).role());
        let id = unquoted(keys.find_map(|key| lineage.argument(place, key))?);
        Some(end(lineage, FxBuildHasher.hash_one((lineage.group(place.track), id)), place))
    };
    tracks.flat_map(|track| lineage.places(track)).filter_map(end).collect()
}

fn by_arrows(lineage: &Lineage) -> Vec<End> {
    let end = |point: &ArrowPoint| {
        let end = end(lineage, point.arrow, slice_of(point, lineage)?);
        // Arrows also lead from a device to the host that waits for it.
        ((point.link == Link::From) != end.is_kernel).then_some(end)
    };
    lineage.timeline.kept.arrows.iter().filter_map(end).collect()
}

fn slice_of(&ArrowPoint { time, row, link, .. }: &ArrowPoint, lineage: &Lineage) -> Option<Place> {
    let track = lineage.timeline.catalog.rows[row as usize].home as u32;
    let (slices, not_work) = (&lineage.track(track).slices, &lineage.track(track).not_work);
    if link == Link::ToNext {
        let index = slices.partition_point(|it| it.start < time);
        return (index < slices.len()).then_some(Place { track, index: index as u32 });
    }
    let place = lineage.at(track, time)?;
    let is_a_waits = lineage.slice(place).start < time
        && not_work.binary_search_by_key(&time, |it| it.start).is_ok();
    (!is_a_waits).then_some(place)
}

impl<'t> Lineage<'t> {
    /// The slices of devices that are inside no other, in the order of their places.
    pub(crate) fn work(&self) -> &[Work] {
        self.work.get_or_init(|| join(self))
    }

    pub(crate) fn launch(&self, place: Place) -> Option<Place> {
        let work = self.work();
        work[work.binary_search_by_key(&place, |it| it.place).ok()?].launch
    }
}
