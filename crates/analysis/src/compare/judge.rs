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
/// The row for the steps that the other rows leave out.
const WARM_UP: &str = "(steps of warm-up)";

pub(super) struct Judge<'a> {
    sides: [&'a [Run]; 2],
    rules: &'a Rules<'a>,
    footing: Footing,
    has_even_steps: bool,
    /// If each side has one run, and no threshold is given.
    one_run: Option<Interrupted>,
}

impl<'a> Judge<'a> {
    pub(super) fn new(sides: [&'a [Run]; 2], rules: &'a Rules<'a>) -> Self {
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
                Some(Interrupted([a, b].map(|run| run.interruptions.factor())))
            }
            _ => None,
        };
        Self { sides, rules, footing, has_even_steps, one_run }
    }

    /// The change of the step, or with no steps of all the work, and that of each name.
    pub(super) fn judge(
        &self,
        former_names: &BTreeMap<Key, String>,
    ) -> Result<(Change, Vec<Judged>)> {
        let rules = self.rules;
        let mut names = self.names(former_names)?;
        let mut pace = self.pace(&names);
        if self.one_run.is_some() {
            self.weigh_against(&pace, &mut names);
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
        let judged = |(key, samples): (Key, Samples)| {
            let weight = (1.0 / count + time(&samples) / whole) / 2.0;
            let change = Change {
                renamed_from: former_names.get(&key).cloned(),
                name: key.name,
                track: key.track,
                is_op: key.is_op,
                ..self.verdict(&samples, self.rules.measure, FALSE_ALARM * weight)
            };
            Judged { change, samples }
        };
        Ok(all.into_iter().map(judged).collect())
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
    fn weigh_against(&self, pace: &Change, names: &mut [Judged]) {
        let measure = self.rules.measure;
        if self.rules.name.is_some() {
            let largest =
                names.iter().map(|name| name.samples.means(Measure::Total)[0]).fold(0.0, f64::max);
            return blame::doubt_the_small(names, measure, |_| largest);
        }
        for name in names.iter_mut().filter(|name| name.is_suspect()) {
            let is_of_the_step = name.change.per_step == pace.per_step;
            if pace.verdict == Verdict::Slower && is_of_the_step {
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
        let has_slower_work =
            names.iter().any(|name| name.change.regression && !name.samples.traits.waits);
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
