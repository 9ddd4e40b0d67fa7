//! What took longer in a slow step than in the typical ones around it, by self time.

use super::judge::{Verdict, judge};
use crate::answers::subject::{Member, Subject};
use crate::content::shortened;
use crate::intervals::median;
use crate::producers::collectives::{is_blocking_collective, is_communication};
use crate::producers::{is_synchronization, without_counters};
use crate::timeline::{Lineage, Mark, Name};
use crate::units::{Nanos, duration};
use debugcaps_trace::model::Kind;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// How many of the slowest steps are explained, and by how many typical ones.
const EXPLAINED: usize = 20;
const COMPARED: usize = 15;
const KEPT: usize = 5;
const OWN_TIME: &str = "time outside any slice";

#[derive(Serialize)]
pub(super) struct Growth {
    pub(super) name: String,
    track: Kind,
    #[serde(flatten)]
    pub(super) member: Member,
    typical_ns: Nanos,
    self_ns: Nanos,
}

impl Growth {
    fn amount(&self) -> Nanos {
        self.self_ns - self.typical_ns
    }

    /// What waits for a device or a rank grows when that is slow, and so is seldom the cause.
    fn only_waits(&self) -> bool {
        [is_synchronization, is_communication, is_blocking_collective]
            .iter()
            .any(|is| is(&self.name))
    }

    pub(super) fn words(&self, is_job: bool) -> String {
        let place = if self.track == Kind::Device { " on the device" } else { "" };
        let member = if is_job { format!(" of {}", self.member) } else { String::new() };
        format!("{}{place}{member} grew by {}", shortened(&self.name), duration(self.amount()))
    }
}

pub(super) fn keep_most_telling(all: &mut Vec<Growth>) {
    // A host that waits in a copy grows as much as the kernel that it waits for, or a little more.
    let weight = |it: &Growth| match it.track {
        _ if it.only_waits() => it.amount() / 2,
        Kind::Device => it.amount().saturating_add(it.amount() / 8),
        _ => it.amount(),
    };
    all.sort_by_cached_key(|it| (Reverse(weight(it)), it.member.clone(), it.name.clone()));
    all.truncate(KEPT);
}

/// By the places in `marks` of the slowest steps.
pub(super) fn explain(marks: &[Mark], subject: &Subject) -> BTreeMap<usize, Vec<Growth>> {
    let durations: Vec<_> = marks.iter().map(|mark| mark.slice.duration()).collect();
    let Some(judged) = judge(&durations) else { return BTreeMap::new() };
    let is_usual = |place: &usize| judged.verdicts[*place] == Verdict::Typical;
    let mut slow: Vec<_> = (0..marks.len()).filter(|it| !is_usual(it)).collect();
    let stride = (marks.len() - slow.len()).div_ceil(COMPARED);
    slow.sort_by_key(|place| Reverse(durations[*place]));
    slow.truncate(EXPLAINED);
    if slow.is_empty() {
        return BTreeMap::new();
    }
    let usual: Vec<_> = (0..marks.len()).filter(is_usual).step_by(stride).collect();
    let chosen: Vec<_> = slow.iter().chain(&usual).map(|place| marks[*place]).collect();
    let overlap = marks
        .windows(2)
        .any(|pair| pair[0].track != pair[1].track && pair[1].slice.start < pair[0].slice.end);
    let times = self_times(&chosen, overlap, &subject.lineage);
    let (of_slow, of_usual) = times.split_at(slow.len());
    let explained = |(place, times): (&usize, &Times)| {
        let growth = |(key, &self_ns): (&(Kind, Cow<str>), _)| {
            let typical_ns = median(of_usual.iter().map(|it| it.get(key).copied().unwrap_or(0)))?;
            let member = subject.member(marks[*place].track);
            Some(Growth { name: key.1.to_string(), track: key.0, member, typical_ns, self_ns })
        };
        let worth_naming = (durations[*place] - judged.typical) / 10;
        let mut grew =
            times.iter().filter_map(growth).filter(|it| it.amount() > worth_naming).collect();
        keep_most_telling(&mut grew);
        (*place, grew)
    };
    slow.iter().zip(of_slow).map(explained).collect()
}

type Times<'t> = FxHashMap<(Kind, Cow<'t, str>), Nanos>;

/// For each step, that of each name. Where steps `overlap`, other threads are about other steps.
fn self_times<'t>(steps: &[Mark], overlap: bool, lineage: &Lineage<'t>) -> Vec<Times<'t>> {
    let mut sums = vec![FxHashMap::<(Kind, Name), Nanos>::default(); steps.len()];
    let mut add = |step: usize, key, time| {
        let sum = sums[step].entry(key).or_default();
        *sum = sum.saturating_add(time);
    };
    let group = lineage.group(steps[0].track);
    for thread in lineage.tracks(Kind::Host).filter(|it| lineage.group(*it) == group) {
        for (step, mark) in
            steps.iter().enumerate().filter(|(_, it)| !overlap || it.track == thread)
        {
            let part = lineage.track(thread).part(mark.slice.start..mark.slice.end);
            let slices = part.slices.iter().zip(part.self_times());
            for (slice, own) in slices.filter(|(it, _)| it.end <= mark.slice.end) {
                add(step, (Kind::Host, slice.name), own);
            }
        }
    }
    for work in lineage.work().iter().filter(|it| lineage.group(it.place.track) == group) {
        let (number, slice) = (lineage.step(work.place), lineage.slice(work.place));
        if let Some(step) = steps.iter().position(|it| Some(it.number) == number) {
            add(step, (Kind::Device, slice.name), slice.duration());
        }
    }
    let by_text = |(sums, mark): (FxHashMap<(Kind, Name), Nanos>, &Mark)| {
        let mut times = Times::default();
        for ((kind, name), time) in sums {
            let text = if name == mark.slice.name {
                OWN_TIME.into()
            } else {
                without_counters(lineage.timeline.name(name))
            };
            *times.entry((kind, text)).or_default() += time;
        }
        times
    };
    sums.into_iter().zip(steps).map(by_text).collect()
}
