//! How far two tensors are apart, in one pass over both.

use super::channels::Channels;
use super::dtype::{BLOCK, DType};
use super::scale::{MASKS_BELOW, Scale};
use super::spread::{Spread, Spreading};
use super::sums::{Extremes, Sums, Tolerance, count, larger};
use super::tensor::{Block, Tensor};
use anyhow::Result;
use serde::Serialize;
use std::collections::BTreeSet;

/// Past this, every f32 is a whole number. One of half the size is whole half the time.
const ALWAYS_WHOLE: f64 = 8_388_608.0;
/// Values are taken for indices if they would all be whole by a smaller chance than this.
const WHOLE_BY_CHANCE: f64 = 0.01;
/// The default `atol` is at most this share of a tensor's typical value: a tenth of the default `rtol`.
const ATOL_OF_TYPICAL: f64 = 1e-4;

/// The figures of one pair.
#[derive(Default, Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/reference/report-json.md")]
pub struct Difference {
    pub differs: bool,
    pub shape_a: Vec<usize>,
    pub shape_b: Vec<usize>,
    /// How many were compared. None are if the sizes differ.
    pub elements: usize,
    /// The absolute part of this pair's tolerance.
    pub atol: f64,
    pub outside: usize,
    /// Infinite where only one side is NaN or infinite.
    pub max_error: f64,
    /// The error's root mean square over that of the values.
    pub relative_error: f64,
    /// The same, with each massive value counted as a merely large one.
    pub damped_error: f64,
    /// Over the elements that are finite on both sides. NaN if one side is all zeros.
    pub cosine: f64,
    pub worst: Option<Worst>,
    /// Of the elements that are finite on both sides.
    #[serde(skip)]
    pub(super) sums: Sums,
    #[serde(skip)]
    pub(super) largest: f64,
    #[serde(skip)]
    pub(super) spread: Spread,
    /// Whether both hold only whole numbers, as indices and masks do.
    #[serde(skip)]
    pub(super) are_whole: bool,
}

/// The element with the largest error, among those outside the tolerance if there are any.
#[derive(Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/reference/report-json.md")]
pub struct Worst {
    pub index: Vec<usize>,
    pub a: f64,
    pub b: f64,
}

impl Difference {
    /// Whether the sizes are such that values could be compared, but the shapes differ by more than
    /// ones or flattening.
    pub fn shapes_differ(&self) -> bool {
        let a = cuts(&self.shape_a);
        let b = cuts(&self.shape_b);
        let are_empty = self.shape_a.contains(&0) && self.shape_b.contains(&0);
        (self.elements > 0 || are_empty) && !a.is_subset(&b) && !b.is_subset(&a)
    }
}

/// A place between two axes. Flattening only takes such places away.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Cut {
    /// With the number of elements after it.
    Inner(usize),
    /// With the number before it, where there are none after.
    Outer(usize),
}

fn cuts(shape: &[usize]) -> BTreeSet<Cut> {
    let cut = |axis: usize| {
        let outer: usize = shape[..axis].iter().product();
        match shape[axis..].iter().product() {
            inner if inner == 1 || outer == 1 => None,
            0 => Some(Cut::Outer(outer)),
            inner => Some(Cut::Inner(inner)),
        }
    };
    (1..shape.len()).filter_map(cut).collect()
}

/// What two values are held to.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    pub(super) tolerance: Tolerance,
    /// Whether the user gave it. If not, its `atol` shrinks for a tensor of small values.
    pub(super) is_given: bool,
    /// Sides of different precision mask with different numbers.
    pub(super) masks_may_differ: bool,
}

pub(super) fn measure(a: &mut Tensor, b: &mut Tensor, rule: Rule) -> Result<Difference> {
    let shapes =
        Difference { shape_a: a.shape.clone(), shape_b: b.shape.clone(), ..Difference::default() };
    let Some(shape) = common_shape(a, b) else {
        return Ok(Difference {
            differs: true,
            max_error: f64::INFINITY,
            relative_error: f64::INFINITY,
            damped_error: f64::INFINITY,
            cosine: f64::NAN,
            ..shapes
        });
    };
    let elements = shape.iter().product();
    let mut pass =
        Pass { rule, tally: Tally { are_whole: true, ..Tally::default() }, spreading: None };
    if !rule.is_given && !a.dtype.is_integer() && !b.dtype.is_integer() {
        let scale = Scale::of(a)?;
        // Many devices make zero of anything less.
        let are_f64 = a.dtype == DType::F64 && b.dtype == DType::F64;
        let least = if are_f64 { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() };
        pass.rule.tolerance.atol =
            (ATOL_OF_TYPICAL * scale.typical).clamp(least, rule.tolerance.atol);
        pass.spreading = Some(Spreading::new(scale, Channels::of(&shape, elements)));
    }
    pass.rule.tolerance.atol += a.rounding + b.rounding;
    let [mut block_a, mut block_b] = <[Block; 2]>::default();
    while pass.tally.done < elements {
        let count = BLOCK.min(elements - pass.tally.done);
        a.read(count, &mut block_a)?;
        b.read(count, &mut block_b)?;
        pass.block([a.dtype, b.dtype], [&mut block_a, &mut block_b], count);
    }

    let Tally { sums, outside, max_error, max_finite_error, largest, .. } = pass.tally;
    let spread = pass.spreading.map(|spreading| spreading.finish(elements)).unwrap_or_default();
    let of_extremes = if max_finite_error == 0.0 { 0.0 } else { max_finite_error / largest };
    let relative_error = sums.relative_error().unwrap_or(of_extremes);
    let worst = |(place, [a, b]): (usize, [f64; 2])| Worst { index: unravel(place, &shape), a, b };
    let mut difference = Difference {
        elements,
        atol: pass.rule.tolerance.atol,
        outside,
        max_error,
        relative_error,
        damped_error: spread.damped.relative_error().unwrap_or(relative_error),
        cosine: if max_error == 0.0 { 1.0 } else { sums.cosine() },
        worst: pass.tally.worst.map(worst),
        sums,
        largest,
        spread,
        are_whole: pass.tally.are_whole
            && (largest / ALWAYS_WHOLE).powf(elements.max(1) as f64) < WHOLE_BY_CHANCE,
        ..shapes
    };
    difference.differs = outside > 0 || difference.shapes_differ();
    Ok(difference)
}

/// The shape of what both have, unless their sizes differ by more than a batch limit.
fn common_shape(a: &Tensor, b: &Tensor) -> Option<Vec<usize>> {
    if a.len() == b.len() {
        // Text pads a shape with ones, so the shorter form is the true one.
        return Some(if b.shape.len() < a.shape.len() { &b.shape } else { &a.shape }.clone());
    }
    let shorter = if a.len() < b.len() { a } else { b };
    let item = |tensor: &Tensor| tensor.len().checked_div(*tensor.shape.first().unwrap_or(&1));
    (shorter.is_cut && item(a) == item(b)).then(|| shorter.shape.clone())
}

struct Pass {
    rule: Rule,
    tally: Tally,
    spreading: Option<Spreading>,
}

#[derive(Default)]
struct Tally {
    done: usize,
    sums: Sums,
    largest: f64,
    outside: usize,
    max_error: f64,
    max_finite_error: f64,
    are_whole: bool,
    worst_rank: Rank,
    /// Its place and its values.
    worst: Option<(usize, [f64; 2])>,
}

/// How bad an element is.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
struct Rank {
    is_outside: bool,
    error: f64,
}

impl Tally {
    #[inline]
    fn rank(&mut self, index: usize, values: [f64; 2], rank: Rank) {
        if rank > self.worst_rank {
            self.worst_rank = rank;
            self.worst = Some((self.done + index, values));
        }
    }
}

impl Pass {
    fn block(&mut self, dtypes: [DType; 2], [a, b]: [&mut Block; 2], count: usize) {
        let rtol = self.rule.tolerance.rtol;
        let mut sums = Sums::of(&a.real[..count], &b.real[..count]);
        let mut most = Extremes::of(&a.real[..count], &b.real[..count], rtol);
        let are_plain = dtypes.iter().all(|dtype| !dtype.is_integer() && !dtype.is_complex());
        let may_have_masks = self.rule.masks_may_differ && most.size > -MASKS_BELOW;
        if are_plain && sums.are_finite() && !may_have_masks {
            self.plain_elements(&a.real[..count], &b.real[..count], most);
        } else {
            (0..count).for_each(|index| self.element(dtypes, [a, b], index));
            sums = Sums::of(&a.real[..count], &b.real[..count]);
            most = Extremes::of(&a.real[..count], &b.real[..count], rtol);
        }
        self.add([&a.real[..count], &b.real[..count]], &sums, &most);
        if dtypes.iter().any(|dtype| dtype.is_complex()) {
            let parts @ [a, b] = [&a.imaginary[..count], &b.imaginary[..count]];
            self.add(parts, &Sums::of(a, b), &Extremes::of(a, b, rtol));
        }
        self.tally.done += count;
    }

    fn add(&mut self, values: [&[f64]; 2], sums: &Sums, most: &Extremes) {
        let tally = &mut self.tally;
        let is_whole = |side: &&[f64]| side.iter().all(|&value| value == value as i64 as f64);
        tally.are_whole = tally.are_whole && values.iter().all(is_whole);
        tally.sums.add(sums);
        tally.largest = tally.largest.max(most.size);
        tally.max_finite_error = tally.max_finite_error.max(most.error);
        if let Some(spreading) = &mut self.spreading {
            spreading.add(tally.done, values, sums, most);
        }
    }

    /// Compares finite floats. Most blocks need no more than their extremes.
    fn plain_elements(&mut self, a: &[f64], b: &[f64], most: Extremes) {
        let tolerance = self.rule.tolerance;
        let is_outside =
            |a: f64, b: f64| tolerance.is_exceeded((a - b).abs(), larger(a.abs(), b.abs()));
        let highest = Rank { is_outside: most.past_rtol > tolerance.atol, error: most.error };
        self.tally.max_error = self.tally.max_error.max(most.error);
        if highest.is_outside {
            self.tally.outside += count(a, b, is_outside);
        }
        if highest > self.tally.worst_rank {
            for (index, (&a, &b)) in a.iter().zip(b).enumerate() {
                let rank = Rank { is_outside: is_outside(a, b), error: (a - b).abs() };
                self.tally.rank(index, [a, b], rank);
            }
        }
    }

    /// Compares one element of any type. Sets it to zero on both sides if it must stay out of the sums.
    fn element(&mut self, dtypes: [DType; 2], [a, b]: [&mut Block; 2], index: usize) {
        let real = [a.real[index], b.real[index]];
        let imaginary = [a.imaginary[index], b.imaginary[index]];
        let are_finite = real.iter().chain(&imaginary).all(|part| part.is_finite());
        let are_masks = (self.rule.masks_may_differ && real.into_iter().all(is_mask))
            || (!self.rule.is_given
                && real.contains(&f64::NEG_INFINITY)
                && real.into_iter().any(is_lowest));
        let is_same = |[a, b]: [f64; 2]| a == b || (a.is_nan() && b.is_nan());
        let rank = if dtypes.iter().all(|dtype| dtype.is_integer()) {
            let error =
                dtypes[0].integer(&a.bytes, index).abs_diff(dtypes[1].integer(&b.bytes, index));
            Rank { is_outside: error > 0, error: error as f64 }
        } else if are_masks || (is_same(real) && is_same(imaginary)) {
            Rank::default()
        } else if are_finite {
            let error = (real[0] - real[1]).hypot(imaginary[0] - imaginary[1]);
            let size = larger(real[0].hypot(imaginary[0]), real[1].hypot(imaginary[1]));
            Rank { is_outside: self.rule.tolerance.is_exceeded(error, size), error }
        } else {
            Rank { is_outside: true, error: f64::INFINITY }
        };
        self.tally.outside += usize::from(rank.is_outside);
        self.tally.max_error = self.tally.max_error.max(rank.error);
        self.tally.rank(index, real, rank);
        if are_masks || !are_finite {
            for side in [a, b] {
                side.real[index] = 0.0;
                side.imaginary[index] = 0.0;
            }
        }
    }
}

/// Attention is masked by adding -10,000, a type's lowest value, or a round number far below zero,
/// and two masks may be added up. Any other low value is a result, and -inf beside it is an overflow.
fn is_mask(value: f64) -> bool {
    // A little more than bf16's rounding.
    let is_near =
        |mask: f64| [mask, 2.0 * mask].iter().any(|mask| (-value / mask - 1.0).abs() < 0.007);
    let is_round = || is_near(10_f64.powf((-value).log10().round())) || is_near(4_294_967_296.0);
    value < MASKS_BELOW
        && (value <= -1e38 || is_near(1e4) || is_near(65_504.0) || (value < -0.99e8 && is_round()))
}

/// One runtime masks with -inf where another has the lowest f32 or bf16.
fn is_lowest(value: f64) -> bool {
    value == f64::from(f32::MIN) || value == f64::from(half::bf16::MIN)
}

fn unravel(mut flat: usize, shape: &[usize]) -> Vec<usize> {
    let mut index = shape.to_vec();
    for (at, length) in index.iter_mut().zip(shape).rev() {
        *at = flat % length;
        flat /= length;
    }
    index
}
