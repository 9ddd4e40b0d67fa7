//! Decides, between the two passes, what becomes of each slice and arrow of one input.

use super::ids::Numbers;
use super::lanes::Lanes;
use super::trim::{Filter, FlowPoint};
use super::{Input, Summary};
use crate::read::Id;
use crate::timeline::{Slice, Timeline, Track};
use crate::units::Nanos;
use std::collections::BTreeMap;

/// How many earlier slices are tried as the one around an end of an arrow.
const ENCLOSING_SEARCH: usize = 1000;
const TRIMMED: u32 = u32::MAX;

pub(super) struct Plan {
    pub(super) pids: BTreeMap<Id, u32>,
    /// In the order of the timeline's tracks.
    pub(super) tracks: Vec<TrackPlan>,
    /// Sorted.
    pub(super) trimmed_arrows: Vec<u64>,
}

pub(super) struct TrackPlan {
    pub(super) pid: u32,
    /// The tid of each lane, starting with the thread's own.
    pub(super) tids: Vec<u32>,
    /// In file order.
    fates: std::vec::IntoIter<Fate>,
    /// Sorted ordinals.
    unfinished: Vec<u32>,
    /// Where an arrow would bind to a slice that has left lane 0, in order of time.
    moves: Vec<Move>,
}

/// It has the size of a [`Slice`], whose memory it takes over.
pub(super) struct Fate {
    start: Nanos,
    pub(super) end: Nanos,
    lane: u32,
    ordinal: u32,
}

struct Move {
    /// The start of the slice before.
    after: Nanos,
    start: Nanos,
    /// Its end, or the start of the next slice if that is earlier.
    until: Nanos,
    lane: u32,
}

impl Plan {
    /// Takes the slices out of the input's timeline.
    pub(super) fn new(
        input: &mut Input,
        filter: &Filter,
        pids: &mut Numbers,
        summary: &mut Summary,
    ) -> Self {
        let processes = input.timeline.processes.keys();
        let pids: BTreeMap<_, _> = processes.map(|id| (id.clone(), pids.claim(id))).collect();
        let mut tids = Numbers::avoiding(input.timeline.tracks.iter().flat_map(|t| &t.tid));
        let own_tids: Vec<_> = (input.timeline.tracks.iter())
            .map(|track| own_tid(track, pids[&track.pid], &input.timeline, &mut tids))
            .collect();
        let mut points = std::mem::take(&mut input.flow_points);
        points.sort_unstable_by_key(|point| point.track);
        let (mut tracks, mut trimmed_arrows) = (Vec::new(), Vec::new());
        for (place, tid) in own_tids.into_iter().enumerate() {
            let slices = std::mem::take(&mut input.timeline.tracks[place].slices);
            let track = &input.timeline.tracks[place];
            let mut unfinished: Vec<_> = track.unfinished.iter().map(|slice| slice.tag).collect();
            unfinished.sort_unstable();
            let keeps = |slice: &Slice| {
                filter.overlaps(input.shifted(slice.start), input.shifted(slice.end))
                    && (slice.duration() >= filter.min_duration
                        || unfinished.binary_search(&slice.tag).is_ok())
                    && filter.matches(input.timeline.name(slice.name))
            };
            let (mut fates, lanes, moves) = assign(slices, track.tid.is_some(), keeps);
            let first = points.partition_point(|point| (point.track as usize) < place);
            for point in points[first..].iter().take_while(|p| p.track as usize == place) {
                if bound_slice(point, &fates).is_none_or(|fate| fate.lane == TRIMMED) {
                    trimmed_arrows.push(point.arrow);
                }
            }
            summary.moved += moves.len() as u64;
            fates.sort_unstable_by_key(|fate| fate.ordinal);
            tracks.push(TrackPlan {
                pid: pids[&track.pid],
                tids: std::iter::once(tid).chain((0..lanes).map(|_| tids.fresh())).collect(),
                fates: fates.into_iter(),
                unfinished,
                moves,
            });
        }
        trimmed_arrows.sort_unstable();
        Self { pids, tracks, trimmed_arrows }
    }
}

fn own_tid(track: &Track, pid: u32, timeline: &Timeline, tids: &mut Numbers) -> u32 {
    // Perfetto takes thread 0 for the main thread, whose tid is the pid.
    let collides_with_main = || {
        let main = timeline.thread(&track.pid, &Id::Number(pid));
        pid != 0 && !track.slices.is_empty() && main.is_some_and(|main| !main.slices.is_empty())
    };
    match track.tid {
        None => pid,
        Some(Id::Number(0)) if collides_with_main() => tids.fresh(),
        Some(Id::Number(tid)) => tid,
        Some(Id::Text(_)) => tids.fresh(),
    }
}

/// Each slice's fate, the number of extra lanes, and the slices that went there.
fn assign(
    slices: Vec<Slice>,
    must_nest: bool,
    keeps: impl Fn(&Slice) -> bool,
) -> (Vec<Fate>, usize, Vec<Move>) {
    let (mut lanes, mut moves) = (Lanes::default(), Vec::<Move>::new());
    let mut after = Nanos::MIN;
    let fate = |slice: Slice| {
        let Slice { start, end, tag: ordinal, .. } = slice;
        let lane = match keeps(&slice) {
            false => TRIMMED,
            true if must_nest => lanes.place(start, end),
            true => 0,
        };
        if lane != TRIMMED {
            if let Some(last) = moves.last_mut() {
                last.until = last.until.min(start);
            }
            if lane > 0 {
                moves.push(Move { after, start, until: end, lane });
            }
            after = start;
        }
        Fate { start, end, lane, ordinal }
    };
    let fates = slices.into_iter().map(fate).collect();
    (fates, lanes.extra_count(), moves)
}

/// The slice that an end of an arrow belongs to. `fates` are in order of time.
fn bound_slice<'a>(point: &FlowPoint, fates: &'a [Fate]) -> Option<&'a Fate> {
    if point.binds_to_next {
        return fates.get(fates.partition_point(|fate| fate.start < point.time));
    }
    let started = &fates[..fates.partition_point(|fate| fate.start <= point.time)];
    let around = started.iter().rev().take(ENCLOSING_SEARCH).find(|fate| fate.end >= point.time);
    // One that has more children than were tried is long, and most likely the outermost.
    around.or(started.first().filter(|fate| fate.end >= point.time))
}

impl TrackPlan {
    /// The fate of the slice that the event `ordinal` begins, if it is the next one here.
    pub(super) fn next(&mut self, ordinal: u32) -> Option<Fate> {
        self.fates.next().filter(|fate| fate.ordinal == ordinal)
    }

    /// The tid that a slice goes to, unless it is trimmed.
    pub(super) fn tid(&self, fate: &Fate) -> Option<u32> {
        self.tids.get(fate.lane as usize).copied()
    }

    pub(super) fn is_unfinished(&self, fate: &Fate) -> bool {
        self.unfinished.binary_search(&fate.ordinal).is_ok()
    }

    /// The tid for an end of an arrow, which follows its slice to another lane.
    pub(super) fn tid_of_arrow(&self, time: Nanos, binds_to_next: bool) -> u32 {
        let moved = if binds_to_next {
            let next = self.moves.get(self.moves.partition_point(|moved| moved.start < time));
            next.filter(|moved| moved.after < time)
        } else {
            let started = &self.moves[..self.moves.partition_point(|moved| moved.start <= time)];
            started.last().filter(|moved| time < moved.until)
        };
        self.tids[moved.map_or(0, |moved| moved.lane as usize)]
    }
}
