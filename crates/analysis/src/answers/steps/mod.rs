//! Which step was slow, and why?

mod growth;
mod judge;
mod series;

pub(super) use series::main_loops;

use super::question::{Answer, Question};
use super::subject::{Member, Subject};
use crate::content::{Bar, Block, Cell, Plot, Table, Tone, shortened};
use crate::findings::Finding;
use crate::units::{Nanos, counted, duration, share};
use growth::Growth;
use judge::{Judgement, Verdict};
use serde::Serialize;
use serde_json::json;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// All steps are judged, but only this many of the slowest are listed.
const LISTED: usize = 10_000;
/// In a longer loop, each bar is the slowest of several steps.
const BARS: usize = 1000;

#[derive(Default)]
pub(super) struct Steps {
    /// In the order of their numbers. A job's step takes as long as it does on its slowest rank.
    all: Vec<Step>,
    members: Vec<Member>,
    /// By step, on any rank. What only waited comes last.
    grew: BTreeMap<i64, Vec<Growth>>,
}

#[derive(Clone, Copy, Serialize)]
struct Step {
    step: i64,
    /// A place among the members.
    #[serde(skip)]
    member: u32,
    start_ns: Nanos,
    duration_ns: Nanos,
    verdict: Verdict,
}

#[derive(Serialize)]
struct Listed<'a> {
    #[serde(flatten)]
    step: &'a Step,
    #[serde(flatten)]
    member: &'a Member,
    grew: &'a [Growth],
}

impl Steps {
    /// Keeps each step of its slowest rank.
    fn merge_ranks(&mut self) {
        if !self.all.is_sorted_by_key(|it| it.step) {
            self.all.sort_by_key(|it| it.step);
        }
        let slowness = |it: &Step| (it.duration_ns, Reverse(&self.members[it.member as usize]));
        self.all.dedup_by(|other, kept| {
            let is_same = other.step == kept.step;
            if is_same && slowness(other) >= slowness(kept) {
                *kept = *other;
            }
            is_same
        });
    }

    fn member(&self, step: &Step) -> &Member {
        &self.members[step.member as usize]
    }

    fn grew(&self, step: &Step) -> &[Growth] {
        let grew = self.grew.get(&step.step).filter(|_| step.verdict != Verdict::Typical);
        grew.map_or(&[], Vec::as_slice)
    }

    /// Whether the answer speaks of more than one rank.
    fn is_job(&self) -> bool {
        let first = self.member(&self.all[0]);
        let is_others = |step: &Step| {
            self.member(step) != first || self.grew(step).iter().any(|it| it.member != *first)
        };
        self.members.len() > 1 && self.all.iter().any(is_others)
    }
}

impl Question for Steps {
    fn look(&mut self, subject: &Subject) {
        for marks in main_loops(&subject.lineage) {
            let Some(first) = marks.first() else { continue };
            for (place, grew) in growth::explain(&marks, subject) {
                let all = self.grew.entry(marks[place].number).or_default();
                all.extend(grew);
                growth::keep_most_telling(all);
            }
            let member = self.members.len() as u32;
            self.members.push(subject.member(first.track));
            self.all.extend(marks.iter().map(|mark| Step {
                step: mark.number,
                member,
                start_ns: subject.since_start(mark.slice.start),
                duration_ns: mark.slice.duration(),
                verdict: Verdict::default(),
            }));
            self.merge_ranks();
        }
    }

    fn answer(mut self: Box<Self>) -> Vec<Answer> {
        let durations: Vec<_> = self.all.iter().map(|step| step.duration_ns).collect();
        let Some(Judgement { typical, verdicts }) = judge::judge(&durations) else {
            return Vec::new();
        };
        for (step, verdict) in self.all.iter_mut().zip(verdicts) {
            step.verdict = verdict;
        }
        let (steps, is_job) = (&self.all, self.is_job());
        let mut listed = slowest(steps);
        let omitted = steps.len() - listed.len();
        let row = |step: &&Step| {
            let grew: Vec<_> = self.grew(step).iter().take(2).map(|it| it.words(is_job)).collect();
            let times = [Cell::Time(step.start_ns), Cell::Time(step.duration_ns)];
            let words = [Cell::text(step.verdict.label()), Cell::Text(grew.join("; "))];
            [Cell::text(step.step)].into_iter().chain(times).chain(words).collect()
        };
        let columns = ["step", "start", "time", "verdict", "what grew"];
        let table = Table { omitted, ..Table::new(&columns, listed.iter().map(row)) };
        let mut blocks: Vec<_> = plot(steps).into_iter().chain([Block::Table(table)]).collect();
        if steps.iter().all(|step| step.verdict != Verdict::Outlier) {
            blocks = vec![Block::More(blocks)];
        }
        listed.sort_by_key(|it| it.step);
        let in_full = |step| Listed { step, member: self.member(step), grew: self.grew(step) };
        let listed: Vec<_> = listed.into_iter().map(in_full).collect();
        let data = json!({ "typical_ns": typical, "steps": listed, "omitted": omitted });
        let headline = headline(&self, typical, is_job);
        vec![Answer {
            topic: "Steps",
            finding: Finding { kind: "steps", tone: Tone::Info, headline, blocks, data },
        }]
    }
}

fn slowest(steps: &[Step]) -> Vec<&Step> {
    let mut order: Vec<_> = steps.iter().map(|it| Reverse(it.duration_ns)).zip(0..).collect();
    if order.len() > LISTED {
        order.select_nth_unstable(LISTED);
        order.truncate(LISTED);
    }
    order.sort_unstable();
    order.into_iter().map(|(_, place): (_, usize)| &steps[place]).collect()
}

fn headline(judged: &Steps, typical: Nanos, is_job: bool) -> String {
    let steps = &judged.all;
    let of = |verdict| steps.iter().filter(move |step| step.verdict == verdict);
    let usual = of(Verdict::Typical).map(|step| step.duration_ns);
    let (least, most) = (usual.clone().min().unwrap_or(typical), usual.max().unwrap_or(typical));
    let (count, typical_text) = (counted(steps.len() as u64, "step"), duration(typical));
    let settled = match of(Verdict::WarmUp).count() {
        0 => count.clone(),
        first => format!("{} after warm-up", counted((steps.len() - first) as u64, "step")),
    };
    let mut headline = match of(Verdict::Outlier).max_by_key(|step| step.duration_ns) {
        Some(worst) => {
            let (time, outliers) =
                (duration(worst.duration_ns), of(Verdict::Outlier).count() as u64);
            let mut text =
                format!("Step {} took {time}, against a typical {typical_text}", worst.step);
            text.extend(judged.grew(worst).first().map(|it| format!(": {}", it.words(is_job))));
            text.extend(
                (outliers > 1).then(|| format!(". In all, {outliers} of {count} were slow")),
            );
            let lasting = steps.iter().rev().take_while(|it| it.verdict == Verdict::Outlier);
            if let Some((2.., first)) = lasting.enumerate().last() {
                text += &format!(", and every one from step {} on", first.step);
            }
            text
        }
        None if steps.len() == 1 => {
            format!("The one step took {typical_text}; record several to compare them")
        }
        None if judge::are_even(least, most) => {
            format!("The {settled} are even, at {typical_text}")
        }
        None => format!(
            "The {settled} took from {} to {}, and none stands out",
            duration(least),
            duration(most)
        ),
    };
    if let Some(first) = of(Verdict::WarmUp).next() {
        let steps = match of(Verdict::WarmUp).count() {
            1 => "The first step, of".into(),
            count => format!("The first {count} steps, from"),
        };
        headline += &format!(". {steps} {}, went on warm-up", duration(first.duration_ns));
        headline
            .extend(judged.grew(first).first().map(|it| format!(" in {}", shortened(&it.name))));
    }
    headline
}

fn plot(steps: &[Step]) -> Option<Block> {
    let [first, .., last] = steps else { return None };
    let most = steps.iter().map(|step| step.duration_ns).max()?;
    let bar = |step: &Step| Bar {
        label: format!(
            "step {}: {}, {}",
            step.step,
            duration(step.duration_ns),
            step.verdict.label()
        ),
        value: share(step.duration_ns, most),
        is_marked: step.verdict == Verdict::Outlier,
    };
    let parts = steps.chunks(steps.len().div_ceil(BARS));
    let bars =
        parts.filter_map(|part| part.iter().max_by_key(|it| it.duration_ns)).map(bar).collect();
    let ends = [first, last].map(|it| format!("step {}", it.step));
    Some(Block::Plot(format!("Step times, up to {}", duration(most)), Plot::Bars { bars, ends }))
}
