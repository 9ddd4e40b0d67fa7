//! Tells rounding from a fault.
//!
//! Rounding adds a little error in each layer, so the relative error creeps up. It errs both ways,
//! and everywhere. A fault stands out from that in one of five ways, each a [`Sign`].
//!
//! Some healthy layers do make the relative error jump, by making the values smaller and not their
//! error larger: a softmax, a difference, a mean. So a tensor may also have the absolute error of
//! those just before it. The factors here are set from the models of `cargo xtask bench diff`.

use super::bias::Inheritance;
use super::channels::Standing;
use super::difference::Difference;
use super::dtype::Precision;
use super::scale::{LEAST_SQUASHED, Scale};
use super::spread::Element;
use serde::Serialize;
use std::collections::VecDeque;

/// By how much the error may exceed the largest so far: over all elements, in the worst, and in scale.
pub(super) const JUMP: f64 = 4.5;
const PEAK_JUMP: f64 = 8.0;
const SLOPE_JUMP: f64 = 1.5;
/// A deep layer's errors are alike in many elements, and this share of them may look like a scale.
const SLOPE_OF_INHERITED: f64 = 0.75;
/// What the largest so far is at least taken to be, in units of the type's rounding.
const LEAST_ERROR: f64 = 1.5;
const LEAST_PEAK: f64 = 6.0;
const LEAST_SLOPE: f64 = 3.0;
/// The first error may have built up in layers that were not dumped, as a gradient's has. It may
/// be this many units, and that of its worst element this many times more.
const FIRST_ERROR: f64 = 12.0;
const FIRST_PEAK: f64 = 16.0;
/// By how much one channel's error may exceed that of the next.
const LONE_CHANNEL: f64 = 8.0;
/// The unit of f32 and f64. Two runtimes add up in different orders, and approximate functions
/// differently, which loses about five bits of an f32.
const FINEST_UNIT: f64 = 1.0 / (1 << 19) as f64;
/// A relative error that is past what f32's rounding explains, with nothing before it.
pub(super) const PAST_F32: f64 = FIRST_ERROR * FINEST_UNIT;
/// How many tensors back a layer's inputs are looked for, and the terms of a sum that has cancelled out.
const RECENT: usize = 3;
const RECENT_TERMS: usize = 8;
/// A softmax or a sigmoid makes a relative error of its input's absolute one. The large logits,
/// which count most, may have this many times the usual error.
const OF_LOGITS: f64 = 8.0;
/// Where a sum has cancelled out, what the finer type leaves is under this share of what the coarser does.
const LEFT_BY_FINER: f64 = 0.25;
/// Two sides with a lower cosine are not alike. Noise in a few channels reaches 0.5 by chance.
const ALIKE: f64 = 0.9;
/// So few elements may all have cancelled out.
const FEW: usize = 16;

/// What shows that an error is no rounding.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Sign {
    /// It is far larger than in any tensor before.
    Jump,
    /// It follows the values.
    Scale,
    /// It is the same in all the values.
    Offset,
    /// One element's is far larger than that of any before.
    Element,
    /// One channel's is far larger than that of any other.
    Channel,
}

pub(super) enum Judgement {
    Rounding,
    /// Both sides hold only the rounding error of a sum that is truly zero, such as the gradient of
    /// the bias of attention's keys.
    Cancelled,
    Fault(Sign),
}

/// The errors of a pair, less what the smallest numbers of a type or of a file lose.
pub(super) struct Errors {
    elements: usize,
    /// Root mean squares, with massive values damped and as they are.
    absolute: f64,
    undamped: f64,
    relative: f64,
    /// Over the deviation from the mean, which is what a normalisation will make of it.
    centred: f64,
    peak: f64,
    peak_element: Element,
    /// The part of `relative` that is in proportion to the values, and how much of that chance explains.
    slope: f64,
    chance_slope: f64,
    /// By what share the norms differ, with massive values as they are.
    of_norms: f64,
    cosine: f64,
    largest: f64,
    /// The root mean square of the side with the finer type, if they differ in type.
    finer_size: Option<f64>,
    scale: Scale,
    channels: Standing,
}

impl Errors {
    /// Nothing if the figures are out of range, and so can excuse nothing.
    pub(super) fn of(
        difference: &Difference,
        finest: f64,
        finer_side: Option<usize>,
    ) -> Option<Self> {
        let Difference { elements, largest, spread, .. } = *difference;
        let sums = spread.damped;
        let whole_relative = sums.relative_error().filter(|_| difference.max_error.is_finite())?;
        let root_mean = |squares: f64| (squares / elements as f64).sqrt();
        let absolute = (root_mean(sums.errors) - finest).max(0.0);
        let kept = absolute / root_mean(sums.errors);
        let relative = whole_relative * kept;

        let mean = sums.a_values / elements as f64;
        let deviation = (sums.a_squares / elements as f64 - mean * mean).max(0.0).sqrt();
        let slope = sums.slope().abs();
        let scatter = root_mean((sums.errors - slope * slope * sums.a_squares).max(0.0));
        // The slope rests on at least this many values. Where one value has it all, or all are
        // alike, any error looks like a scale.
        let witnesses = sums.a_squares / largest.min(spread.scale.cap).powi(2);
        let has_variety = elements > FEW && witnesses >= 3.0 && deviation > 2.0 * scatter;
        Some(Self {
            elements,
            absolute,
            undamped: (root_mean(difference.sums.errors) - finest).max(0.0),
            relative,
            centred: if has_variety { relative.max(absolute / deviation) } else { relative },
            peak: spread.peak * ((difference.max_error - finest) / difference.max_error).max(0.0),
            peak_element: spread.peak_element,
            slope: if has_variety { slope * kept } else { 0.0 },
            chance_slope: scatter / root_mean(sums.a_squares) * (3.0 / witnesses.sqrt()).max(1.0),
            // `max` makes 0 of a NaN.
            of_norms: difference.sums.slope().abs().max(0.0).min(difference.relative_error),
            cosine: sums.cosine(),
            largest,
            finer_size: finer_side.map(|side| root_mean([sums.a_squares, sums.b_squares][side])),
            scale: spread.scale,
            channels: spread.channels,
        })
    }

    /// Whether the two sides have nothing in common.
    fn are_unrelated(&self) -> bool {
        self.relative > 0.5 && (self.cosine.is_nan() || self.cosine.abs() < ALIKE)
    }

    /// Whether one side is plainly a multiple of the other, which even a few elements can show.
    fn is_a_multiple(&self) -> bool {
        self.elements >= 3 && self.relative > 0.2 && self.cosine.abs() > 0.999
    }

    /// Whether its layer may have made small values of large ones.
    fn may_be_squashed(&self) -> bool {
        (LEAST_SQUASHED..=1.0).contains(&self.largest) || self.elements <= FEW
    }
}

/// What is kept of a tensor whose error has been explained.
struct Past {
    elements: usize,
    absolute: f64,
    /// The scale that a later layer may make of its error.
    as_a_scale: f64,
    peak_element: Element,
    channels: Standing,
}

/// The errors of the tensors that have been explained so far.
#[derive(Default)]
pub(super) struct History {
    /// Whether their order says nothing of which comes from which.
    is_unordered: bool,
    past: Vec<Past>,
    relative: f64,
    peak: f64,
    slope: f64,
    /// Of the latest tensors, even those with no error or few values.
    recent: VecDeque<Recent>,
}

struct Recent {
    relative: f64,
    absolute: f64,
    largest: f64,
}

fn unit_of(precision: Precision) -> f64 {
    precision.unit().max(FINEST_UNIT)
}

impl History {
    pub(super) fn new(is_unordered: bool) -> Self {
        Self { is_unordered, ..Self::default() }
    }

    /// The relative error that the next pair may have.
    pub(super) fn allowance(&self, precision: Precision) -> f64 {
        let unit = unit_of(precision);
        // However slowly it has grown, this much is no rounding.
        let most = if unit == FINEST_UNIT { 1e-3 } else { (100.0 * unit).clamp(0.05, 0.5) };
        if self.past.is_empty() {
            return (FIRST_ERROR * unit).min(most);
        }
        (JUMP * self.relative.max(LEAST_ERROR * unit)).min(most)
    }

    pub(super) fn judge(&self, errors: &Errors, precision: Precision) -> Judgement {
        let unit = unit_of(precision);
        let inherited = self.latest(RECENT_TERMS).map(|past| past.as_a_scale).fold(0.0, f64::max);
        let allowed_slope = (SLOPE_JUMP * self.slope.max(LEAST_SLOPE * unit))
            .max(inherited)
            .max(errors.chance_slope);
        let mut allowed_peak = PEAK_JUMP * self.peak.max(LEAST_PEAK * unit);
        if self.past.is_empty() {
            allowed_peak = allowed_peak.max(FIRST_PEAK * errors.relative);
        }
        // A product of a large factor and a cancelled sum is small, and has the error of a large value.
        if errors.scale.has_a_long_tail {
            allowed_peak *= PEAK_JUMP;
        }
        let is_inherited = self.is_inherited(errors, unit);
        if errors.are_unrelated() && self.has_cancelled(errors) {
            Judgement::Cancelled
        } else if errors.relative > self.allowance(precision) && !is_inherited {
            Judgement::Fault(Sign::Jump)
        } else if errors.slope > allowed_slope || errors.is_a_multiple() {
            Judgement::Fault(Sign::Scale)
        } else if self.has_a_lone_channel(errors, unit) {
            Judgement::Fault(Sign::Channel)
        } else if errors.peak > allowed_peak && !is_inherited && !self.had_its_peak(errors) {
            Judgement::Fault(Sign::Element)
        } else {
            Judgement::Rounding
        }
    }

    /// Whether a pair in f32 has far more error than rounding has made so far, whatever the tolerance says.
    pub(super) fn is_a_jump_in_f32(&self, errors: &Errors) -> bool {
        errors.relative > PAST_F32.max(JUMP * self.relative)
            && !self.is_inherited(errors, FINEST_UNIT)
    }

    pub(super) fn inheritance(&self) -> Inheritance {
        let most = |of: fn(&Recent) -> f64| self.recent.iter().map(of).fold(0.0, f64::max);
        Inheritance {
            noise: FINEST_UNIT.max(JUMP * self.relative),
            factor: JUMP * most(|recent| recent.relative),
            offset: JUMP * most(|recent| recent.absolute),
            largest: most(|recent| recent.largest),
        }
    }

    pub(super) fn add(&mut self, errors: &Errors) {
        self.note(Recent {
            relative: errors.relative,
            absolute: errors.undamped,
            largest: errors.largest,
        });
        if errors.absolute == 0.0 {
            return;
        }
        let Errors { elements, absolute, peak_element, channels, .. } = *errors;
        // What has nearly cancelled out says nothing of the errors to come.
        let is_telling = elements > FEW && errors.cosine > ALIKE;
        // A normalisation divides every value by a norm, which one massive value may make.
        let as_a_scale = (SLOPE_OF_INHERITED * errors.relative).max(SLOPE_JUMP * errors.of_norms);
        let as_a_scale = if is_telling { as_a_scale } else { 0.0 };
        self.past.push(Past { elements, absolute, as_a_scale, peak_element, channels });
        if is_telling {
            self.relative = self.relative.max(errors.centred);
            self.peak = self.peak.max(errors.peak);
            self.slope = self.slope.max(errors.slope);
        }
    }

    /// For a pair with no error.
    pub(super) fn add_equal(&mut self, difference: &Difference) {
        self.note(Recent { relative: 0.0, absolute: 0.0, largest: difference.largest });
    }

    fn note(&mut self, recent: Recent) {
        self.recent.push_front(recent);
        self.recent.truncate(RECENT_TERMS);
    }

    fn latest(&self, count: usize) -> impl Iterator<Item = &Past> {
        self.past.iter().rev().take(count)
    }

    /// Whether the values have shrunk, and the error is still that of the layer's inputs.
    fn is_inherited(&self, errors: &Errors, unit: f64) -> bool {
        let most_shrunk = (64.0 * unit).clamp(1e-3, 0.1);
        let has_shrunk = errors.may_be_squashed() || errors.relative <= most_shrunk;
        let is_even = errors.peak <= PEAK_JUMP * LEAST_PEAK * errors.relative;
        let explains = |past: &Past| {
            let of_logits = (OF_LOGITS * past.absolute).max(most_shrunk);
            errors.undamped <= past.absolute
                && (!errors.scale.are_probabilities || errors.relative <= of_logits)
        };
        let is_like_its_partner = errors.elements <= FEW || !errors.are_unrelated();
        has_shrunk
            && is_even
            && is_like_its_partner
            && !errors.is_a_multiple()
            && self.latest(RECENT).any(explains)
    }

    /// Whether a larger tensor, of which this may be a sum, has an error as large as all of this.
    fn has_cancelled(&self, errors: &Errors) -> bool {
        let mut terms = self.latest(if self.is_unordered { usize::MAX } else { RECENT_TERMS });
        errors.finer_size.is_none_or(|size| size <= LEFT_BY_FINER * errors.undamped)
            && terms.any(|past| past.elements > errors.elements && errors.undamped <= past.absolute)
    }

    /// Whether its worst element was as far off in an input. A ReLU may clear all the large values around it.
    fn had_its_peak(&self, errors: &Errors) -> bool {
        let Element { place, error } = errors.peak_element;
        self.latest(RECENT).filter(|past| past.elements == errors.elements).any(|past| {
            let was_its_peak = past.peak_element.place == place && error <= past.peak_element.error;
            was_its_peak || past.channels.most_at(place).is_some_and(|most| error <= most)
        })
    }

    fn has_a_lone_channel(&self, errors: &Errors, unit: f64) -> bool {
        let Standing { first, second, .. } = errors.channels;
        // A massive value that cancels out leaves its error behind, in its own channel.
        let left_it = |past: &Past| {
            let loudest = past.channels.loudest;
            loudest.index == first.index && first.error <= 2.0 * loudest.error
        };
        first.relative > LONE_CHANNEL * second.relative.max(unit / 2.0)
            && errors.absolute > 0.0
            && !errors.may_be_squashed()
            && !self.past.iter().any(left_it)
    }
}
