//! Tells rounding from a fault, where one side computed in a coarser type.
//!
//! Rounding adds a little error in each layer, so the relative error creeps up. A fault makes it
//! jump. So a tensor may have a few times the largest relative error that has come before it, both
//! over all its elements and in the one that stands out most. One channel whose error towers over
//! that of every other is a fault too, as a single wrong weight makes it.
//! Rounding also errs both ways, so an error that scales the values is held to less.
//!
//! Some healthy layers do make the relative error jump, by making the values smaller and not their
//! error larger: a softmax, a difference, a mean. So a tensor may also have the absolute error of
//! those just before it. The factors here are set from the models of `cargo xtask bench diff`.

use super::channels::Standing;
use super::difference::Difference;
use super::dtype::Precision;

/// By how much the error may jump, over all elements and in the worst.
const JUMP: f64 = 4.5;
const PEAK_JUMP: f64 = 8.0;
/// By how much one channel's error may exceed that of the next.
const LONE_CHANNEL: f64 = 8.0;
/// An error that follows the values may be this many times the largest so far, and this many units.
const BIAS_JUMP: f64 = 1.5;
const LEAST_BIAS: f64 = 16.0;
/// What the errors are taken to be at the start, in units of the type's rounding.
const START: f64 = 1.5;
const PEAK_START: f64 = 6.0;
/// How many tensors back a layer's inputs are looked for.
const RECENT: usize = 3;
/// So few elements may all have cancelled out.
const FEW: usize = 16;

/// The errors of the tensors that have been explained so far.
#[derive(Default)]
pub(super) struct History {
    relative: f64,
    peak: f64,
    absolute: [f64; RECENT],
    in_a_channel: [f64; RECENT],
}

/// The errors of a pair, less what the smallest numbers of a type or of a file lose.
struct Errors {
    absolute: f64,
    relative: f64,
    /// Over the deviation from the mean, which is what a normalisation will make of it.
    centred: f64,
    peak: f64,
    /// The part of `relative` that is in proportion to the values.
    bias: f64,
}

impl Errors {
    fn of(difference: &Difference, finest: f64) -> Self {
        let (count, sums) = (difference.elements.max(1) as f64, &difference.sums);
        let (whole, mean) = ((sums.squares[2] / count).sqrt(), sums.values / count);
        let absolute = (whole - finest).max(0.0);
        let kept = if absolute > 0.0 { absolute / whole } else { 0.0 };
        let (relative, deviation) =
            (difference.relative_error * kept, (sums.squares[0] / count - mean * mean).sqrt());
        let has_spread = difference.elements > FEW && deviation > 2.0 * whole;
        let centred = if has_spread { relative.max(absolute / deviation) } else { relative };
        let [a, b, errors] = sums.squares;
        let bias = if has_spread { kept * ((b - a - errors) / (2.0 * a)).abs() } else { 0.0 };
        Self { absolute, relative, centred, peak: difference.peak * kept, bias }
    }
}

impl History {
    /// The relative error that a pair may have, and how many times too large its error is.
    pub(super) fn judge(
        &self,
        difference: &Difference,
        precision: Precision,
        finest: f64,
    ) -> (f64, f64) {
        let (unit, errors) = (precision.unit(), Errors::of(difference, finest));
        // However slowly it has grown, this much is no rounding.
        let most = (100.0 * unit).clamp(0.05, 0.5);
        let allowed = (JUMP * self.relative.max(START * unit)).min(most);
        let mut excess = (errors.relative / allowed)
            .max(errors.peak / (PEAK_JUMP * self.peak.max(PEAK_START * unit)));
        excess = excess.max(errors.bias / (BIAS_JUMP * self.relative).max(LEAST_BIAS * unit));
        let squashes = difference.sums.largest <= 1.0 || difference.elements <= FEW;
        let has_shrunk = squashes || errors.relative <= (64.0 * unit).min(0.1);
        let inherited = self.absolute.into_iter().fold(0.0, f64::max);
        if has_shrunk
            && errors.absolute <= inherited
            && errors.peak <= PEAK_JUMP * PEAK_START * errors.relative
        {
            excess = excess.min(1.0);
        }
        let Standing { relative: [first, second], absolute, .. } = difference.channels;
        // A large value that cancels out leaves its error behind, in one channel.
        let is_new = absolute > 2.0 * self.in_a_channel.into_iter().fold(finest, f64::max);
        if is_new && !squashes {
            excess = excess.max(first / (LONE_CHANNEL * second.max(unit)));
        }
        (allowed, excess)
    }

    pub(super) fn add(&mut self, difference: &Difference, finest: f64) {
        let errors = Errors::of(difference, finest);
        if errors.absolute == 0.0 {
            return;
        }
        self.absolute.rotate_right(1);
        self.absolute[0] = errors.absolute;
        self.in_a_channel.rotate_right(1);
        self.in_a_channel[0] = difference.channels.largest;
        // Values within the tolerance may be so small that their relative error means nothing.
        if difference.outside > 0 && difference.elements > FEW {
            (self.relative, self.peak) =
                (self.relative.max(errors.centred), self.peak.max(errors.peak));
        }
    }
}
