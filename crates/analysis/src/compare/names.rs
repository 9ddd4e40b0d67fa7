//! The times of one file's slices, by name and by op, inside the steady steps and in all.

use super::times::{Durations, Times};
use crate::analyses::time::Outline;
use crate::conventions::collectives::is_blocking_collective;
use crate::conventions::counters::{without_addresses, without_counters};
use crate::conventions::host::is_synchronization;
use crate::examined::{Activity, Examined, Rank};
use crate::intervals::Interval;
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
}

#[derive(Default)]
struct Gathered {
    steady: Durations,
    others: Durations,
    traits: Traits,
}

impl Gathered {
    #[inline]
    fn push(&mut self, slice: &Slice, self_time: Nanos, window: Option<Window>) {
        let traits = &mut self.traits;
        traits.first = Some(traits.first.unwrap_or(slice.interval()).min(slice.interval()));
        traits.is_kernel |= slice.role() == Role::Kernel;
        let Some(Window { steady, recurring_from, second }) = window else {
            return self.others.push(slice.duration(), self_time);
        };
        let is_steady = (steady.start..steady.end).contains(&slice.start);
        let is_around = |step: Interval| slice.start < step.start && slice.end >= step.end;
        traits.recurs |= is_steady && slice.start >= recurring_from;
        traits.holds_the_loop |= second.is_some_and(is_around);
        if is_steady { &mut self.steady } else { &mut self.others }
            .push(slice.duration(), self_time);
    }

    fn append(&mut self, other: &Self) {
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
        Named { all, steady, traits: self.traits }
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
        for track in rank.tracks.iter().map(|index| &timeline[*index]) {
            let window = if track.kind == Kind::Device { on_devices } else { on_host };
            for (slice, self_time) in track.slices.iter().zip(track.self_times()) {
                if slice.role().is_work() {
                    let gathered = by_name.entry((track.kind, timeline.name_id(slice)));
                    gathered.or_default().push(slice, self_time, window);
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
                of_op.traits.waits |= waits;
            }
        }
    }

    let marks = file.ranks.iter().flat_map(|rank| &rank.marks);
    let marks: FxHashSet<_> = marks.map(|mark| timeline.name_id(&timeline[mark.place])).collect();
    let has_devices = file.ranks.iter().any(|rank| !rank.work.is_empty());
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
