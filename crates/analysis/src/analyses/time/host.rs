//! Names what a host was doing while its devices waited for it.
//!
//! A person would name the outermost range that launches nothing: `load_batch`, and neither the `usleep`
//! inside it nor the step around it. What is left lies between launches, in many small pieces.

use super::device::{Device, Part};
use super::idle::Idle;
use super::loss::{BETWEEN_LAUNCHES, Loss, LossKind, Losses, Nature, UNMARKED};
use super::syncs;
use super::waits::{Waits, union_of};
use crate::catalog::SlotIndex;
use crate::conventions::collectives::is_blocking_collective;
use crate::conventions::counters::without_counters;
use crate::conventions::host::is_wrapper;
use crate::examined::Rank;
use crate::intervals::{Interval, Union, median, total};
use crate::timeline::{Place, Timeline};
use crate::units::Nanos;
use debugcaps_trace::model::Role;
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::collections::BTreeMap;

/// A shorter slice is part of the work of launching, whatever it is called.
const SHORTEST_NAMED: Nanos = 50_000;
/// A host that launches nothing for this long is about other work, though no slice says what.
const LONG_STRETCH: Nanos = 300_000;
/// A name needs one part in this many of all the lateness, or it counts as time between launches.
const WORTH_NAMING: Nanos = 20;
/// One part in this many of the whole time is enough too.
const NOTICEABLE: Nanos = 100;
/// A name that has no long piece needs one part in this many of the lateness.
const WORTH_NAMING_IN_BITS: Nanos = 5;
/// A slice that takes this many times as long as is usual for its name is an exception.
const RARE: Nanos = 10;

/// Intervals that may overlap, since several devices may wait at once.
#[derive(Default)]
struct Coverage {
    /// Each sorted, with the sum of those up to it.
    starts: Vec<(Nanos, i128)>,
    ends: Vec<(Nanos, i128)>,
}

impl Coverage {
    fn new(intervals: &[Interval]) -> Self {
        let summed = |edge: fn(&Interval) -> Nanos| {
            let mut times: Vec<_> = intervals.iter().map(|one| (edge(one), 0)).collect();
            times.sort_unstable();
            let mut sum = 0;
            for (time, up_to) in &mut times {
                sum += i128::from(*time);
                *up_to = sum;
            }
            times
        };
        Self { starts: summed(|one| one.start), ends: summed(|one| one.end) }
    }

    /// The sum of what each has in common with a window.
    fn within(&self, window: Interval) -> Nanos {
        let since = |edges: &[(Nanos, i128)], time: Nanos| {
            let earlier = &edges[..edges.partition_point(|(edge, _)| *edge < time)];
            i128::from(time) * earlier.len() as i128 - earlier.last().map_or(0, |(_, sum)| *sum)
        };
        let until = |time| since(&self.starts, time) - since(&self.ends, time);
        (until(window.end) - until(window.start)).clamp(0, Nanos::MAX.into()) as Nanos
    }
}

/// When the devices waited for one thread.
#[derive(Default)]
struct Lateness {
    /// Whether or not an earlier synchronisation is behind it.
    all: Vec<Interval>,
    after_sync: Vec<Interval>,
}

/// The lateness under one name.
#[derive(Default)]
struct Named {
    loss: Loss,
    after_sync: Nanos,
    pieces: Vec<Interval>,
    /// That of its worst piece.
    slice: Option<Place>,
}

impl Named {
    /// Long pieces are named sooner than many short ones, which are the usual work between launches.
    fn stands_out(&self, all_lateness: Nanos, all_time: Nanos) -> bool {
        let Loss { gain, worst_gain, .. } = self.loss;
        match worst_gain >= LONG_STRETCH {
            true => gain > (all_lateness / WORTH_NAMING).min(all_time / NOTICEABLE),
            false => gain > all_lateness / WORTH_NAMING_IN_BITS,
        }
    }
}

pub(super) struct Host<'a> {
    pub(super) rank: &'a Rank,
    pub(super) waits: &'a Waits,
    pub(super) timeline: &'a Timeline,
}

impl<'a> Host<'a> {
    /// Each gain is a sum over the devices.
    pub(super) fn add_losses(&self, devices: &[&Device], window: Interval, losses: &mut Losses) {
        let compiling = union_of(&self.waits.compiles, self.timeline);
        let mut threads = BTreeMap::<SlotIndex, Lateness>::new();
        let mut compiling_late = Vec::new();
        let mut blocked = FxHashMap::<Place, Loss>::default();
        let mut rest = Loss::default();
        for device in devices {
            let is_late =
                |idle: &Idle| matches!(idle.part, Part::Host | Part::Sync) && !idle.is_bubble;
            for idle in device.idle_in(window).filter(is_late) {
                let launch = idle.next.and_then(|next| device.work[next].launch);
                let Some(thread) = self.thread_to_blame(idle.when, launch) else { continue };
                let lateness = threads.entry(thread).or_default();
                compiling_late.extend(compiling.parts_in(idle.when));
                for late in compiling.gaps_in(idle.when) {
                    lateness.all.push(late);
                    match idle.blocker {
                        Some(call) => {
                            lateness.after_sync.push(late);
                            blocked.entry(call).or_default().add(Loss::once(late.length(), late));
                        }
                        None => rest.add(Loss::once(late.length(), late)),
                    }
                }
            }
        }
        self.add_compiles(&Coverage::new(&compiling_late), window, losses);

        let mut by_name = BTreeMap::<Cow<str>, Named>::new();
        for (thread, lateness) in &threads {
            self.name_lateness(*thread, lateness, &mut by_name);
        }
        let after_sync = total(blocked.values().map(|loss| loss.gain));
        let lateness = rest.gain.saturating_add(after_sync);
        by_name.retain(|_, named| {
            named.stands_out(lateness, window.length() * devices.len() as Nanos)
        });
        let named: Union = by_name.values().flat_map(|named| &named.pieces).copied().collect();
        let mut syncs = syncs::by_caller(blocked, window, self.rank, self.waits, self.timeline);
        // If the lateness after a synchronisation is nearly all one piece of work, either cure gains the
        // same time, and it is listed once.
        let marked = by_name.iter().filter(|(name, _)| *name != UNMARKED);
        let is_one_piece = marked.clone().any(|(_, named)| named.after_sync / 2 > after_sync / 3);
        let blocker =
            syncs.iter().max_by_key(|(_, loss)| loss.gain).map(|(name, _)| name.to_string());
        if is_one_piece {
            syncs.clear();
        }
        for (name, Named { mut loss, after_sync, slice, .. }) in by_name {
            if loss.nature == Nature::Plain && slice.is_some_and(|slice| self.is_rare(slice)) {
                loss.nature = Nature::Rare;
            }
            rest.gain -= loss.gain - after_sync;
            if name == UNMARKED && !is_one_piece {
                loss.gain -= after_sync;
            } else if after_sync > loss.gain / 2 {
                loss.blocker = blocker.clone();
            }
            // A collective of the host's, such as MPI's, may be a wait for another rank.
            let communicates = is_blocking_collective(&name);
            let kind = if communicates { LossKind::Communication } else { LossKind::Host };
            losses.add(kind, &name, loss);
        }
        let gaps = threads.values().flat_map(|lateness| &lateness.all);
        if let Some(worst) = gaps.flat_map(|gap| named.gaps_in(*gap)).max_by_key(|gap| gap.length())
        {
            losses.add(
                LossKind::Host,
                BETWEEN_LAUNCHES,
                Loss { worst, worst_gain: worst.length(), ..rest },
            );
        }
        syncs.into_iter().for_each(|(name, loss)| losses.add(LossKind::Sync, name, loss));
    }

    /// The thread that launched the next work, unless it was itself waiting to be given any.
    fn thread_to_blame(&self, late: Interval, launch: Option<Place>) -> Option<SlotIndex> {
        let timeline = self.timeline;
        let main = self.waits.main_thread;
        let Some(launch) = launch else { return main };
        let middle = late.start.midpoint(late.end);
        let inside = |thread| self.around_in_a_step(thread, Interval::new(middle, middle + 1));
        let waits_for_the_launch = |slice: Place| timeline[slice].end > timeline[launch].start;
        let is_the_launchers = Some(launch.track) == main
            || late.length() < SHORTEST_NAMED
            || inside(launch.track).is_some()
            || main.and_then(inside).is_some_and(waits_for_the_launch);
        if is_the_launchers { Some(launch.track) } else { main }
    }

    fn around_in_a_step(&self, thread: SlotIndex, when: Interval) -> Option<Place> {
        let timeline = self.timeline;
        let around = timeline.around(thread, when);
        around.filter(|place| !self.rank.has_a_step_in(timeline[*place].interval()))
    }

    /// Whether most slices of its name and thread are far quicker.
    fn is_rare(&self, place: Place) -> bool {
        let timeline = self.timeline;
        let slow = &timeline[place];
        let alike = timeline[place.track]
            .work()
            .filter(|other| timeline.name_id(other) == timeline.name_id(slow));
        median(alike.map(|slice| slice.duration()))
            .is_some_and(|usual| usual < slow.duration() / RARE)
    }

    fn add_compiles(&self, late: &Coverage, window: Interval, losses: &mut Losses) {
        for compile in self.waits.compiles.iter().map(|place| &self.timeline[*place]) {
            if compile.interval().shared(window) > 0 {
                let loss = Loss::once(late.within(compile.interval()), compile.interval());
                losses.add(LossKind::Compile, self.timeline.name(compile), loss);
            }
        }
    }

    fn name_lateness(
        &self,
        thread: SlotIndex,
        lateness: &Lateness,
        by_name: &mut BTreeMap<Cow<'a, str>, Named>,
    ) {
        let Some(span) = lateness.all.iter().copied().reduce(Interval::hull) else { return };
        let all = Coverage::new(&lateness.all);
        let after_sync = Coverage::new(&lateness.after_sync);
        for (when, slice) in self.long_pieces(thread, span) {
            let late = all.within(when);
            if late == 0 {
                continue;
            }
            let holder = slice.or_else(|| self.around_in_a_step(thread, when));
            let main = self.waits.main_thread.filter(|main| *main != thread && holder.is_none());
            let delegator = main.and_then(|main| self.around_in_a_step(main, when));
            let name = match (slice, holder.or(delegator)) {
                (Some(slice), _) => self.telling_name(slice),
                (None, Some(holder)) => self.timeline.name(&self.timeline[holder]).into(),
                (None, None) => UNMARKED.into(),
            };
            let nature = if delegator.is_some() { Nature::Delegated } else { Nature::Plain };
            let named = by_name.entry(name).or_default();
            if late > named.loss.worst_gain {
                named.slice = holder;
            }
            named.loss.add(Loss { nature, ..Loss::once(late, when) });
            named.after_sync += after_sync.within(when);
            named.pieces.push(when);
        }
    }

    /// How long each slice of the loop's own work lasted, whether or not a device waited for it. A
    /// stretch between slices is left out, since it may hold a wait that was not recorded.
    pub(super) fn chores(&self, span: Interval) -> BTreeMap<Cow<'a, str>, Vec<Nanos>> {
        let mut chores = BTreeMap::<_, Vec<_>>::new();
        let Some(thread) = self.waits.main_thread else { return chores };
        for (when, slice) in self.long_pieces(thread, span) {
            if let Some(slice) = slice.filter(|_| when.shared(span) > 0) {
                chores.entry(self.telling_name(slice)).or_default().push(when.length());
            }
        }
        chores
    }

    /// A thread's outermost slices that launch nothing, and the long stretches of `span` between them.
    fn long_pieces(&self, thread: SlotIndex, span: Interval) -> Vec<(Interval, Option<Place>)> {
        let timeline = self.timeline;
        let own_blocking = self.waits.blocking_calls.iter().filter(|call| call.track == thread);
        let blocking: Union = own_blocking.clone().map(|call| timeline[*call].interval()).collect();
        let mut calls = self.waits.launches.get(&thread).cloned().unwrap_or_default();
        calls.extend(own_blocking.map(|call| timeline[*call].start));
        calls.sort_unstable();
        let mut calls = calls.into_iter().peekable();

        let stretches = |from: Nanos, to: Nanos| {
            // A blocking call that outlasts the device's work is slow by itself, and is a piece apart.
            let between = Interval::new(from.max(span.start), to);
            let pieces = blocking.gaps_in(between).chain(blocking.parts_in(between));
            pieces.filter(|piece| piece.length() >= LONG_STRETCH).map(|piece| (piece, None))
        };
        let mut pieces = Vec::new();
        let mut done_until = Nanos::MIN;
        for (index, slice) in (0..).zip(&timeline[thread].slices) {
            if slice.start < done_until || !slice.role().is_work() {
                continue;
            }
            if slice.start.saturating_sub(done_until) >= LONG_STRETCH {
                pieces.extend(stretches(done_until, slice.start));
            }
            done_until = slice.start;
            while calls.next_if(|call| *call < slice.start).is_some() {}
            let launches = calls.peek().is_some_and(|call| *call < slice.end.max(slice.start + 1));
            let is_long = slice.duration() >= SHORTEST_NAMED;
            if launches || (is_long && self.rank.has_a_step_in(slice.interval())) {
                continue;
            }
            done_until = slice.end;
            pieces.extend(
                is_long.then_some((slice.interval(), Some(Place { track: thread, index }))),
            );
        }
        pieces.extend(stretches(done_until, span.end));
        pieces
    }

    /// A slice's name. A Python frame gives way to a range that takes most of its time, and a mere
    /// wrapper to the frame that does.
    fn telling_name(&self, place: Place) -> Cow<'a, str> {
        let timeline = self.timeline;
        let slice = &timeline[place];
        if slice.role() != Role::Frame {
            return without_counters(timeline.name(slice));
        }
        let track = &timeline[place.track];
        let inside = track.slices[track.starting_in(slice.interval())].iter();
        let takes_most = inside.filter(|inner| inner.duration() >= slice.duration() / 4 * 3);
        let mut chain = takes_most.filter(|inner| inner.duration() <= slice.duration());
        let range = chain
            .clone()
            .find(|inner| inner.role() == Role::Range && !timeline.name(inner).contains("::"));
        let frame = || chain.find(|inner| !is_wrapper(timeline.name(inner)));
        timeline.name(range.or_else(frame).unwrap_or(slice)).into()
    }
}
