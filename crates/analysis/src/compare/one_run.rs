//! Whether something got slower, where each side has one run.
//!
//! Nothing then shows how far two equal runs are apart. But other programs only ever add time, and
//! they add it unevenly. So a change is settled if it is large, if the quickest slices have it as
//! the middle ones do, and if the slices agree with each other. Any other change is uncertain.

use super::change::{Change, Rules, Verdict};
use super::samples::Samples;
use super::times::Spread;
use crate::tally::Measure;

/// A whole run can be a fifth slower through the clock's speed, the caches or where its memory lies.
const LARGE: f64 = 1.3;
/// By how many standard errors the medians must differ. Slices that follow each other share their
/// noise, so it takes more than it would for independent ones.
const STANDARD_ERRORS: f64 = 6.0;
/// The quartiles of a normal distribution are this many deviations apart.
const QUARTILES_APART: f64 = 1.35;
/// A step that measured no slower is unchanged unless its noise could hide a large change.
const HIDING_ERRORS: f64 = 2.0;

/// By what factor interruptions have lengthened each side.
#[derive(Clone, Copy)]
pub(super) struct Interrupted(pub(super) [f64; 2]);

/// With a threshold of the user's own, whatever measured past it is slower.
pub(super) fn by_threshold(samples: &Samples, measure: Measure, rules: &Rules) -> Change {
    let mut change = samples.change(measure);
    if change.is_over(rules.threshold())
        && change.change >= samples.as_value(rules.min_change, measure)
    {
        change.set(Verdict::Slower);
    } else if change.is_under(rules.threshold()) {
        change.set(Verdict::Faster);
    }
    change
}

pub(super) fn judge(samples: &Samples, measure: Measure, rules: &Rules, by: Interrupted) -> Change {
    let mut change = by_threshold(samples, measure, rules);
    // A count has no noise.
    if measure == Measure::Count {
        return change;
    }
    let [before, after] = spreads(samples, measure);
    let [old, new] = [change.before, change.after];
    let is_settled = |quick: &Spread, slow: &Spread, ratio: f64, interrupted: f64| {
        // Other programs take no time from a kernel.
        let is_on_its_own = samples.traits.is_kernel && !samples.traits.waits;
        let least = if is_on_its_own { LARGE } else { LARGE * interrupted };
        let is_other_work = quick.count == 0
            || (is_on_its_own
                && change.per_step
                && (new.count / old.count).ln().abs() >= LARGE.ln());
        let are_all_longer = ratio_of(quick.low, slow.low) >= least
            && ratio_of(quick.median(), slow.median()) >= least;
        let do_agree = slow.count > 1
            && ratio_of(quick.median(), slow.median()).ln()
                >= STANDARD_ERRORS * standard_error(quick, slow);
        ratio >= LARGE && (is_other_work || (are_all_longer && (is_on_its_own || do_agree)))
    };
    match change.verdict {
        Verdict::Slower if !is_settled(&before, &after, new.value / old.value, by.0[1]) => {
            change.set(Verdict::Uncertain);
        }
        Verdict::Faster if !is_settled(&after, &before, old.value / new.value, by.0[0]) => {
            change.set(Verdict::Unchanged);
        }
        _ => {}
    }
    change
}

/// Whether the noise among its slices could hide a large change.
pub(super) fn may_hide_a_change(samples: &Samples, change: &Change) -> bool {
    let [before, after] = spreads(samples, Measure::Total);
    let measured = (change.after.value / change.before.value).ln();
    measured + HIDING_ERRORS * standard_error(&before, &after) >= LARGE.ln()
}

pub(super) fn is_large(ratio: f64) -> bool {
    ratio >= LARGE
}

fn spreads(samples: &Samples, measure: Measure) -> [Spread; 2] {
    samples.sides.each_ref().map(|side| match measure {
        Measure::SelfTime => side[0].times.of_self_times,
        _ => side[0].times.of_durations,
    })
}

fn ratio_of(old: i64, new: i64) -> f64 {
    new.max(1) as f64 / old.max(1) as f64
}

/// Of the logarithm of the ratio between two sets.
fn standard_error(a: &Spread, b: &Spread) -> f64 {
    let variance = |spread: &Spread| {
        let deviation = ratio_of(spread.quartiles[0], spread.quartiles[2]).ln() / QUARTILES_APART;
        deviation.powi(2) / spread.count.max(1) as f64
    };
    (variance(a) + variance(b)).sqrt()
}
