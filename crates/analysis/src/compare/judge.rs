//! The verdicts on the step and on each name, and how each bears on the other.

use super::blame::{self, Judged};
use super::change::{Change, Rules, Verdict};
use super::names::Key;
use super::one_run::{self, Interrupted};
use super::run::Run;
use super::samples::{Footing, Samples};
use super::several_runs;
use crate::Measure;
use crate::analyses::time::Part;
use anyhow::{Result, ensure};
use debugcaps_trace::model::Kind;
use std::collections::{BTreeMap, BTreeSet};

/// The chance that some name is called slower when nothing has changed. It is shared out among the
/// names, half of it evenly and half by their time, so that many names are no more chances.
const FALSE_ALARM: f64 = 0.04;
/// The step has a chance of its own. Together they stay within 1 in 20.
const FALSE_ALARM_OF_STEP: f64 = 0.01;
/// Doubt about less than this share of the step casts none on the whole.
const SLIGHT: f64 = 0.01;
/// A range that has changed by waiting for other ranks, to this share, has done no more work.
const MOSTLY_WAITING: f64 = 0.75;
/// A step that is surely slower cannot be so without a name that has this share of its change.
const NEEDED: f64 = 0.5;
/// The row for the steps that the other rows leave out.
const WARM_UP: &str = "(steps of warm-up)";

pub(super) struct Judge<'a> {
    sides: [&'a [Run]; 2],
    rules: &'a Rules<'a>,
    footing: Footing,
    has_even_steps: bool,
    /// Whether the step has changed through the own work of a job's ranks.
    is_by_own_work: bool,
    /// If each side has one run, and no threshold is given.
    one_run: Option<Interrupted>,
}

impl<'a> Judge<'a> {
    pub(super) fn new(sides: [&'a [Run]; 2], rules: &'a Rules<'a>, is_by_own_work: bool) -> Self {
        let counts: BTreeSet<_> =
            sides.into_iter().flatten().map(|run| run.pace.steps.len()).collect();
        let has_even_steps = counts.len() == 1;
        let is_exact = rules.given_threshold.is_some() || rules.measure == Measure::Count;
        let footing = match counts.contains(&0) {
            true => Footing::WholeRun,
            false if is_exact && has_even_steps => Footing::AllSteps,
            false => Footing::SteadySteps,
        };
        let one_run = match sides {
            [[a], [b]] if !is_exact => {
                Some(Interrupted([a, b].map(|run| run.interruptions.factor(is_by_own_work))))
            }
            _ => None,
        };
        Self { sides, rules, footing, has_even_steps, is_by_own_work, one_run }
    }

    /// The change of the step, or with no steps of all the work, and that of each name.
    pub(super) fn judge(
        &self,
        former_names: &BTreeMap<Key, String>,
    ) -> Result<(Change, Vec<Judged>)> {
        let rules = self.rules;
        let mut names = self.names(former_names)?;
        let mut pace = self.pace(&names);
        if let Some(interrupted) = self.one_run {
            self.weigh_against(&pace, interrupted, &mut names);
        }
        if rules.measure != Measure::Count && rules.measure != Measure::SelfTime {
            blame::the_innermost(&mut names);
        }
        blame::ops_or_kernels(&mut names);
        for name in names.iter_mut().filter(|name| name.is_suspect()) {
            if name.samples.traits.holds_the_loop && !name.change.per_step && !self.has_even_steps {
                name.change.set(Verdict::Inherited);
            }
        }
        if rules.given_threshold.is_none() && rules.are_about_the_program() {
            self.spare_what_costs_nothing(&pace, &mut names);
        }
        for name in &mut names {
            // Noise that leaves a name uncertain may hide a quarter of its time.
            let at_stake = name.change.change.max(name.change.before.value / 4.0);
            let is_slight = at_stake < SLIGHT * self.whole(&name.change, &pace);
            name.change.is_slight = is_slight && rules.are_about_the_program();
        }
        // A trace with no steps may just have been recorded for longer. But with one run a side, its
        // verdict has come from its names.
        pace.regression &=
            (pace.per_step || self.one_run.is_some()) && rules.are_about_the_program();
        Ok((pace, names))
    }

    fn verdict(&self, samples: &Samples, measure: Measure, false_alarm: f64) -> Change {
        match (self.one_run, self.sides) {
            (Some(interrupted), _) => one_run::judge(samples, measure, self.rules, interrupted),
            (None, [[_], [_]]) => one_run::by_threshold(samples, measure, self.rules),
            (None, _) => several_runs::judge(samples, measure, self.rules, false_alarm),
        }
    }

    fn names(&self, former_names: &BTreeMap<Key, String>) -> Result<Vec<Judged>> {
        let runs = || self.sides.into_iter().flatten();
        let have_ops = runs().all(|run| run.names.keys().any(|key| key.is_op));
        let is_wanted = |key: &&Key| {
            let mut names = former_names.get(*key).into_iter().chain([&key.name]);
            (have_ops || !key.is_op)
                && self.rules.name.is_none_or(|wanted| names.any(|name| wanted.is_match(name)))
        };
        let keys: BTreeSet<_> = runs().flat_map(|run| run.names.keys()).filter(is_wanted).collect();
        // A check that compares nothing would pass for ever.
        ensure!(
            !keys.is_empty() || self.rules.name.is_none(),
            "no slice of either trace matches --name"
        );
        let of_name = |key: &Key| (key.clone(), Samples::of_name(key, self.sides, self.footing));
        let all: Vec<_> = keys.into_iter().map(of_name).chain(self.warm_up()).collect();

        let time = |samples: &Samples| {
            samples.means(Measure::SelfTime).iter().sum::<f64>() * samples.steps.unwrap_or(1.0)
                + 1.0
        };
        let whole: f64 = all.iter().map(|(_, samples)| time(samples)).sum();
        let count = all.len() as f64;
        let judged = |(key, mut samples): (Key, Samples)| {
            samples.traits.waits |= self.has_only_waited(&key, &samples);
            let weight = (1.0 / count + time(&samples) / whole) / 2.0;
            let change = Change {
                renamed_from: former_names.get(&key).cloned(),
                name: key.name.clone(),
                track: key.track,
                is_op: key.is_op,
                ..self.verdict(&samples, self.rules.measure, FALSE_ALARM * weight)
            };
            Judged { key, change, samples }
        };
        Ok(all.into_iter().map(judged).collect())
    }

    /// Whether a range has changed only by waiting for the ranks whose own work has.
    fn has_only_waited(&self, key: &Key, samples: &Samples) -> bool {
        let has_steps = self.footing != Footing::WholeRun;
        if !self.is_by_own_work || samples.steps.is_some() != has_steps {
            return false;
        }
        let waited = |run: &Run| {
            let divisor = if has_steps { run.pace.steady_count } else { run.pace.ranks };
            run.names.get(key).map_or(0.0, |named| named.waited as f64 / divisor)
        };
        let [old, new] =
            self.sides.map(|runs| runs.iter().map(waited).sum::<f64>() / runs.len() as f64);
        let growth = samples.growth(Measure::SelfTime);
        growth != 0.0 && (new - old) / growth >= MOSTLY_WAITING
    }

    fn warm_up(&self) -> Option<(Key, Samples)> {
        let paces = || self.sides.into_iter().flatten().map(|run| &run.pace);
        let most = paces().map(|pace| pace.warm_up).max()?;
        let count = paces().map(|pace| pace.steps.len()).fold(most, usize::min);
        let is_wanted =
            count > 0 && self.footing == Footing::SteadySteps && self.rules.are_about_the_program();
        let key = Key { track: Kind::Host, is_op: false, name: WARM_UP.into() };
        is_wanted.then(|| (key, Samples::of_first_steps(self.sides, count)))
    }

    fn pace(&self, names: &[Judged]) -> Change {
        let samples = Samples::of_pace(self.sides, self.footing);
        let mut pace = self.verdict(&samples, Measure::Total, FALSE_ALARM_OF_STEP);
        let threshold = self.rules.threshold();
        if pace.verdict == Verdict::Unchanged && pace.is_under(threshold) {
            pace.set(Verdict::Uncertain);
        }
        if self.one_run.is_none() {
            return pace;
        }
        if pace.verdict == Verdict::Unchanged && one_run::may_hide_a_change(&samples, &pace) {
            pace.set(Verdict::Uncertain);
        }
        // A step that is not repeated may still be made of slices that are, or of kernels.
        let ratio = pace.after.value / pace.before.value;
        let verdict = if ratio > 1.0 { Verdict::Slower } else { Verdict::Faster };
        let is_settled = |name: &&Judged| {
            name.change.verdict == verdict
                && name.change.per_step == pace.per_step
                && !name.change.is_op
        };
        let settled: f64 = names.iter().filter(is_settled).map(Judged::growth).sum();
        let is_large = one_run::is_large(ratio.max(1.0 / ratio));
        if pace.verdict == Verdict::Uncertain && is_large && settled / pace.change >= 0.5 {
            pace.set(verdict);
        }
        pace
    }

    /// With one run a side, a name is only as sure as the whole lets it be.
    fn weigh_against(&self, pace: &Change, by: Interrupted, names: &mut [Judged]) {
        let measure = self.rules.measure;
        if self.rules.name.is_some() {
            let largest =
                names.iter().map(|name| name.samples.means(Measure::Total)[0]).fold(0.0, f64::max);
            return blame::doubt_the_small(names, measure, |_| largest);
        }
        let sum = if measure == Measure::SelfTime { measure } else { Measure::Total };
        // What other programs have taken from the step may have fallen on any name of a thread.
        let noise = (pace.after.value * (1.0 - 1.0 / by.0[1])).min(NEEDED * pace.change);
        for name in names.iter_mut().filter(|name| name.is_suspect()) {
            let is_of_the_step = name.change.per_step == pace.per_step;
            let is_over_the_noise =
                name.samples.traits.is_kernel || name.samples.growth(sum) >= noise;
            if pace.verdict == Verdict::Slower && is_of_the_step && is_over_the_noise {
                name.change.set(Verdict::Slower);
            } else if name.change.before.count == 0.0 && !name.samples.traits.is_kernel {
                // It may be a new marker around old work, or a collection of garbage.
                name.change.set(Verdict::Uncertain);
            }
        }
        // A kernel's time is steady, however long its device waits for the host.
        let computing = self.sides[0][0].pace.parts.get(&Part::Compute).filter(|time| **time > 0.0);
        blame::doubt_the_small(names, measure, |name| match computing {
            Some(time)
                if name.samples.traits.is_kernel && name.change.per_step == pace.per_step =>
            {
                *time
            }
            _ => self.whole(&name.change, pace),
        });
    }

    /// The baseline's time of which a name is a part: that of a step, or of a run.
    fn whole(&self, name: &Change, pace: &Change) -> f64 {
        if name.per_step == pace.per_step {
            pace.before.value
        } else {
            self.sides[0][0].length as f64
        }
    }

    /// What only waits, what has replaced other work, and any part of a step that has got quicker.
    fn spare_what_costs_nothing(&self, pace: &Change, names: &mut [Judged]) {
        let threshold = self.rules.threshold();
        blame::spare_replacements(names, threshold);
        let has_slower_rank = self.is_by_own_work && pace.regression && pace.per_step;
        let has_slower_work = has_slower_rank
            || names.iter().any(|name| name.change.regression && !name.samples.traits.waits);
        let are_waits_to_blame = pace.is_over(threshold) && !has_slower_work;
        for name in names.iter_mut().filter(|name| name.is_suspect()) {
            // With no steps, fewer calls may only mean a shorter trace.
            let is_of_the_pace = match pace.per_step {
                true => name.change.per_step,
                false => name.change.after.count >= name.change.before.count,
            };
            if name.samples.traits.waits && !are_waits_to_blame {
                name.change.set(Verdict::Inherited);
            } else if is_of_the_pace && pace.is_under(threshold) {
                name.change.regression = false;
            }
        }
    }
}
