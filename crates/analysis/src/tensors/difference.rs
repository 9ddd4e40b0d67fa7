//! How far two tensors are apart, in one pass over both.

use super::channels::{Channels, Standing};
use super::dtype::BLOCK;
use super::sums::{Sums, Tolerance};
use super::tensor::{Block, Tensor};
use anyhow::Result;
use serde::Serialize;

/// Past this, every f32 is a whole number.
const ALWAYS_WHOLE: f64 = 16_777_216.0;
/// No mask is made of a higher number.
const MASKS_FROM: f64 = 9800.0;

/// The figures of one pair.
#[derive(Default, Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/report-json.md")]
pub struct Difference {
    pub differs: bool,
    pub shape_a: Vec<usize>,
    pub shape_b: Vec<usize>,
    /// How many were compared. None are if the sizes differ.
    pub elements: usize,
    pub outside: usize,
    /// Infinite where only one side is NaN or infinite.
    pub max_error: f64,
    /// The error's root mean square over that of the values.
    pub relative_error: f64,
    /// Over the elements that are finite on both sides. NaN if one side is all zeros.
    pub cosine: f64,
    pub worst: Option<Worst>,
    #[serde(skip)]
    pub(super) sums: Sums,
    /// The largest error of an element, over its size and the tensor's root mean square together.
    #[serde(skip)]
    pub(super) peak: f64,
    #[serde(skip)]
    pub(super) channels: Standing,
    /// Whether both hold only whole numbers, as indices and masks do.
    #[serde(skip)]
    pub(super) are_whole: bool,
}

/// The element with the largest error, among those outside the tolerance if there are any.
#[derive(Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/report-json.md")]
pub struct Worst {
    pub index: Vec<usize>,
    pub a: f64,
    pub b: f64,
}

impl Difference {
    /// Whether the shapes differ by more than ones or flattening.
    pub fn shapes_differ(&self) -> bool {
        // A flattened axis ends where one of the others does.
        let ends = |shape: &[usize]| -> Vec<usize> {
            let strides = (1..shape.len()).map(|axis| shape[axis..].iter().product());
            strides.filter(|it| (2..shape.iter().product()).contains(it)).collect()
        };
        let (a, b) = (ends(&self.shape_a), ends(&self.shape_b));
        let is_in = |some: &[usize], all: &[usize]| some.iter().all(|it| all.contains(it));
        self.elements > 0 && !is_in(&a, &b) && !is_in(&b, &a)
    }
}

/// `expects_rounding` is for sides of different precision, whose masks may be different numbers.
pub(super) fn measure(
    a: &mut Tensor,
    b: &mut Tensor,
    tolerance: Tolerance,
    expects_rounding: bool,
) -> Result<Difference> {
    let shapes =
        Difference { shape_a: a.shape.clone(), shape_b: b.shape.clone(), ..Difference::default() };
    let (shorter, longer) = if a.len() <= b.len() { (&*a, &*b) } else { (&*b, &*a) };
    let item = |it: &Tensor| it.len().checked_div(it.shape.first().copied().unwrap_or(1));
    if a.len() != b.len() && !(shorter.is_cut && item(shorter) == item(longer)) {
        let (max_error, relative_error) = (f64::INFINITY, f64::INFINITY);
        return Ok(Difference {
            differs: true,
            max_error,
            relative_error,
            cosine: f64::NAN,
            ..shapes
        });
    }
    // Text pads a shape with ones, so the shorter form is the true one.
    let shape =
        if a.len() == b.len() && b.shape.len() < a.shape.len() { &b.shape } else { &shorter.shape };
    let (elements, shape) = (shorter.len(), shape.clone());
    let tolerance = Tolerance { atol: tolerance.atol + a.rounding + b.rounding, ..tolerance };
    let mut pass = Pass { tolerance, expects_rounding, are_whole: true, ..Pass::default() };
    if expects_rounding {
        pass.channels = Channels::of(&shape, elements);
    }
    let [mut block_a, mut block_b] = <[Block; 2]>::default();
    while pass.done < elements {
        let count = BLOCK.min(elements - pass.done);
        a.read(count, &mut block_a)?;
        b.read(count, &mut block_b)?;
        pass.block([(a, &mut block_a), (b, &mut block_b)], count);
    }
    let Pass { sums, outside, max_error, .. } = pass;
    let mut difference = Difference {
        elements,
        outside,
        max_error,
        relative_error: if sums.squares[2] == 0.0 {
            0.0
        } else {
            (sums.squares[2] / sums.squares[0].max(sums.squares[1])).sqrt()
        },
        cosine: if max_error == 0.0 { 1.0 } else { sums.cosine() },
        worst: pass.worst.map(|(index, a, b)| Worst { index: unravel(index, &shape), a, b }),
        sums,
        peak: pass.peak_ratio(pass.peak),
        channels: pass.channels.standing(elements),
        are_whole: pass.are_whole && sums.largest < ALWAYS_WHOLE,
        ..shapes
    };
    difference.differs = outside > 0 || difference.shapes_differ();
    Ok(difference)
}

#[derive(Default)]
struct Pass {
    tolerance: Tolerance,
    expects_rounding: bool,
    done: usize,
    sums: Sums,
    outside: usize,
    max_error: f64,
    are_whole: bool,
    /// Whether the worst is outside the tolerance, and its error. Then its place and its values.
    worst_rank: (bool, f64),
    worst: Option<(usize, f64, f64)>,
    /// The error and the size of the element that stands out most.
    peak: (f64, f64),
    channels: Channels,
}

impl Pass {
    fn block(&mut self, [(a, x), (b, y)]: [(&Tensor, &mut Block); 2], count: usize) {
        let mut sums = Sums::of(&x.real[..count], &y.real[..count], self.tolerance);
        let is_plain = |it: &Tensor| it.dtype.precision().is_some() && !it.dtype.is_complex();
        let may_have_masks = self.expects_rounding && sums.largest > MASKS_FROM;
        let is_ordinary = is_plain(a)
            && is_plain(b)
            && sums.squares.iter().all(|it| it.is_finite())
            && !may_have_masks;
        if is_ordinary {
            (self.outside, self.max_error) =
                (self.outside + sums.outside as usize, self.max_error.max(sums.max_error));
            if (sums.outside > 0.0, sums.max_error) > self.worst_rank {
                for (index, (&x, &y)) in x.real[..count].iter().zip(&y.real).enumerate() {
                    let error = (x - y).abs();
                    self.rank(
                        index,
                        [x, y],
                        (self.tolerance.is_exceeded(error, [x.abs(), y.abs()]), error),
                    );
                }
            }
        } else {
            (0..count).for_each(|index| self.element([(a, x), (b, y)], index));
            sums = Sums::of(&x.real[..count], &y.real[..count], self.tolerance);
            sums.add(&Sums::of(&x.imaginary[..count], &y.imaginary[..count], self.tolerance));
        }
        let is_whole = |side: &Block| {
            side.real[..count].iter().chain(&side.imaginary[..count]).all(|it| it.fract() == 0.0)
        };
        self.are_whole = self.are_whole && is_whole(x) && is_whole(y);
        self.sums.add(&sums);
        self.channels.add(self.done, &x.real[..count], &y.real[..count]);
        self.done += count;
        if self.expects_rounding
            && self.peak_ratio((sums.max_error, 0.0)) > self.peak_ratio(self.peak)
        {
            self.find_peak(&x.real[..count], &y.real[..count]);
        }
    }

    /// Compares one element of any type. Sets it to zero on both sides if it must stay out of the sums.
    fn element(&mut self, [(a, x), (b, y)]: [(&Tensor, &mut Block); 2], index: usize) {
        let values @ [p, q] = [x.real[index], y.real[index]];
        let [i, j] = [x.imaginary[index], y.imaginary[index]];
        let are_finite = [p, q, i, j].iter().all(|it| it.is_finite());
        let are_masks = self.expects_rounding && is_mask(p) && is_mask(q);
        let is_same = |x: f64, y: f64| x == y || (x.is_nan() && y.is_nan());
        let rank = if a.dtype.precision().is_none() && b.dtype.precision().is_none() {
            let error = a.dtype.integer(&x.bytes, index).abs_diff(b.dtype.integer(&y.bytes, index));
            (error > 0, error as f64)
        } else if are_masks || (is_same(p, q) && is_same(i, j)) {
            (false, 0.0)
        } else if are_finite {
            let error = (p - q).hypot(i - j);
            (self.tolerance.is_exceeded(error, [p.hypot(i), q.hypot(j)]), error)
        } else {
            (true, f64::INFINITY)
        };
        (self.outside, self.max_error) =
            (self.outside + usize::from(rank.0), self.max_error.max(rank.1));
        self.rank(index, values, rank);
        if are_masks || !are_finite {
            (x.real[index], y.real[index], x.imaginary[index], y.imaginary[index]) =
                Default::default();
        }
    }

    #[inline]
    fn rank(&mut self, index: usize, [a, b]: [f64; 2], rank: (bool, f64)) {
        if rank > self.worst_rank {
            (self.worst_rank, self.worst) = (rank, Some((self.done + index, a, b)));
        }
    }

    /// The root mean square of the values so far.
    fn typical(&self) -> f64 {
        (self.sums.squares[0].max(self.sums.squares[1]) / self.done as f64).sqrt()
    }

    fn peak_ratio(&self, (error, size): (f64, f64)) -> f64 {
        if error == 0.0 { 0.0 } else { error / (size + self.typical()) }
    }

    fn find_peak(&mut self, a: &[f64], b: &[f64]) {
        let (typical, mut best) = (self.typical(), self.peak_ratio(self.peak));
        for (a, b) in a.iter().zip(b) {
            let (error, size) = ((a - b).abs(), a.abs().min(b.abs()));
            if error > best * (size + typical) {
                (self.peak, best) = ((error, size), error / (size + typical));
            }
        }
    }
}

/// Attention is masked by adding -10,000, the lowest f16, or a number far below those.
fn is_mask(value: f64) -> bool {
    value <= -1e8 || (value + 10_000.0).abs() <= 128.0 || (value + 65_504.0).abs() <= 128.0
}

fn unravel(mut flat: usize, shape: &[usize]) -> Vec<usize> {
    let mut index = shape.to_vec();
    for place in index.iter_mut().rev() {
        (*place, flat) = (flat % *place, flat / *place);
    }
    index
}
