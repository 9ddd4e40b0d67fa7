//! When the threads of one rank compiled, waited for their device, or waited for other ranks.

use crate::catalog::SlotIndex;
use crate::conventions::collectives::{GROUP_KEYS, is_blocking_collective};
use crate::conventions::host::{is_compiling, is_synchronization};
use crate::examined::{Activity, Examined, Rank};
use crate::intervals::Union;
use crate::producers::Standing;
use crate::sorting::Arrange;
use crate::timeline::{Place, Slice, Timeline};
use crate::units::Nanos;
use debugcaps_trace::model::{Kind, Role};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use string_interner::Symbol;

/// With no steps, so many threads that wait for one device are a server's pool.
const POOL: usize = 4;
/// A thread that runs Python shows that in its first slices.
const LOOKED_AT: usize = 50;

/// What the names of a timeline stand for, by their places.
pub(super) struct Names(Vec<Meaning>);

#[derive(Clone, Copy)]
struct Meaning {
    is_compiling: bool,
    is_synchronization: bool,
    is_collective: bool,
}

impl Names {
    pub(super) fn new(timeline: &Timeline) -> Self {
        let meaning = |(_, name)| Meaning {
            is_compiling: is_compiling(name),
            is_synchronization: is_synchronization(name),
            is_collective: is_blocking_collective(name),
        };
        Self(timeline.names.iter().map(meaning).collect())
    }
}

/// Each list is by start, and holds no slice that is inside another of its thread.
#[derive(Default)]
pub(super) struct Waits {
    pub(super) compiles: Vec<Place>,
    /// Calls that returned only when the device had done some work.
    pub(super) blocking_calls: Vec<Place>,
    /// Those that finished.
    pub(super) collectives: Vec<Place>,
    /// The thread that runs the loop.
    pub(super) main_thread: Option<SlotIndex>,
    /// The launches of copies to a device, by start.
    pub(super) uploads: Vec<Place>,
    /// For each thread that launches work, when it did, in order.
    pub(super) launches: BTreeMap<SlotIndex, Vec<Nanos>>,
}

impl Waits {
    pub(super) fn new(rank: &Rank, file: &Examined, names: &Names) -> Self {
        let timeline = &file.timeline;
        let mut waits = Self::default();
        for work in &rank.work {
            let Some(launch) = work.launch else { continue };
            let call = &timeline[launch];
            waits.launches.entry(launch.track).or_default().push(call.start);
            // A copy that is not asynchronous waits for all that is queued before it.
            if work.activity == Activity::Copy
                && call.role() == Role::Call
                && call.end >= work.when.start
            {
                waits.blocking_calls.push(launch);
            }
            if work.activity == Activity::Copy && file.kernel(work).contains("HtoD") {
                waits.uploads.push(launch);
            }
        }
        waits.launches.values_mut().for_each(|starts| starts.sort_unstable());
        waits.main_thread = waits.find_main_thread(rank, timeline);
        for thread in rank.threads(timeline) {
            waits.scan(thread, timeline, names);
        }
        for list in [
            &mut waits.compiles,
            &mut waits.blocking_calls,
            &mut waits.collectives,
            &mut waits.uploads,
        ] {
            list.arrange_by_key(|place| (timeline[*place].start, *place));
            // A marked range may hold the library's own.
            list.dedup_by(|inner, outer| {
                let nests = timeline[outer.track].kind == Kind::Host && inner.track == outer.track;
                nests && timeline[*inner].end <= timeline[*outer].end
            });
        }
        let blocked: FxHashSet<_> = waits.blocking_calls.iter().map(|call| call.track).collect();
        if rank.marks.is_empty() && blocked.len() >= POOL {
            // They wait side by side, and for requests too, so none would launch sooner without its wait.
            waits.blocking_calls.clear();
        }
        waits
    }

    fn find_main_thread(&self, rank: &Rank, timeline: &Timeline) -> Option<SlotIndex> {
        let is_a_thread = |index: &SlotIndex| timeline[*index].kind == Kind::Host;
        let of_steps = rank.marks.first().map(|mark| mark.place.track).filter(is_a_thread);
        // Python's thread hands the work to a runtime's, which launch it.
        let most_launches = || {
            let runs_python = |thread: SlotIndex| {
                let mut first = timeline[thread].work().take(LOOKED_AT);
                first.any(|slice| timeline.name(slice).contains(".py"))
            };
            let weight = |thread: &SlotIndex| {
                let launches = self.launches.get(thread).map_or(0, Vec::len);
                (runs_python(*thread), launches, timeline[*thread].slices.len())
            };
            let threads = rank.tracks.iter().copied().filter(is_a_thread);
            threads.max_by_key(weight).filter(|_| !self.launches.is_empty())
        };
        let busiest = || {
            let loop_start = rank.marks.first().map_or(Nanos::MIN, |mark| mark.when.start);
            let weight = |index: &SlotIndex| {
                let in_the_loop = timeline[*index].work().filter(|slice| slice.start >= loop_start);
                (covered(in_the_loop), std::cmp::Reverse(*index))
            };
            rank.tracks.iter().copied().filter(is_a_thread).max_by_key(weight)
        };
        of_steps.or_else(most_launches).or_else(busiest)
    }

    fn scan(&mut self, thread: SlotIndex, timeline: &Timeline, names: &Names) {
        let track = &timeline[thread];
        let rules = timeline.catalog[track.known].producer.rules();
        // Another thread may wait for the device without keeping work from it.
        let feeds_the_device = !self.launches.is_empty()
            && (self.launches.contains_key(&thread) || self.main_thread == Some(thread));
        for (index, slice) in (0..).zip(&track.slices) {
            let meaning = names.0[timeline.name_id(slice).to_usize()];
            let place = Place { track: thread, index };
            let role = slice.role();
            let has_a_group = || {
                !timeline.arguments(slice).is_empty()
                    && timeline.argument(slice, GROUP_KEYS[0]).is_some()
                    && rules.standing(timeline.label(slice)) == Standing::Plain
            };
            if !role.is_work() {
                continue;
            } else if meaning.is_compiling {
                self.compiles.push(place);
            } else if role != Role::Frame && feeds_the_device && meaning.is_synchronization {
                self.blocking_calls.push(place);
            } else if role != Role::Frame
                && (meaning.is_collective || (role == Role::Range && has_a_group()))
                && !slice.is_unfinished()
            {
                self.collectives.push(place);
            }
        }
    }
}

/// How long any of some slices lasted. They must come by start.
fn covered<'a>(slices: impl Iterator<Item = &'a Slice>) -> Nanos {
    let mut until = Nanos::MIN;
    let new_time = slices.map(|slice| {
        let from = std::mem::replace(&mut until, slice.end).max(slice.start);
        until = until.max(from);
        until - from
    });
    new_time.sum()
}

pub(super) fn union_of(places: &[Place], timeline: &Timeline) -> Union {
    places.iter().map(|place| timeline[*place].interval()).collect()
}
