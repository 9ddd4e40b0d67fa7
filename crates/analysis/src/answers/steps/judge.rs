//! Tells slow steps from the noise, and warm-up from an outlier.

use crate::intervals::median;
use crate::units::Nanos;
use serde::Serialize;

/// With fewer, no step can be called typical.
const FEWEST: usize = 3;
/// A slow step is this many median deviations above the median, which is five standard ones.
const DEVIATIONS: Nanos = 8;
/// Any thread loses this much now and then.
const LEAST_EXCESS: Nanos = 50_000;

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verdict {
    #[default]
    Typical,
    WarmUp,
    Outlier,
}

impl Verdict {
    pub(super) fn label(self) -> &'static str {
        ["typical", "warm-up", "outlier"][self as usize]
    }
}

pub(super) struct Judgement {
    pub(super) typical: Nanos,
    pub(super) verdicts: Vec<Verdict>,
}

/// Whether the longer is within a quarter of the shorter.
pub(super) fn are_even(shorter: Nanos, longer: Nanos) -> bool {
    longer - shorter <= (shorter / 4).max(LEAST_EXCESS)
}

/// A loop may slow down and stay slow, so that the median is among the slow steps.
/// So the quick steps are the usual ones, if there are enough and a wide gap parts them from the rest.
/// They come sorted.
fn usual(durations: &[Nanos]) -> Vec<Nanos> {
    let mut sorted = durations.to_vec();
    sorted.sort_unstable();
    let fewest = FEWEST.max(sorted.len() / 5);
    let is_gap = |count: &usize| sorted[*count] / 2 > sorted[count - 1] + LEAST_EXCESS;
    // Quick and slow steps that take turns, as with accumulated gradients, are the loop's own rhythm.
    let is_lasting = |count: &usize| {
        let is_quick = |it: &Nanos| *it < sorted[*count];
        durations.chunk_by(|a, b| is_quick(a) == is_quick(b)).count() <= 3
    };
    let quick = (fewest..=sorted.len() / 2).filter(is_gap).find(is_lasting);
    sorted.truncate(quick.unwrap_or(sorted.len()));
    sorted
}

pub(super) fn judge(durations: &[Nanos]) -> Option<Judgement> {
    let usual = usual(durations);
    let typical = usual[usual.len().checked_sub(1)? / 2];
    let noise =
        median(usual.into_iter().map(|it| (it - typical).abs()))?.saturating_mul(DEVIATIONS);
    let is_slow =
        |it: Nanos| durations.len() >= FEWEST && !are_even(typical, it) && it - typical > noise;
    let warm_up = durations.iter().take_while(|it| is_slow(**it)).count();
    let verdict = |(place, duration): (usize, &Nanos)| match is_slow(*duration) {
        true if place < warm_up => Verdict::WarmUp,
        true => Verdict::Outlier,
        false => Verdict::Typical,
    };
    Some(Judgement { typical, verdicts: durations.iter().enumerate().map(verdict).collect() })
}
