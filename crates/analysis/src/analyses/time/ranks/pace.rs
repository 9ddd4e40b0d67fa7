//! What is kept of each rank, to compare it with the others: a small record for each collective.

use super::super::device::{Device, Part};
use super::super::host::Host;
use super::super::loss::{LossKind, Losses};
use super::super::turns::Turns;
use super::super::waits::{Waits, union_of};
use crate::content::shortened;
use crate::conventions::collectives::{
    GROUP_KEYS, NAME_KEY, SEQUENCE_KEY, is_collective, is_send_or_receive,
};
use crate::examined::{Activity, Examined, Rank, Work};
use crate::intervals::{Interval, Union, total};
use crate::json::{integer, member, text};
use crate::producers::Standing;
use crate::sorting::Arrange;
use crate::timeline::{Place, Timeline};
use crate::units::Nanos;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::BuildHasher;

/// How many of a rank's longest activities are kept.
const ACTIVITIES_KEPT: usize = 12;
const CHORES_KEPT: usize = 6;
/// How far out from a launch the record of its collective may be.
const RECORD_DEPTH: usize = 4;

/// Its times count from the first event of its file.
pub(in super::super) struct Pace {
    /// By a hash of the group that takes part, each by end. Sends and receives are not among them.
    pub(super) collectives: BTreeMap<u64, Vec<Collective>>,
    pub(super) sends: u64,
    /// The judged time after warm-up.
    pub(super) steady: Stretch,
    /// The time at which the rank's first slice began.
    pub(super) first_event: Nanos,
    /// The Unix time of zero, where that is known, and else the file's own time.
    pub(super) anchor: Nanos,
    /// Each step with its number.
    pub(super) steps: Vec<(i64, Stretch)>,
    /// What its own time went on, the longest first.
    pub(super) activities: Vec<(Doing, Nanos)>,
    /// The longest pieces of its host's work. With no device, it has none.
    pub(super) chores: Vec<(Box<str>, ChoreTimes)>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct ChoreTimes {
    /// Or in all, if there are no steps.
    pub(super) in_a_step: Nanos,
    /// The lower and the upper quartile of its instances.
    pub(super) quick: Nanos,
    pub(super) slow: Nanos,
}

#[derive(Clone, Copy)]
pub(super) struct Collective {
    pub(super) start: Nanos,
    pub(super) end: Nanos,
    /// By its end.
    pub(super) delayed: Delayed,
    pub(super) sequence: Option<u32>,
    /// A hash.
    pub(super) name: u32,
}

/// When a rank's devices did not compute, for either of two reasons.
pub(in super::super) struct Delays<'a> {
    waiting: &'a Union,
    stalled: Union,
}

/// How long a rank had been delayed in all, by some moment.
#[derive(Clone, Copy, Default)]
pub(super) struct Delayed {
    /// By other ranks.
    pub(super) waited: Nanos,
    /// By its own host.
    stalled: Nanos,
}

impl<'a> Delays<'a> {
    pub(in super::super) fn new(devices: &[Device], waiting: &'a Union) -> Self {
        let busy = devices.iter().flat_map(|device| device.busy.parts());
        let otherwise: Union = busy.chain(waiting.parts()).copied().collect();
        let idle = devices.iter().flat_map(|device| &device.idle);
        let late = idle.filter(|idle| matches!(idle.part, Part::Host | Part::Sync));
        Self { waiting, stalled: late.flat_map(|idle| otherwise.gaps_in(idle.when)).collect() }
    }

    fn until(&self, time: Nanos) -> Delayed {
        Delayed { waited: self.waiting.until(time), stalled: self.stalled.until(time) }
    }
}

/// A stretch of one rank's time.
#[derive(Clone, Copy, Default)]
pub(super) struct Stretch {
    pub(super) when: Interval,
    /// By its start and by its end.
    pub(super) delayed: [Delayed; 2],
    /// How many collectives, sends and receives began in it.
    pub(super) records: u32,
    /// The place in the job of the file that its times count from.
    pub(super) file: u32,
}

impl Stretch {
    pub(super) fn waiting(&self) -> Nanos {
        self.delayed[1].waited - self.delayed[0].waited
    }

    /// The same, if waiting for its host is not the rank's own doing.
    pub(super) fn with_stalls_excused(self) -> Self {
        let excused = |one: Delayed| Delayed { waited: one.waited + one.stalled, stalled: 0 };
        Self { delayed: self.delayed.map(excused), ..self }
    }

    /// The rest is the rank's own doing, whether it computed, or its host was late.
    pub(super) fn own(&self) -> Nanos {
        self.when.length() - self.waiting()
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doing {
    AllKernels,
    OnTheDevice(Box<str>),
    OnTheHost(Box<str>),
}

impl Doing {
    pub(super) fn words(&self) -> String {
        match self {
            Self::AllKernels => "the kernels".into(),
            Self::OnTheDevice(name) => format!("{} on the device", shortened(name)),
            Self::OnTheHost(name) => format!("{} on the host", shortened(name)),
        }
    }
}

/// When a rank did nothing but communicate, or wait for others to.
pub(in super::super) fn waiting(
    devices: &[Device],
    waits: &Waits,
    rank: &Rank,
    timeline: &Timeline,
) -> Union {
    let on_the_host = union_of(&waits.collectives, timeline);
    let on_devices = devices.iter().flat_map(|device| device.communication.parts());
    let idle = devices.iter().flat_map(|device| &device.idle);
    let bubbles = idle.filter(|idle| idle.is_bubble).map(|idle| &idle.when);
    let communicating: Union =
        on_devices.chain(bubbles).chain(on_the_host.parts()).copied().collect();
    if communicating.parts().is_empty() {
        return communicating;
    }
    let mut working: Vec<_> =
        devices.iter().flat_map(|device| device.compute.parts()).copied().collect();
    // With no device, the operators of one thread hide the collectives of another.
    let is_on_main = |place: &&Place| Some(place.track) == waits.main_thread;
    if let Some(main) = waits.main_thread.filter(|_| rank.work.is_empty()) {
        let rules = timeline.catalog[timeline[main].known].producer.rules();
        let own: Union = waits
            .collectives
            .iter()
            .filter(is_on_main)
            .map(|place| timeline[*place].interval())
            .collect();
        let operators = timeline[main]
            .work()
            .filter(|slice| rules.standing(timeline.label(slice)) == Standing::Operator);
        let computing = operators.filter(|slice| timeline.name(slice).starts_with("aten::"));
        working.extend(computing.flat_map(|slice| own.gaps_in(slice.interval())));
    }
    let working: Union = working.into_iter().collect();
    communicating.parts().iter().flat_map(|part| working.gaps_in(*part)).collect()
}

impl Pace {
    pub(in super::super) fn new(
        rank: &Rank,
        turns: &Turns,
        steady: Interval,
        waits: &Waits,
        delays: &Delays,
        losses: Option<&Losses>,
        file: &Examined,
    ) -> Self {
        let timeline = &file.timeline;
        let mut collectives = BTreeMap::<_, Vec<_>>::new();
        let mut sends = 0;
        let mut starts = Vec::new();
        let mut is_a_send = FxHashMap::default();
        for record in records(rank, waits, file) {
            starts.push(record.when.start);
            if *is_a_send
                .entry(record.kind.clone())
                .or_insert_with(|| is_send_or_receive(&record.kind))
            {
                sends += 1;
                continue;
            }
            let group = GROUP_KEYS.into_iter().find_map(|key| member(record.args, key));
            let Interval { start, end } = timeline.relative(record.when);
            collectives.entry(FxBuildHasher.hash_one(group)).or_default().push(Collective {
                start,
                end,
                delayed: delays.until(record.when.end),
                sequence: integer(record.args, SEQUENCE_KEY)
                    .and_then(|number| number.try_into().ok()),
                name: FxBuildHasher.hash_one(record.kind.trim_end_matches(char::is_numeric)) as u32,
            });
        }
        for list in collectives.values_mut() {
            list.arrange_by_key(|collective| collective.end);
            list.shrink_to_fit();
        }
        let stretch = |when: Interval| {
            let before = |time| starts.partition_point(|start| *start < time) as u32;
            Stretch {
                when: timeline.relative(when),
                delayed: [when.start, when.end].map(|time| delays.until(time)),
                records: before(when.end).saturating_sub(before(when.start)),
                file: file.input as u32,
            }
        };
        let firsts = rank.tracks.iter().filter_map(|index| timeline[*index].work().next());
        Self {
            sends,
            steady: stretch(steady),
            first_event: timeline
                .since_start(firsts.map(|slice| slice.start).min().unwrap_or(steady.start)),
            anchor: timeline
                .catalog
                .anchor()
                .unwrap_or(0)
                .saturating_add(timeline.catalog.span().0),
            steps: rank
                .marks
                .iter()
                .zip(&turns.all)
                .map(|(mark, turn)| (mark.number, stretch(*turn)))
                .collect(),
            activities: activities(rank, steady, losses, file),
            chores: chores(&Host { rank, waits, timeline }, turns, steady),
            collectives,
        }
    }

    pub(super) fn communicates(&self) -> bool {
        self.sends > 0 || !self.collectives.is_empty()
    }
}

/// A collective, a send or a receive.
struct Record<'t> {
    when: Interval,
    /// The best name for what it is. One kernel may serve all kinds.
    kind: std::borrow::Cow<'t, str>,
    args: &'t [u8],
}

/// The finished ones of a rank's devices, or else those that its threads wait in, by start.
fn records<'t>(rank: &Rank, waits: &Waits, file: &'t Examined) -> Vec<Record<'t>> {
    let timeline = &file.timeline;
    let of_device = |work: &Work| {
        let around =
            work.launch.into_iter().flat_map(|launch| timeline.outwards(launch).take(RECORD_DEPTH));
        let mut all_args = [work.place]
            .into_iter()
            .chain(around)
            .map(|place| timeline.arguments(&timeline[place]));
        let describes = |args: &&[u8]| {
            GROUP_KEYS.iter().chain([&NAME_KEY]).any(|key| member(args, key).is_some())
        };
        let args = all_args.find(describes).unwrap_or_default();
        let op = || file.op(work).filter(|op| is_collective(op)).map(Into::into);
        let kind = member(args, NAME_KEY).map(text).or_else(op).unwrap_or(file.kernel(work).into());
        Record { when: work.when, kind, args }
    };
    let communication = rank.work.iter().filter(|work| work.activity == Activity::Communication);
    let finished = communication.filter(|work| !timeline[work.place].is_unfinished());
    let on_devices: Vec<_> = finished.map(of_device).collect();
    if !on_devices.is_empty() {
        return on_devices;
    }
    let slices = waits.collectives.iter().map(|place| &timeline[*place]);
    let of_host = slices.map(|slice| Record {
        when: slice.interval(),
        kind: timeline.name(slice).into(),
        args: timeline.arguments(slice),
    });
    of_host.collect()
}

fn chores(host: &Host, turns: &Turns, steady: Interval) -> Vec<(Box<str>, ChoreTimes)> {
    if host.rank.work.is_empty() {
        return Vec::new();
    }
    let summarise = |mut lengths: Vec<Nanos>| {
        lengths.sort_unstable();
        ChoreTimes {
            in_a_step: total(lengths.iter().copied()) / turns.all.len().max(1) as Nanos,
            quick: lengths[lengths.len() / 4],
            slow: lengths[lengths.len() - 1 - lengths.len() / 4],
        }
    };
    let all = host.chores(turns.judged.unwrap_or(steady)).into_iter();
    let mut all = Vec::from_iter(all.map(|(name, lengths)| (name.into(), summarise(lengths))));
    all.arrange_by_key(|(_, times)| Reverse(times.in_a_step));
    all.truncate(CHORES_KEPT);
    all.shrink_to_fit();
    all
}

fn activities(
    rank: &Rank,
    window: Interval,
    losses: Option<&Losses>,
    file: &Examined,
) -> Vec<(Doing, Nanos)> {
    let mut by_name = FxHashMap::<&str, Nanos>::default();
    for work in rank.work.iter().filter(|work| work.activity == Activity::Compute) {
        *by_name.entry(file.op(work).unwrap_or(file.kernel(work))).or_default() +=
            work.when.shared(window);
    }
    let mut all = vec![(Doing::AllKernels, by_name.values().sum())];
    all.extend(by_name.into_iter().map(|(name, time)| (Doing::OnTheDevice(name.into()), time)));
    for (kind, name, loss) in losses.into_iter().flat_map(Losses::iter) {
        match kind {
            LossKind::Copy => all.push((Doing::OnTheDevice(name.into()), loss.gain)),
            LossKind::Host | LossKind::Sync | LossKind::Compile => {
                all.push((Doing::OnTheHost(name.into()), loss.gain))
            }
            _ => {}
        }
    }
    all.arrange_by(|a, b| (Reverse(a.1), &a.0).cmp(&(Reverse(b.1), &b.0)));
    all.truncate(ACTIVITIES_KEPT);
    all.shrink_to_fit();
    all
}
