//! Whether something got slower, where a side has several runs. The run is then the unit of noise.

use super::change::{Change, Rules, Verdict};
use super::estimate::Estimate;
use super::samples::{Sample, Samples};
use crate::tally::Measure;

/// A name has that many chances: by all its slices, by the quicker half, and by the quickest tenth.
const ESTIMATES: f64 = 3.0;
/// The chance that a name is called unchanged when it is over the threshold by [`CLEAR_EXCESS`].
const MISS: f64 = 0.005;
const CLEAR_EXCESS: f64 = 15.0;
/// The quicker slices are like the rest if, in some run, their mean is this share of the mean of all.
const LEAST_SHARE: f64 = 0.25;
/// What a name's own time must grow by, as a share of its time with its children's.
const LEAST_OF_TOTAL: f64 = 0.01;
/// The edge of the steady steps may cut off a slice or two.
const EVEN_COUNTS: f64 = 0.01;

/// `false_alarm` is the chance of calling it slower when nothing has changed.
pub(super) fn judge(
    samples: &Samples,
    measure: Measure,
    rules: &Rules,
    false_alarm: f64,
) -> Change {
    let mut change = samples.change(measure);
    let chance = false_alarm / ESTIMATES;
    let limit = logarithm(rules.threshold());
    let clear = logarithm(rules.threshold() + CLEAR_EXCESS);
    let whole = Estimate::new(samples.values(|sample| sample.value(measure)));
    let mut least = samples.as_value(rules.min_change, measure);
    if measure == Measure::SelfTime {
        least = least.max(LEAST_OF_TOTAL * samples.means(Measure::Total)[0]);
    }
    let old = change.before.value.max(Estimate::NOTHING);
    let matters = |logarithm: f64| logarithm > limit && old * logarithm.exp_m1() >= least;
    let is_slower = |one: &&Estimate| matters(one.change) && one.change > one.margin(chance);
    let at_most = whole.change + whole.margin(MISS);

    let quick = if at_most > limit { undisturbed(samples, measure) } else { Vec::new() };
    let found = std::iter::once(&whole).chain(&quick).find(is_slower);
    let shown = found.unwrap_or(&whole);
    if change.before.count > 0.0 && change.after.count > 0.0 {
        let margin = shown.margin(0.025);
        change.percent = Some(percent(shown.change));
        change.interval = Some([percent(shown.change - margin), percent(shown.change + margin)]);
    }
    if found.is_some() {
        change.set(Verdict::Slower);
    } else if matters(at_most) && (whole.change > limit || at_most > clear) {
        change.set(Verdict::Uncertain);
        change.more_runs = Some(match whole.change > limit {
            true => whole.runs_needed(whole.change, chance),
            false => whole.runs_needed(clear - whole.change, MISS),
        });
    } else if whole.change + whole.margin(chance) < 0.0 && -whole.change > limit {
        change.set(Verdict::Faster);
    }
    change
}

/// Other programs add time to some slices, and leave the quicker ones alone. Those speak for the
/// name if it is called equally often in every run, and if they are like the rest.
fn undisturbed(samples: &Samples, measure: Measure) -> Vec<Estimate> {
    let counts = samples.values(|sample| sample.value(Measure::Count)).concat();
    let has_even_counts = counts.iter().all(|count| (count / counts[0] - 1.0).abs() <= EVEN_COUNTS);
    let is_a_sum = matches!(measure, Measure::SelfTime | Measure::Total | Measure::Mean);
    let is_mostly_own = measure == Measure::SelfTime
        || samples.means(Measure::SelfTime)[0] * 2.0 > samples.means(Measure::Total)[0];
    if !(has_even_counts && is_a_sum && is_mostly_own) {
        return Vec::new();
    }
    let is_typical = |part: &usize| {
        samples.sides[0].iter().any(|Sample { times, .. }| {
            let as_if_all = times.undisturbed[*part] as f64 * times.figures.count as f64;
            as_if_all >= LEAST_SHARE * times.figures.self_ns as f64
        })
    };
    let estimate =
        |part: usize| Estimate::new(samples.values(|sample| sample.times.undisturbed[part] as f64));
    (0..2).filter(is_typical).map(estimate).collect()
}

fn logarithm(percent: f64) -> f64 {
    (percent / 100.0).ln_1p()
}

fn percent(logarithm: f64) -> f64 {
    logarithm.exp_m1() * 100.0
}
