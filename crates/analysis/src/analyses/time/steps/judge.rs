//! Tells slow steps from the noise, warm-up from an outlier, and both from a second kind of step.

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
    pub(super) kinds: Option<Kinds>,
}

/// Quick and slow steps that take turns, as with accumulated gradients, or prefill and decode.
#[derive(Clone, Copy)]
pub(super) struct Kinds {
    /// The shortest of the slow kind.
    pub(super) border: Nanos,
    /// Of the quick and of the slow kind.
    pub(super) counts: [usize; 2],
    pub(super) typical: [Nanos; 2],
}

/// Whether the longer is within a quarter of the shorter.
pub(super) fn are_even(shorter: Nanos, longer: Nanos) -> bool {
    longer - shorter <= (shorter / 4).max(LEAST_EXCESS)
}

/// What the usual steps of one kind are like.
#[derive(Clone, Copy)]
struct Usual {
    typical: Nanos,
    noise: Nanos,
}

impl Usual {
    fn of(sorted: &[Nanos]) -> Option<Self> {
        let typical = sorted[sorted.len().checked_sub(1)? / 2];
        let deviation = median(sorted.iter().map(|time| (time - typical).abs()))?;
        Some(Self { typical, noise: deviation.saturating_mul(DEVIATIONS) })
    }

    fn is_exceeded_by(self, time: Nanos) -> bool {
        !are_even(self.typical, time) && time - self.typical > self.noise
    }
}

pub(super) fn judge(durations: &[Nanos]) -> Option<Judgement> {
    let mut sorted = durations.to_vec();
    sorted.sort_unstable();
    // Each is a number of quick steps that a wide gap parts from the rest.
    let is_gap = |count: &usize| sorted[*count] / 3 * 2 > sorted[count - 1] + LEAST_EXCESS;
    let gaps = || (FEWEST..=sorted.len().saturating_sub(FEWEST)).filter(is_gap);
    let runs = |border: Nanos| durations.chunk_by(|a, b| (*a < border) == (*b < border)).count();
    // A loop may slow down and stay slow, so that the median is among the slow steps.
    let is_lasting = |count: &usize| *count >= sorted.len() / 5 && runs(sorted[*count]) <= 3;
    let lasting = gaps().take_while(|count| *count <= sorted.len() / 2).find(is_lasting);
    let rhythm =
        gaps().find(|count| runs(sorted[*count]) > 3 && is_a_rhythm(durations, sorted[*count]));

    let (quick, slow) = match (lasting, rhythm) {
        (None, Some(count)) => (Usual::of(&sorted[..count])?, Usual::of(&sorted[count..])),
        (count, _) => (Usual::of(&sorted[..count.unwrap_or(sorted.len())])?, None),
    };
    let kinds = slow.zip(rhythm).map(|(slow, count)| Kinds {
        border: sorted[count],
        counts: [count, sorted.len() - count],
        typical: [quick.typical, slow.typical],
    });
    let is_slow = |time: Nanos| {
        let of_its_kind = slow.filter(|_| kinds.is_some_and(|kinds| time >= kinds.border));
        durations.len() >= FEWEST && of_its_kind.unwrap_or(quick).is_exceeded_by(time)
    };
    let warm_up = durations.iter().take_while(|time| is_slow(**time)).count();
    let verdict = |(place, time): (usize, &Nanos)| match is_slow(*time) {
        true if place < warm_up => Verdict::WarmUp,
        true => Verdict::Outlier,
        false => Verdict::Typical,
    };
    let typical = kinds.map_or(quick.typical, |kinds| {
        kinds.typical[usize::from(kinds.counts[1] > kinds.counts[0])]
    });
    Some(Judgement {
        typical,
        verdicts: durations.iter().enumerate().map(verdict).collect(),
        kinds,
    })
}

/// Whether the steps from `border` up come at even intervals, or are too many to be mishaps.
fn is_a_rhythm(durations: &[Nanos], border: Nanos) -> bool {
    let slow: Vec<_> = (0..durations.len()).filter(|place| durations[*place] >= border).collect();
    let spacing = slow[slow.len() - 1] - slow[slow.len() - 2];
    // The first may be warm-up.
    let later = if slow[0] == 0 { &slow[1..] } else { &slow[..] };
    let is_regular =
        later.len() >= FEWEST && later.windows(2).all(|pair| pair[1] - pair[0] == spacing);
    is_regular || later.len() * 3 >= durations.len()
}
