//! The times of one file's slices, by name and by op, inside the steady steps and in all.

use super::times::{Durations, Times};
use crate::analyses::time::Outline;
use crate::conventions::collectives::is_blocking_collective;
use crate::conventions::counters::{without_addresses, without_counters};
use crate::conventions::host::is_synchronization;
use crate::examined::{Activity, Examined, Rank};
use crate::intervals::{Interval, total};
use crate::timeline::{Name, Slice};
use crate::units::Nanos;
use debugcaps_trace::model::{Kind, Role};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// What is compared.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub(super) track: Kind,
    /// Whether it stands for all the device's work of an op.
    pub(super) is_op: bool,
    pub(super) name: String,
}

/// The slices of one key.
#[derive(Clone, Default)]
pub(super) struct Named {
    pub(super) all: Times,
    pub(super) steady: Times,
    /// Of the self time in the steady steps, or with no steps in all, what went on waiting for other ranks.
    pub(super) waited: Nanos,
    /// The rest of that time, by the rank's number. A rank may have several entries.
    pub(super) own_times: Vec<(u64, Nanos)>,
    pub(super) traits: Traits,
}

#[derive(Clone, Default)]
pub(super) struct Traits {
    /// Whether it is part of the loop, and not only of its start or of what is around it.
    pub(super) recurs: bool,
    /// Whether it lasts for several steps, and so grows with the trace.
    pub(super) holds_the_loop: bool,
    /// Whether its time is that of other work: a synchronisation's, or a collective's.
    pub(super) waits: bool,
    pub(super) is_kernel: bool,
    /// Whether it is the mark of a step, whose self time counts as unmarked code.
    pub(super) is_the_step: bool,
    /// The op that first launched it.
    pub(super) op: Option<String>,
    /// Sorts it among the names of its run, by its first slice.
    pub(super) first: Option<Interval>,
}

impl Traits {
    pub(super) fn add(&mut self, other: &Self) {
        self.recurs |= other.recurs;
        self.holds_the_loop |= other.holds_the_loop;
        self.waits |= other.waits;
        self.is_kernel |= other.is_kernel;
        self.is_the_step |= other.is_the_step;
        self.op = self.op.take().or_else(|| other.op.clone());
        self.first = self.first.into_iter().chain(other.first).min();
    }
}

impl Named {
    pub(super) fn sum(parts: &[Self]) -> Self {
        let mut traits = Traits::default();
        parts.iter().for_each(|part| traits.add(&part.traits));
        Self {
            all: Times::sum(parts.iter().map(|part| part.all)),
            steady: Times::sum(parts.iter().map(|part| part.steady)),
            waited: total(parts.iter().map(|part| part.waited)),
            own_times: parts.iter().flat_map(|part| &part.own_times).copied().collect(),
            traits,
        }
    }
}

/// When a rank's steady steps were under way, on its threads or on its devices.
#[derive(Clone, Copy)]
struct Window {
    steady: Interval,
    /// What starts from then on is no work of a first step alone.
    recurring_from: Nanos,
    /// The second step.
    second: Option<Interval>,
}

impl Window {
    fn new(rank: &Rank, outline: &Outline, kind: Kind) -> Option<Self> {
        let Outline { steps, steady, .. } = outline;
        let end_of_all = steps.iter().map(|step| step.end).max()?;
        // A host may be several steps ahead of its device.
        let start_of = |place: usize| match (kind, rank.marks.get(place)) {
            (Kind::Device, _) | (_, None) => steps.get(place).map_or(end_of_all, |step| step.start),
            (_, Some(mark)) => mark.when.start,
        };
        Some(Self {
            steady: Interval::new(start_of(steady.start), start_of(steady.end)),
            recurring_from: start_of(usize::from(steady.end > 1)),
            second: rank.marks.get(1).map(|mark| mark.when),
        })
    }

    fn holds(self, slice: &Slice) -> bool {
        (self.steady.start..self.steady.end).contains(&slice.start)
    }
}

#[derive(Default)]
struct Gathered {
    steady: Durations,
    others: Durations,
    waited: Nanos,
    own_times: Vec<(u64, Nanos)>,
    traits: Traits,
}

impl Gathered {
    #[inline]
    fn push(&mut self, slice: &Slice, self_time: Nanos, window: Option<Window>) {
        let traits = &mut self.traits;
        traits.first = Some(traits.first.unwrap_or(slice.interval()).min(slice.interval()));
        traits.is_kernel |= slice.role() == Role::Kernel;
        let Some(window @ Window { recurring_from, second, .. }) = window else {
            return self.others.push(slice.duration(), self_time);
        };
        let is_steady = window.holds(slice);
        let is_around = |step: Interval| slice.start < step.start && slice.end >= step.end;
        traits.recurs |= is_steady && slice.start >= recurring_from;
        traits.holds_the_loop |= second.is_some_and(is_around);
        if is_steady { &mut self.steady } else { &mut self.others }
            .push(slice.duration(), self_time);
    }

    /// `waited` is the part of the slice's self time that went on waiting for other ranks.
    #[inline]
    fn charge(&mut self, rank: &Rank, self_time: Nanos, waited: Nanos) {
        self.waited = self.waited.saturating_add(waited);
        let Some(number) = rank.member.rank else { return };
        let own = (self_time - waited).max(0);
        match self.own_times.last_mut() {
            Some((last, time)) if *last == number => *time = time.saturating_add(own),
            _ => self.own_times.push((number, own)),
        }
    }

    fn append(&mut self, other: &Self) {
        self.waited = self.waited.saturating_add(other.waited);
        self.own_times.extend(&other.own_times);
        self.steady.append(&other.steady);
        self.others.append(&other.others);
        self.traits.add(&other.traits);
    }

    fn finish(mut self) -> Named {
        let steady = self.steady.times();
        let all = if self.others.len() == 0 {
            steady
        } else {
            self.others.append(&self.steady);
            self.others.times()
        };
        Named { all, steady, waited: self.waited, own_times: self.own_times, traits: self.traits }
    }
}

/// `outlines` has one for each of the file's ranks.
pub(super) fn of_file(file: &Examined, outlines: &[Option<Outline>]) -> BTreeMap<Key, Named> {
    let timeline = &file.timeline;
    let mut by_name = FxHashMap::<(Kind, Name), Gathered>::default();
    let mut by_op = FxHashMap::<&str, Gathered>::default();
    let own_window =
        |place: usize, kind| Window::new(&file.ranks[place], outlines[place].as_ref()?, kind);
    // A process that marks no steps, such as a loader's worker, works for one that does.
    let leading = (0..outlines.len()).find_map(|place| own_window(place, Kind::Host));
    for (place, rank) in file.ranks.iter().enumerate() {
        let [on_host, on_devices] =
            [Kind::Host, Kind::Device].map(|kind| own_window(place, kind).or(leading));
        for &index in &rank.tracks {
            let track = &timeline[index];
            let window = if track.kind == Kind::Device { on_devices } else { on_host };
            let self_waits = outlines[place].iter().flat_map(|one| one.self_waits(index, timeline));
            let times = track.self_times().into_iter().zip(self_waits.chain(std::iter::repeat(0)));
            for (slice, (self_time, waited)) in track.slices.iter().zip(times) {
                if slice.role().is_work() {
                    let gathered =
                        by_name.entry((track.kind, timeline.name_id(slice))).or_default();
                    gathered.push(slice, self_time, window);
                    if window.is_none_or(|window| window.holds(slice)) {
                        gathered.charge(rank, self_time, waited);
                    }
                }
            }
        }
        for work in &rank.work {
            let slice = &timeline[work.place];
            let waits = work.activity == Activity::Communication;
            let kernel =
                &mut by_name.entry((Kind::Device, timeline.name_id(slice))).or_default().traits;
            kernel.waits |= waits;
            if let Some(op) = file.op(work) {
                kernel.op.get_or_insert_with(|| without_counters(op).into());
                let of_op = by_op.entry(op).or_default();
                of_op.push(slice, slice.duration(), on_devices);
                if on_devices.is_none_or(|window| window.holds(slice)) {
                    of_op.charge(rank, slice.duration(), 0);
                }
                of_op.traits.waits |= waits;
            }
        }
    }

    let marks = file.ranks.iter().flat_map(|rank| &rank.marks);
    let marks: FxHashSet<_> = marks.map(|mark| timeline.name_id(&timeline[mark.place])).collect();
    let has_devices = file.ranks.iter().any(|rank| !rank.work.is_empty());
    let has_unmarked = outlines.iter().flatten().any(|outline| outline.unmarked.is_some());
    let mut all = BTreeMap::<Key, Gathered>::new();
    let mut add = |key: Key, gathered: Gathered| match all.get_mut(&key) {
        Some(known) => known.append(&gathered),
        None => _ = all.insert(key, gathered),
    };
    for ((track, name), mut gathered) in by_name {
        let text = timeline.text(name);
        let is_once = gathered.steady.len() + gathered.others.len() == 1;
        // `request 103` is a serial number. A name that comes back, or a kernel's, is not.
        let is_a_mark = marks.contains(&name);
        let is_numbered = is_a_mark || (is_once && track != Kind::Device);
        let name = if is_numbered { without_counters(text) } else { without_addresses(text) };
        gathered.traits.is_the_step = is_a_mark && has_unmarked;
        // A step's own time is mostly an unmarked wait for its device.
        let holds_a_wait = has_devices && is_a_mark;
        gathered.traits.waits |= track != Kind::Device
            && (holds_a_wait || is_synchronization(text) || is_blocking_collective(text));
        add(Key { track, is_op: false, name: name.into() }, gathered);
    }
    for (op, gathered) in by_op {
        add(Key { track: Kind::Device, is_op: true, name: without_counters(op).into() }, gathered);
    }
    all.into_iter().map(|(key, gathered)| (key, gathered.finish())).collect()
}
