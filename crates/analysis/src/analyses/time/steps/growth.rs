//! What took longer in a slow step than in the typical ones around it, by self time.

use super::super::turns::{Turns, step_index};
use super::judge::{Judgement, Verdict};
use crate::content::shortened;
use crate::conventions::collectives::is_blocking_collective;
use crate::conventions::counters::without_counters;
use crate::conventions::host::is_synchronization;
use crate::examined::{Activity, Examined, Member, Rank};
use crate::intervals::{Interval, median};
use crate::sorting::Arrange;
use crate::timeline::{Name, Timeline};
use crate::units::{Nanos, duration};
use debugcaps_trace::model::{Kind, Role};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::borrow::Cow;
use std::cmp::Reverse;

/// How many of the slowest steps are explained, and by how many typical ones.
const EXPLAINED: usize = 20;
const COMPARED: usize = 15;
const KEPT: usize = 5;
const OWN_TIME: &str = "time outside any slice";

#[derive(Clone, Serialize)]
pub(super) struct Growth {
    pub(super) name: String,
    track: Kind,
    #[serde(flatten)]
    pub(super) member: Member,
    typical_ns: Nanos,
    self_ns: Nanos,
    /// What waits for a device or a rank grows when that is slow, and so is seldom the cause.
    #[serde(skip)]
    only_waits: bool,
}

impl Growth {
    fn amount(&self) -> Nanos {
        self.self_ns - self.typical_ns
    }

    pub(super) fn has_a_name(&self) -> bool {
        self.name != OWN_TIME
    }

    pub(super) fn words(&self, is_job: bool) -> String {
        let place = if self.track == Kind::Device { " on the device" } else { "" };
        let member = if is_job { format!(" of {}", self.member) } else { String::new() };
        format!("{}{place}{member} grew by {}", shortened(&self.name), duration(self.amount()))
    }
}

pub(super) fn keep_most_telling(all: &mut Vec<Growth>) {
    // A host that waits in a copy grows as much as the kernel that it waits for, or a little more.
    let weight = |growth: &Growth| match growth.track {
        _ if growth.only_waits => growth.amount() / 2,
        Kind::Device => growth.amount().saturating_add(growth.amount() / 8),
        _ => growth.amount(),
    };
    all.arrange_by_key(|one| (Reverse(weight(one)), one.member.clone(), one.name.clone()));
    all.truncate(KEPT);
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key<'t> {
    track: Kind,
    name: Cow<'t, str>,
    only_waits: bool,
}

type Times<'t> = FxHashMap<Key<'t>, Nanos>;

/// What grew in each of the slowest steps, by its place among the turns.
pub(super) fn explain(
    rank: &Rank,
    turns: &Turns,
    judged: &Judgement,
    file: &Examined,
) -> Vec<(usize, Vec<Growth>)> {
    let length = |place: usize| turns.all[place].length();
    let is_usual = |place: &usize| {
        judged.verdicts[*place] == Verdict::Typical
            && judged.kinds.is_none_or(|kinds| length(*place) < kinds.border)
    };
    let (usual, mut slow): (Vec<_>, Vec<_>) = (0..turns.all.len()).partition(is_usual);
    slow.arrange_by_key(|place| Reverse(length(*place)));
    slow.truncate(EXPLAINED);
    if slow.is_empty() || usual.is_empty() {
        return Vec::new();
    }
    let compared = usual.iter().step_by(usual.len().div_ceil(COMPARED));
    let chosen: Vec<_> = slow.iter().chain(compared).copied().collect();
    let mut times: Vec<_> =
        chosen.iter().map(|step| on_the_host(*step, rank, turns, &file.timeline)).collect();
    add_devices(&chosen, &mut times, rank, file);
    let (of_slow, of_usual) = times.split_at(slow.len());
    let typical = median(usual.iter().map(|place| length(*place))).unwrap_or(0);
    let explained = |(&place, times): (&usize, &Times)| {
        let growth = |(key, &self_ns): (&Key, &Nanos)| {
            Some(Growth {
                name: key.name.to_string(),
                track: key.track,
                member: rank.member.clone(),
                typical_ns: median(
                    of_usual.iter().map(|usual| usual.get(key).copied().unwrap_or(0)),
                )?,
                self_ns,
                only_waits: key.only_waits,
            })
        };
        let worth_naming = (length(place) - typical) / 10;
        let mut grew =
            times.iter().filter_map(growth).filter(|one| one.amount() > worth_naming).collect();
        keep_most_telling(&mut grew);
        (place, grew)
    };
    slow.iter().zip(of_slow).map(explained).collect()
}

/// The self time of each name in one step. That of a call or a frame counts for the range around it,
/// since a person knows `load_batch`, and not the `usleep` inside.
fn on_the_host<'t>(step: usize, rank: &Rank, turns: &Turns, timeline: &'t Timeline) -> Times<'t> {
    let mark = rank.marks[step].place;
    let next = rank.marks.get(step + 1).filter(|_| turns.are_end_to_end);
    let marked = timeline[mark].interval();
    let when = Interval::new(marked.start, next.map_or(marked.end, |next| next.when.start));
    let mark_name = timeline.name_id(&timeline[mark]);
    let mut sums = FxHashMap::<Name, Nanos>::default();
    // Where steps overlap, other threads are about other steps.
    let threads =
        rank.threads(timeline).filter(|thread| turns.are_end_to_end || *thread == mark.track);
    let mut unmarked = when.length();
    for thread in threads.filter(|thread| timeline[*thread].kind == Kind::Host) {
        let track = &timeline[thread];
        // Each open slice has the name that its time counts for, and whether that is a range's.
        let open = |_: &mut _, index: usize, outer: Option<&Option<(Name, bool)>>| {
            let slice = &track.slices[index];
            let is_range = slice.role() == Role::Range && timeline.name_id(slice) != mark_name;
            let outer = outer.copied().flatten().filter(|(_, is_range)| *is_range);
            let counts_for_itself = is_range || is_synchronization(timeline.name(slice));
            let counted =
                outer.filter(|_| !counts_for_itself).unwrap_or((timeline.name_id(slice), is_range));
            (slice.end <= when.end.max(marked.end) && counted.0 != mark_name).then_some(counted)
        };
        let close = |(sums, all): &mut (&mut FxHashMap<_, Nanos>, Nanos),
                     counted: Option<(Name, bool)>,
                     own: Nanos| {
            if let Some((name, _)) = counted {
                *sums.entry(name).or_default() += own;
                *all += own;
            }
        };
        let mut state = (&mut sums, 0);
        track.walk(track.starting_in(when), &mut state, open, close);
        if thread == mark.track {
            unmarked -= state.1;
        }
    }
    let mut times = Times::default();
    let named = sums.into_iter().map(|(name, time)| (without_counters(timeline.text(name)), time));
    for (name, time) in named.chain([(OWN_TIME.into(), unmarked)]) {
        let only_waits = is_synchronization(&name) || is_blocking_collective(&name);
        *times.entry(Key { track: Kind::Host, name, only_waits }).or_default() += time;
    }
    times
}

fn add_devices<'t>(steps: &[usize], times: &mut [Times<'t>], rank: &Rank, file: &'t Examined) {
    for work in &rank.work {
        let step = step_index(rank, work.step_began);
        if let Some(place) = steps.iter().position(|chosen| Some(*chosen) == step) {
            let only_waits = work.activity == Activity::Communication;
            let key = Key { track: Kind::Device, name: file.kernel(work).into(), only_waits };
            *times[place].entry(key).or_default() += work.when.length();
        }
    }
}
