//! Which markers a call was made inside. They are looked up in the timeline, so it does not matter
//! who recorded them: the program's own macros, roctx, NVTX or ITT.

use crate::sorting::Arrange;
use crate::timeline::{Slice, Timeline};
use crate::units::Nanos;
use debugcaps_trace::model::{Event, Id};
use serde::Serialize;
use std::collections::BTreeMap;

/// How many of the innermost markers are kept.
const MARKERS_KEPT: usize = 8;

#[derive(Clone, Serialize)]
pub(super) struct Place {
    pub(super) pid: Id,
    tid: Id,
    pub(super) time_ns: Nanos,
    /// The outermost first.
    pub(super) markers: Vec<String>,
}

impl Place {
    pub(super) fn of(event: &Event) -> Self {
        let time_ns = event.time;
        Self {
            pid: event.track.pid.clone(),
            tid: event.track.tid.clone(),
            time_ns,
            markers: Vec::new(),
        }
    }

    /// The innermost markers, for people.
    pub(super) fn marker(&self) -> String {
        self.markers[self.markers.len().saturating_sub(3)..].join(" > ")
    }
}

/// Fills in the markers of each call's place, and makes its time count from the trace's start. It
/// takes one pass over the slices of each thread that has a call.
pub(super) fn find<'a>(timeline: &Timeline, calls: impl Iterator<Item = (&'a str, &'a mut Place)>) {
    let mut threads = BTreeMap::<_, Vec<_>>::new();
    for (call, place) in calls {
        threads.entry((place.pid.clone(), place.tid.clone())).or_default().push((call, place));
    }
    for ((pid, tid), mut calls) in threads {
        calls.arrange_by_key(|(_, place)| place.time_ns);
        let slices = timeline.thread(&pid, &tid).into_iter().flat_map(|track| track.work());
        let (mut slices, mut open) = (slices.peekable(), Vec::<&Slice>::new());
        for (call, place) in calls {
            while let Some(slice) = slices.next_if(|slice| slice.start <= place.time_ns) {
                while open.pop_if(|last| last.end < slice.start).is_some() {}
                open.push(slice);
            }
            while open.pop_if(|last| last.end < place.time_ns).is_some() {}
            let inside = open.iter().rev().filter(|slice| slice.end >= place.time_ns);
            let names = inside.map(|slice| timeline.name(slice));
            let markers = names.skip_while(|name| *name == call).take(MARKERS_KEPT);
            place.markers = markers.map(String::from).collect();
            place.markers.reverse();
            place.time_ns -= timeline.catalog.span().0;
        }
    }
}
