//! Joins begin and end events into slices.

use super::{Name, Purpose, Slice, Timeline, Track};
use crate::read::Event;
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
    /// Each slice and the place of its track.
    open: FxHashMap<AsyncId, Vec<(Slice, usize)>>,
    /// Ends that came before their begins in the file, or whose begins are in another process.
    early: Vec<AsyncEnd>,
}

struct AsyncEnd {
    id: AsyncId,
    time: Nanos,
    name: Option<Name>,
    ordinal: u32,
}

impl AsyncPairing {
    pub(super) fn begin(&mut self, event: &Event, track: usize, slice: Slice) {
        self.open.entry(AsyncId::new(event)).or_default().push((slice, track));
    }

    pub(super) fn end(&mut self, event: &Event, time: Nanos, purpose: Purpose, to: &mut Timeline) {
        let name = Some(event.name()).filter(|name| !name.is_empty());
        let name = name.map(|name| to.names.get_or_intern(name));
        let end = AsyncEnd { id: AsyncId::new(event), time, name, ordinal: event.ordinal };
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
        let tag = if purpose == Purpose::Export { slice.tag } else { end.id.tag() };
        timeline.tracks[track].slices.push(Slice { end: end.time, tag, ..slice });
        true
    }

    /// Hands over the slices that are still open. Returns how many ends are left over.
    pub(super) fn finish(mut self, purpose: Purpose, timeline: &mut Timeline) -> u64 {
        let mut early = std::mem::take(&mut self.early);
        early.sort_unstable_by_key(|end| (end.time, end.ordinal));
        early.retain(|end| !self.close(end, purpose, timeline));
        if !early.is_empty() {
            self.forget_processes();
            early.iter_mut().for_each(|end| end.id.process = 0);
            early.retain(|end| !self.close(end, purpose, timeline));
        }
        for (id, open) in self.open {
            for (slice, track) in open {
                let tag = if purpose == Purpose::Export { slice.tag } else { id.tag() };
                timeline.tracks[track].slices.push(Slice { tag, ..slice });
            }
        }
        early.len() as u64
    }

    fn forget_processes(&mut self) {
        for (id, open) in std::mem::take(&mut self.open) {
            self.open.entry(AsyncId { process: 0, ..id }).or_default().extend(open);
        }
        for open in self.open.values_mut() {
            open.sort_unstable_by_key(|(slice, _)| (slice.start, slice.tag));
        }
    }
}

/// The format lets a plain id reach across processes, yet many producers count from 1 in each. So
/// an end looks in its own process first, and elsewhere only if that fails.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct AsyncId {
    /// A hash of the category and the id, and of the pid if the id is marked local.
    shared: u64,
    /// A hash of the pid, or 0 for any process.
    process: u64,
}

impl AsyncId {
    fn new(event: &Event) -> Self {
        let hasher = BuildHasherDefault::<DefaultHasher>::new();
        let process = if event.id_is("global") { 0 } else { hasher.hash_one(event.pid()) };
        let owner = event.id_is("local").then_some(process);
        Self { shared: hasher.hash_one((owner, event.category(), event.id())), process }
    }

    /// What the slices of one track nest by.
    fn tag(self) -> u32 {
        self.shared as u32
    }
}
