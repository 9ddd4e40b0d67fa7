//! Whether one name got slower.
//!
//! With several runs, the run is the unit of noise. The chance of a false alarm is shared out among
//! the names, half of it evenly and half by their time, so that many names are no more chances.

use super::change::{Change, Rules, Side, Verdict};
use super::estimate::Estimate;
use super::run::Times;
use crate::tally::Measure;

/// The chance that some name is called slower when nothing has changed.
const FALSE_ALARM: f64 = 0.04;
/// A name has that many chances: by all its slices, by the quicker half, and by the quickest tenth.
const ESTIMATES: f64 = 3.0;
/// The chance that a name is called unchanged when it is over the threshold by [`CLEAR_EXCESS`].
const MISS: f64 = 0.005;
const CLEAR_EXCESS: f64 = 15.0;
/// The quicker slices are like the rest if, in some run, their mean is this share of the mean of all.
const LEAST_SHARE: f64 = 0.25;
/// What a name's own time must grow by, as a share of its time with its children's.
const LEAST_OF_TOTAL: f64 = 0.01;

/// One name's times in each run of each side.
pub(super) struct Samples(pub(super) [Vec<Times>; 2]);

impl Samples {
    fn values(&self, value: impl Fn(&Times) -> i64) -> [Vec<i64>; 2] {
        self.0.each_ref().map(|side| side.iter().map(&value).collect())
    }

    pub(super) fn means(&self, measure: Measure) -> [i64; 2] {
        let mean = |side: Vec<i64>| {
            (side.iter().map(|it| i128::from(*it)).sum::<i128>() / side.len() as i128) as i64
        };
        self.values(|it| measure.of(&it.figures)).map(mean)
    }

    /// `weight` is its part of the chance of a false alarm.
    pub(super) fn judge(&self, measure: Measure, rules: &Rules, weight: f64) -> Change {
        let (counts, [old, new]) = (self.means(Measure::Count), self.means(measure));
        let side = |count: i64, value| Side { count: count as u64, value };
        let percent = (old > 0).then(|| (new - old) as f64 * 100.0 / old as f64);
        let mut change = Change {
            before: side(counts[0], old),
            after: side(counts[1], new),
            change: new - old,
            percent,
            ..Change::default()
        };
        if self.0.iter().all(|side| side.len() == 1) {
            let is_slower = new > old
                && new - old >= rules.min_change
                && percent.is_none_or(|it| it > rules.threshold);
            change.set(if is_slower { Verdict::Slower } else { Verdict::Unchanged });
        } else {
            self.estimate(measure, rules, FALSE_ALARM * weight / ESTIMATES, &mut change);
        }
        change
    }

    /// Other programs add time to some slices, and leave the quicker ones alone. Those speak for the
    /// name if it is called equally often in every run, and if they are like the rest.
    fn undisturbed(&self, measure: Measure) -> Vec<Estimate> {
        let has_even_counts =
            self.values(|it| it.figures.count as i64).concat().windows(2).all(|it| it[0] == it[1]);
        let is_a_sum = matches!(measure, Measure::SelfTime | Measure::Total | Measure::Mean);
        let is_mostly_own = measure == Measure::SelfTime
            || self.means(Measure::SelfTime)[0] * 2 > self.means(Measure::Total)[0];
        if !(has_even_counts && is_a_sum && is_mostly_own) {
            return Vec::new();
        }
        let is_typical = |part: &usize| {
            self.0[0].iter().any(|run| {
                let as_if_all = run.undisturbed[*part] as f64 * run.figures.count as f64;
                as_if_all >= LEAST_SHARE * Measure::SelfTime.of(&run.figures) as f64
            })
        };
        let estimate = |part: usize| Estimate::new(self.values(|it| it.undisturbed[part]));
        (0..2).filter(is_typical).map(estimate).collect()
    }

    fn estimate(&self, measure: Measure, rules: &Rules, chance: f64, change: &mut Change) {
        let (limit, clear) =
            (logarithm(rules.threshold), logarithm(rules.threshold + CLEAR_EXCESS));
        let whole = Estimate::new(self.values(|it| measure.of(&it.figures)));
        let mut least = rules.min_change as f64;
        if measure == Measure::SelfTime {
            least = least.max(LEAST_OF_TOTAL * self.means(Measure::Total)[0] as f64);
        }
        let old = (change.before.value as f64).max(1.0);
        let matters = |logarithm: f64| logarithm > limit && old * logarithm.exp_m1() >= least;
        let is_slower = |it: &Estimate| matters(it.change) && it.change > it.margin(chance);
        let at_most = whole.change + whole.margin(MISS);

        let quick = if at_most > limit { self.undisturbed(measure) } else { Vec::new() };
        let found = std::iter::once(&whole).chain(&quick).find(|it| is_slower(it));
        let shown = found.unwrap_or(&whole);
        if change.before.count > 0 && change.after.count > 0 {
            let margin = shown.margin(0.025);
            change.percent = Some(percent(shown.change));
            change.interval =
                Some([percent(shown.change - margin), percent(shown.change + margin)]);
        }
        if found.is_some() {
            change.set(Verdict::Slower);
        } else if matters(at_most) && (whole.change > limit || at_most > clear) {
            change.set(Verdict::Uncertain);
            let (distance, chance) = if whole.change > limit {
                (whole.change, chance)
            } else {
                (clear - whole.change, MISS)
            };
            change.more_runs = Some(whole.runs_needed(distance, chance));
        } else if whole.change + whole.margin(chance) < 0.0 && -whole.change > limit {
            change.set(Verdict::Faster);
        }
    }
}

fn logarithm(percent: f64) -> f64 {
    (percent / 100.0).ln_1p()
}

fn percent(logarithm: f64) -> f64 {
    logarithm.exp_m1() * 100.0
}
