//! Joins begin and end events into slices.

use super::{Name, Purpose, Slice, Timeline, Track};
use crate::read::{Event, member};
use crate::units::Nanos;
use rustc_hash::FxHashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use string_interner::{DefaultStringInterner, Symbol};

/// The `end` of a slice whose end event may yet come.
pub(super) const OPEN: Nanos = Nanos::MAX;
/// The `end` of a complete event that has no duration.
pub(super) const NO_END: Nanos = Nanos::MAX - 1;
/// How far from the innermost open slice an end looks for a begin of its name.
const NAME_SEARCH_DEPTH: usize = 64;

/// An `E` event, in 16 bytes.
pub(super) struct End {
    time: Nanos,
    ordinal: u32,
    /// The name's index, and in the lowest bit whether the event has data that export must keep.
    name_and_flag: u32,
}

impl End {
    pub(super) fn new(time: Nanos, name: Name, ordinal: u32, has_data: bool) -> Self {
        Self { time, ordinal, name_and_flag: (name.to_usize() as u32) << 1 | u32::from(has_data) }
    }
}

/// Ends a thread's `B` events in order of time, as viewers do. Returns how many ends are left over.
pub(super) fn close_begins(
    track: &mut Track,
    names: &DefaultStringInterner,
    pairs: &mut Vec<(u32, u32)>,
) -> u64 {
    let mut ends = std::mem::take(&mut track.ends);
    if ends.is_empty() {
        return 0;
    }
    let slices = &mut track.slices;
    slices.sort_unstable_by_key(|slice| (slice.start, slice.tag));
    ends.sort_unstable_by_key(|end| (end.time, end.ordinal));
    let nameless = names.get("").map(Symbol::to_usize);
    let (mut open, mut next, mut stray) = (Vec::new(), 0, 0);
    for end in ends {
        while slices.get(next).is_some_and(|s| (s.start, s.tag) < (end.time, end.ordinal)) {
            if slices[next].end == OPEN {
                open.push(next);
            }
            next += 1;
        }
        if open.is_empty() {
            stray += 1;
            continue;
        }
        let name = end.name_and_flag as usize >> 1;
        let mut candidates = open.iter().rev().take(NAME_SEARCH_DEPTH);
        let depth = match nameless {
            Some(nameless) if name == nameless => 0,
            _ => candidates.position(|&begin| slices[begin].name.to_usize() == name).unwrap_or(0),
        };
        let slice = &mut slices[open.remove(open.len() - 1 - depth)];
        slice.end = end.time;
        if end.name_and_flag & 1 == 1 {
            pairs.push((slice.tag, end.ordinal));
        }
    }
    stray
}

/// Pairs async events as they come, so that memory goes only to those that are open.
#[derive(Default)]
pub(super) struct AsyncPairing {
    /// By a hash of the id: each slice and the place of its track.
    open: FxHashMap<u64, Vec<(Slice, usize)>>,
    /// Ends that came before their begins in the file.
    early: Vec<AsyncEnd>,
}

struct AsyncEnd {
    id: u64,
    time: Nanos,
    name: Option<Name>,
    ordinal: u32,
}

impl AsyncPairing {
    pub(super) fn begin(&mut self, event: &Event, track: usize, slice: Slice) {
        self.open.entry(scoped_id(event)).or_default().push((slice, track));
    }

    pub(super) fn end(&mut self, event: &Event, time: Nanos, purpose: Purpose, to: &mut Timeline) {
        let name = Some(event.name()).filter(|name| !name.is_empty());
        let name = name.map(|name| to.names.get_or_intern(name));
        let end = AsyncEnd { id: scoped_id(event), time, name, ordinal: event.ordinal };
        if !self.close(&end, purpose, to) {
            self.early.push(end);
        }
    }

    fn close(&mut self, end: &AsyncEnd, purpose: Purpose, timeline: &mut Timeline) -> bool {
        let Some(open) = self.open.get_mut(&end.id) else { return false };
        let Some(depth) = open.iter().rev().take(NAME_SEARCH_DEPTH).position(|(slice, _)| {
            slice.start <= end.time && end.name.is_none_or(|name| name == slice.name)
        }) else {
            return false;
        };
        let (slice, track) = open.remove(open.len() - 1 - depth);
        if open.is_empty() {
            self.open.remove(&end.id);
        }
        if purpose == Purpose::Export {
            timeline.pairs.push((slice.tag, end.ordinal));
        }
        let tag = if purpose == Purpose::Export { slice.tag } else { end.id as u32 };
        timeline.tracks[track].slices.push(Slice { end: end.time, tag, ..slice });
        true
    }

    /// Hands over the slices that are still open. Returns how many ends are left over.
    pub(super) fn finish(mut self, purpose: Purpose, timeline: &mut Timeline) -> u64 {
        let mut early = std::mem::take(&mut self.early);
        early.sort_unstable_by_key(|end| (end.time, end.ordinal));
        let stray = early.iter().filter(|end| !self.close(end, purpose, timeline)).count();
        for (id, open) in self.open {
            for (slice, track) in open {
                let tag = if purpose == Purpose::Export { slice.tag } else { id as u32 };
                timeline.tracks[track].slices.push(Slice { tag, ..slice });
            }
        }
        stray as u64
    }
}

/// An id is unique within its category and, unless it is marked global, its process.
fn scoped_id(event: &Event) -> u64 {
    let process = member(event.id(), "global").is_none().then(|| event.pid());
    BuildHasherDefault::<DefaultHasher>::new().hash_one((process, event.category(), event.id()))
}
