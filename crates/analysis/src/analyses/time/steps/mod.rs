//! Which step was slow, and why? A job's step takes as long as it does on its slowest rank.

mod growth;
mod judge;
pub(super) mod of_rank;

use super::account::Account;
use crate::content::Finding;
use crate::content::{Bar, Bars, Block, Cell, Plot, Table, Tone, shortened};
use crate::examined::Member;
use crate::intervals::{Interval, total};
use crate::overview::Moment;
use crate::sorting::Arrange;
use crate::units::{Nanos, counted, duration, share};
use growth::Growth;
use judge::{Kinds, Verdict};
use of_rank::{Numbering, RankStep, StepId};
use serde::Serialize;
use serde_json::json;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// All steps are judged, but only this many of the slowest are listed.
const LISTED: usize = 10_000;
/// In a longer loop, each bar is the slowest of several steps.
const BARS: usize = 1000;

#[derive(Clone, Copy)]
struct Step<'a> {
    id: StepId,
    member: &'a Member,
    file: usize,
    of_rank: &'a RankStep,
    verdict: Verdict,
}

impl Step<'_> {
    fn duration(&self) -> Nanos {
        self.of_rank.duration
    }
}

#[derive(Serialize)]
struct Listed<'a> {
    step: i64,
    start_ns: Nanos,
    duration_ns: Nanos,
    verdict: Verdict,
    #[serde(flatten)]
    member: &'a Member,
    grew: &'a [Growth],
}

pub(super) struct JobSteps<'a> {
    /// In order.
    all: Vec<Step<'a>>,
    typical: Nanos,
    kinds: Option<Kinds>,
    are_end_to_end: bool,
    is_job: bool,
    /// On any rank. What only waited comes last.
    grew: BTreeMap<StepId, Vec<Growth>>,
}

impl<'a> JobSteps<'a> {
    pub(super) fn new(ranks: &[&'a [Account]]) -> Option<Self> {
        let mut all = Vec::<Step>::new();
        let mut grew = BTreeMap::<_, Vec<_>>::new();
        for accounts in ranks {
            let mut numbering = Numbering::default();
            let had_others = !all.is_empty();
            for Account { member, file, steps, .. } in *accounts {
                let first = all.len();
                all.extend(steps.all.iter().enumerate().map(|(place, of_rank)| Step {
                    id: numbering.next(of_rank.number),
                    member,
                    file: *file,
                    of_rank,
                    // Each cycle of a profiler has a start of its own.
                    verdict: if place < steps.warm_up { Verdict::WarmUp } else { Verdict::Typical },
                }));
                for (place, of_rank) in &steps.grew {
                    let of_job = grew.entry(all[first + place].id).or_default();
                    of_job.extend(of_rank.iter().cloned());
                    growth::keep_most_telling(of_job);
                }
            }
            if had_others {
                all.arrange_by_key(|step| (step.id, Reverse(step.duration())));
                all.dedup_by_key(|step| step.id);
            }
        }
        let judged = judge::judge(&Vec::from_iter(all.iter().map(Step::duration)))?;
        for (step, verdict) in all.iter_mut().zip(judged.verdicts) {
            if (step.verdict, verdict) != (Verdict::WarmUp, Verdict::Outlier) {
                step.verdict = verdict;
            }
        }
        let accounts =
            || ranks.iter().flat_map(|accounts| *accounts).filter(|one| !one.steps.all.is_empty());
        Some(Self {
            typical: judged.typical,
            kinds: judged.kinds,
            are_end_to_end: accounts().all(|account| account.steps.are_end_to_end),
            is_job: accounts().any(|account| account.member != *all[0].member),
            all,
            grew,
        })
    }

    /// The time of its only step, if it has just one.
    pub(super) fn only(&self) -> Option<Nanos> {
        (self.all.len() == 1).then_some(self.typical)
    }

    /// The typical step, if that can stand for the `count` steps that are judged.
    pub(super) fn usual_step(&self, count: u64) -> Option<Nanos> {
        let steady = self.all.iter().filter(|step| step.verdict != Verdict::WarmUp);
        let steady_count = steady.clone().count() as u64;
        let mean = total(steady.map(Step::duration)) / steady_count.max(1) as Nanos;
        let is_all = count * 10 >= steady_count * 9;
        let is_near = (mean - self.typical).abs() <= self.typical / 10;
        (self.are_end_to_end && is_all && is_near).then_some(self.typical)
    }

    fn grew(&self, step: &Step) -> &[Growth] {
        let is_slow = step.verdict != Verdict::Typical || self.kinds.is_some();
        self.grew.get(&step.id).filter(|_| is_slow).map_or(&[], Vec::as_slice)
    }

    pub(super) fn finding(self) -> Finding {
        let mut listed: Vec<_> = self.all.iter().collect();
        let slowness = |step: &&Step| (Reverse(step.duration()), step.id);
        if listed.len() > LISTED {
            listed.select_nth_unstable_by_key(LISTED, slowness);
            listed.truncate(LISTED);
        }
        listed.arrange_by_key(slowness);
        let omitted = self.all.len() - listed.len();
        let row = |step: &&Step| {
            let grew = self.grew(step).iter().take(2).map(|growth| growth.words(self.is_job));
            vec![
                Cell::text(step.of_rank.number),
                Cell::Time(step.of_rank.start),
                Cell::Time(step.duration()),
                Cell::text(step.verdict.label()),
                Cell::Text(Vec::from_iter(grew).join("; ")),
            ]
        };
        let columns = ["step", "start", "time", "verdict", "what grew"];
        let mut blocks: Vec<_> = self.plot().into_iter().collect();
        blocks.push(Block::Table(Table::new(&columns, listed.iter().map(row))));
        if omitted > 0 {
            let quickest = counted(omitted as u64, "quickest step");
            blocks
                .push(Block::Text(format!("All were judged, but the {quickest} are not listed.")));
            blocks.push(Block::Hint("--group-by step has every one.".into()));
        }
        match self.worst() {
            Some(Step { file, of_rank, .. }) => {
                let when = Interval::new(of_rank.start, of_rank.start + of_rank.duration);
                blocks.insert(0, Block::Moment(Moment::new(*file, when, &[])));
            }
            None => blocks = vec![Block::More(blocks)],
        }
        listed.arrange_by_key(|step| step.id);
        let in_full = listed.into_iter().map(|step| Listed {
            step: step.of_rank.number,
            start_ns: step.of_rank.start,
            duration_ns: step.duration(),
            verdict: step.verdict,
            member: step.member,
            grew: self.grew(step),
        });
        let data = json!({ "typical_ns": self.typical, "steps": Vec::from_iter(in_full), "omitted": omitted });
        Finding { kind: "steps", tone: Tone::Info, headline: self.headline(), blocks, data }
    }

    fn with(&self, verdict: Verdict) -> impl Iterator<Item = &Step<'a>> + Clone {
        self.all.iter().filter(move |step| step.verdict == verdict)
    }

    fn worst(&self) -> Option<&Step<'a>> {
        self.with(Verdict::Outlier).min_by_key(|step| Reverse(step.duration()))
    }

    fn headline(&self) -> String {
        let mut headline = match (self.kinds, self.worst()) {
            (Some(kinds), _) => self.two_kinds(kinds),
            (None, Some(worst)) => self.outliers(worst),
            (None, None) => self.no_outlier(),
        };
        if let Some(first) = self.with(Verdict::WarmUp).next() {
            let steps = match self.with(Verdict::WarmUp).count() {
                1 => "The first step, of".into(),
                count => format!("The first {count} steps, from"),
            };
            headline += &format!(". {steps} {}, went on warm-up", duration(first.duration()));
            let named = self.grew(first).first().filter(|growth| growth.has_a_name());
            headline.extend(named.map(|growth| format!(" in {}", shortened(&growth.name))));
        }
        headline
    }

    fn two_kinds(&self, Kinds { border, counts, typical }: Kinds) -> String {
        let [quick, slow] = typical.map(duration);
        let mut text = format!(
            "The steps are of two kinds: {} take {quick}, and {} take {slow}",
            counts[0], counts[1]
        );
        let usual_slow = self.with(Verdict::Typical).filter(|step| step.duration() >= border);
        let explained = usual_slow.filter_map(|step| Some((step, self.grew(step).first()?)));
        if let Some((_, growth)) =
            explained.min_by_key(|(step, _)| step.duration().abs_diff(typical[1]))
        {
            text += &format!(", as {}", growth.words(self.is_job));
        }
        if let Some(worst) = self.worst() {
            text += &format!(". Step {} took {}", worst.of_rank.number, duration(worst.duration()));
        }
        text
    }

    fn outliers(&self, worst: &Step) -> String {
        let (time, typical) = (duration(worst.duration()), duration(self.typical));
        let mut text =
            format!("Step {} took {time}, against a typical {typical}", worst.of_rank.number);
        text.extend(
            self.grew(worst).first().map(|growth| format!(": {}", growth.words(self.is_job))),
        );
        if let count @ 2.. = self.with(Verdict::Outlier).count() {
            text += &format!(
                ". In all, {count} of {} were slow",
                counted(self.all.len() as u64, "step")
            );
        }
        let lasting = self.all.iter().rev().take_while(|step| step.verdict == Verdict::Outlier);
        if let Some((2.., first)) = lasting.enumerate().last() {
            text += &format!(", and every one from step {} on", first.of_rank.number);
        }
        text
    }

    fn no_outlier(&self) -> String {
        let typical = duration(self.typical);
        if self.all.len() == 1 {
            return format!("The one step took {typical}; record several to compare them");
        }
        if let [first, second] = &self.all[..] {
            return format!(
                "The 2 steps took {} and {}",
                duration(first.duration()),
                duration(second.duration())
            );
        }
        let mut usual: Vec<_> = self.with(Verdict::Typical).map(Step::duration).collect();
        let mut steps = counted(usual.len() as u64, "step");
        if usual.len() < self.all.len() {
            steps += " after warm-up";
        }
        // The last has no next one to end at, and so lacks whatever lies between two steps.
        if self.are_end_to_end && usual.len() > 2 {
            usual.pop_if(|last| *last < self.typical);
        }
        let least = usual.iter().copied().min().unwrap_or(self.typical);
        let most = usual.iter().copied().max().unwrap_or(self.typical);
        if judge::are_even(least, most) {
            return format!("The {steps} are even, at {typical}");
        }
        format!(
            "The {steps} took from {} to {}, and none stands out",
            duration(least),
            duration(most)
        )
    }

    fn plot(&self) -> Option<Block> {
        let [first, .., last] = &self.all[..] else { return None };
        let most = self.all.iter().map(Step::duration).max()?;
        let bar = |step: &Step| Bar {
            label: format!(
                "step {}: {}, {}",
                step.of_rank.number,
                duration(step.duration()),
                step.verdict.label()
            ),
            value: share(step.duration(), most),
            is_marked: step.verdict == Verdict::Outlier,
        };
        let parts = self.all.chunks(self.all.len().div_ceil(BARS));
        let drawn: Vec<_> = parts
            .filter_map(|part| part.iter().min_by_key(|step| Reverse(step.duration())))
            .collect();
        let plot = Bars {
            blamed: self
                .worst()
                .and_then(|worst| drawn.iter().position(|step| step.id == worst.id)),
            bars: drawn.into_iter().map(bar).collect(),
            ends: [first, last].map(|step| format!("step {}", step.of_rank.number)),
            scale: ["0".into(), duration(most)],
        };
        Some(Block::Plot("The time of each step".into(), Plot::Bars(plot)))
    }
}
