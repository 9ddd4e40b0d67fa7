//! The names that account for the change of a step: in the whole program, or on the one rank that has it.

use super::blame::Judged;
use super::change::Verdict;
use super::explain::{Contribution, computing, is_all_unmarked, largest, part_of};
use super::pace::RankPace;
use super::run::Run;
use crate::analyses::Functions;
use crate::analyses::time::{Part, UNMARKED};
use crate::conventions::counters::without_counters;
use std::collections::BTreeMap;

/// What has this share of the change is no bystander, however noisy it is.
const MOST: f64 = 0.5;

/// The ranks in which the change is looked for.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) sides: [&'a [Run]; 2],
    /// Or else all.
    pub(super) rank: Option<u64>,
}

impl<'a> Scope<'a> {
    /// `names` are those of the step, and `change` is the step's.
    pub(super) fn leaders(
        self,
        names: &[&Judged],
        all: &[Judged],
        change: f64,
    ) -> Vec<Contribution> {
        if self.sides.into_iter().flatten().all(|run| !run.pace.parts.is_empty()) {
            return self.with_devices(names, all, change);
        }
        let growths = |waits: bool| -> Vec<_> {
            let wanted = names.iter().filter(|name| {
                let traits = &name.samples.traits;
                !name.change.is_op && !traits.is_the_step && traits.waits == waits
            });
            wanted.map(|name| (&*name.change.name, self.growth(name))).collect()
        };
        let mut of_work = growths(false);
        // The loop's thread may only wait there, for threads whose ranges have grown.
        let named = largest(of_work.clone(), change).into_iter().map(|one| one.change_ns as f64);
        let unexplained = 1.0 - named.sum::<f64>() / change;
        of_work.push((UNMARKED, (self.unmarked() / change).min(unexplained) * change));
        let mut leaders = largest(of_work, change);
        if leaders.is_empty() {
            return largest(growths(true), change);
        }
        // Beside a sure cause, what noise could explain is not named.
        let is_sure = |one: &Contribution| {
            let mut same = names.iter().filter(|name| name.change.name == one.name);
            one.change_ns as f64 / change >= MOST
                || same.any(|name| name.change.verdict != Verdict::Uncertain)
        };
        if leaders.iter().any(is_sure) {
            leaders.retain(is_sure);
        }
        leaders
    }

    /// The kernels, and whatever else has kept the devices from computing, but for other ranks.
    fn with_devices(self, names: &[&Judged], all: &[Judged], change: f64) -> Vec<Contribution> {
        if is_all_unmarked(self.unmarked(), change) {
            return largest(vec![(UNMARKED, self.unmarked())], change);
        }
        let mut losses = BTreeMap::<String, f64>::new();
        for (side, sign) in [(0, -1.0), (1, 1.0)] {
            let count = self.members(side).count() as f64;
            for (kind, name, gain) in self.members(side).flat_map(RankPace::losses) {
                if part_of(kind).is_some_and(|part| part != Part::Communication) {
                    *losses.entry(without_counters(name).into()).or_default() +=
                        sign * gain / count;
                }
            }
        }
        let kernels = computing(names, all).map(|name| (&*name.change.name, self.growth(name)));
        let others = losses.iter().map(|(name, growth)| (&**name, *growth));
        largest(kernels.chain(others).collect(), change)
    }

    /// The Python function behind a change of unmarked code, on the side where that takes longer.
    pub(super) fn unmarked_function(self, change: f64) -> Option<String> {
        let functions = [0, 1].map(|side| {
            let mut all = Functions::default();
            self.members(side).for_each(|rank| all.add(&rank.functions));
            all
        });
        let steps = self.means(RankPace::step_time);
        let mut sides = [0, 1].map(|side| (&functions[side], steps[side]));
        if change < 0.0 {
            sides.reverse();
        }
        // Samples do not tell marked code from unmarked. So it must have grown more than all the marked has.
        let unmarked = self.unmarked().abs();
        Functions::most_grown(sides, (change.abs() - unmarked).max(MOST * unmarked))
    }

    /// What unmarked code has added to a step.
    pub(super) fn unmarked(self) -> f64 {
        if !Run::are_alike(self.sides) {
            return 0.0;
        }
        let [unmarked, of_devices] =
            [RankPace::unmarked_time, RankPace::device_time].map(|figure| {
                let [old, new] = self.means(figure);
                new - old
            });
        // The thread may wait there for its devices, in a call that was not recorded.
        unmarked - of_devices.clamp(unmarked.min(0.0), unmarked.max(0.0))
    }

    fn growth(self, name: &Judged) -> f64 {
        let Some(number) = self.rank else { return name.growth() };
        let time = |run: &Run| {
            let named = run.names.get(&name.key)?;
            let (_, rank) = run.pace.members.iter().find(|(other, _)| *other == self.rank)?;
            let own = named.own_times.iter().filter(|(other, _)| *other == number);
            Some(rank.per_step(own.map(|(_, time)| *time as f64).sum()))
        };
        let [old, new] =
            self.sides.map(|runs| runs.iter().filter_map(time).sum::<f64>() / runs.len() as f64);
        new - old
    }

    fn means(self, figure: fn(&RankPace) -> f64) -> [f64; 2] {
        [0, 1].map(|side| {
            self.members(side).map(figure).sum::<f64>() / self.members(side).count().max(1) as f64
        })
    }

    fn members(self, side: usize) -> impl Iterator<Item = &'a RankPace> {
        let all = self.sides[side].iter().flat_map(|run| &run.pace.members);
        let wanted = all.filter(move |(number, _)| self.rank.is_none() || *number == self.rank);
        wanted.map(|(_, rank)| rank)
    }
}
