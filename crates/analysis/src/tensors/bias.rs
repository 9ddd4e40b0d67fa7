//! Finds one factor or one offset that is the whole of a small error in f32.
//!
//! Rounding is noise, and so are the errors of TF32 and of most approximate functions. If taking out
//! one number leaves only f32's rounding, that number is a fault, even far inside the tolerance.
//! The exception is a number that was itself computed, such as a softmax's sum or a mean: its
//! rounding is shared by all the values.

use super::difference::Difference;
use super::dtype::Precision;
use super::scale::{MASKS_BELOW, each_sampled_block};
use super::tensor::{Block, Tensor};
use anyhow::Result;
use rustc_hash::FxHashSet;

/// What the number leaves of the error is at most this share of it.
const LEFT: f64 = 0.1;
/// How many different sizes must each follow it. A mask or a constant has one, whatever its length.
const WITNESSES: usize = 8;
/// Values that deviate by less than this share of their size are as good as constant. Over so
/// narrow a range, any smooth error looks like an offset.
const VARIED: f64 = 0.1;

/// How B follows from A.
#[derive(Clone, Copy)]
pub(super) enum Bias {
    Factor(f64),
    Offset(f64),
}

/// What the tensors before a pair can account for.
pub(super) struct Inheritance {
    /// The relative error that is noise.
    pub(super) noise: f64,
    /// The relative and the absolute error that one number among them may pass on to all the values.
    pub(super) factor: f64,
    pub(super) offset: f64,
    /// The largest of their values, whose rounding a mean of them has.
    pub(super) largest: f64,
}

struct Sample {
    value: f64,
    error: f64,
}

pub(super) fn find(
    tensors: [Tensor; 2],
    difference: &Difference,
    inherited: &Inheritance,
) -> Result<Option<Bias>> {
    if tensors.iter().any(|tensor| tensor.dtype.is_complex()) {
        return Ok(None);
    }
    let samples = samples(tensors)?;
    let mean =
        |of: &dyn Fn(&Sample) -> f64| samples.iter().map(of).sum::<f64>() / samples.len() as f64;
    let squares = mean(&|sample| sample.value.powi(2));
    let variance = squares - mean(&|sample| sample.value).powi(2);
    if variance < VARIED.powi(2) * squares {
        return Ok(None);
    }
    let error = mean(&|sample| sample.error.powi(2)).sqrt();
    let most_left = (LEFT * error).min(inherited.noise * squares.sqrt());
    let fits = |model: &dyn Fn(f64) -> f64| {
        let left = |sample: &Sample| (sample.error - model(sample.value)).abs();
        let follows = |sample: &&Sample| left(sample) < LEFT * model(sample.value).abs();
        let sizes = samples.iter().filter(follows).map(|sample| sample.value.abs().to_bits());
        mean(&|sample| left(sample).powi(2)).sqrt() <= most_left
            && FxHashSet::from_iter(sizes).len() >= WITNESSES
    };

    let of_a_sum = rounding_of_a_sum(difference);
    let slope = mean(&|sample| sample.value * sample.error) / squares;
    if slope.abs() > inherited.factor.max(of_a_sum) && fits(&|value| slope * value) {
        return Ok(Some(Bias::Factor(1.0 + slope)));
    }
    let offset = mean(&|sample| sample.error);
    let of_a_mean = of_a_sum * inherited.largest.max(difference.largest);
    let is_offset = offset.abs() > inherited.offset.max(of_a_mean) && fits(&|_| offset);
    Ok(is_offset.then_some(Bias::Offset(offset)))
}

/// By what share a sum that all the values depend on may be off. That of a lone row, as in a softmax
/// for one token, may lose each small term. Several rows would have to err alike.
fn rounding_of_a_sum(difference: &Difference) -> f64 {
    let Difference { elements, shape_a, shape_b, .. } = difference;
    let is_one_row = shape_a.contains(elements) && shape_b.contains(elements);
    let roundings = if is_one_row { *elements as f64 } else { (*elements as f64).sqrt() };
    roundings * Precision::F32.unit()
}

fn samples([mut a, mut b]: [Tensor; 2]) -> Result<Vec<Sample>> {
    let mut samples = Vec::new();
    let mut theirs = Block::default();
    // A batch limit may have cut either side short.
    let sign = if b.len() < a.len() { -1.0 } else { 1.0 };
    if sign < 0.0 {
        std::mem::swap(&mut a, &mut b);
    }
    each_sampled_block(&mut a, |number, values| {
        b.read_block(number, &mut theirs)?;
        let pairs = values.iter().zip(theirs.real);
        let pairs = pairs.map(|(&value, other)| Sample { value, error: sign * (other - value) });
        // Masks, and what a ReLU has cleared, say nothing.
        let is_a_result = |sample: &Sample| {
            sample.error.is_finite()
                && (sample.error != 0.0 || sample.value != 0.0 && sample.value > MASKS_BELOW)
        };
        samples.extend(pairs.filter(is_a_result));
        Ok(samples.len())
    })?;
    Ok(samples)
}
