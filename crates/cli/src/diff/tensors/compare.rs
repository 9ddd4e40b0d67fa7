//! How far two tensors are apart.

use super::values::Values;
use serde::Serialize;

/// How many elements are widened at a time, so that a tensor is never in memory twice.
const BLOCK: usize = 1024;

#[derive(Clone, Copy, Serialize)]
pub(super) struct Tolerance {
    pub(super) atol: f64,
    pub(super) rtol: f64,
}

#[derive(Default, Serialize)]
pub(super) struct Difference {
    pub(super) differs: bool,
    pub(super) shape_a: Vec<usize>,
    pub(super) shape_b: Vec<usize>,
    /// How many were compared. None are if the sizes differ.
    pub(super) elements: usize,
    pub(super) outside: usize,
    /// Infinite where only one side is NaN or infinite.
    pub(super) max_error: f64,
    /// Over the elements that are finite on both sides. NaN if one side is all zeros.
    pub(super) cosine: f64,
    pub(super) worst: Option<Worst>,
}

/// The element with the largest error, among those outside the tolerance if there are any.
#[derive(Serialize)]
pub(super) struct Worst {
    pub(super) index: Vec<usize>,
    pub(super) a: f64,
    pub(super) b: f64,
}

pub(super) fn compare(a: &Values, b: &Values, tolerance: Tolerance) -> Difference {
    let shapes =
        Difference { shape_a: a.shape.clone(), shape_b: b.shape.clone(), ..Difference::default() };
    let (shorter, longer) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let item =
        |values: &Values| values.len().checked_div(values.shape.first().copied().unwrap_or(1));
    if a.len() != b.len() && !(shorter.is_cut && item(shorter) == item(longer)) {
        return Difference { differs: true, max_error: f64::INFINITY, cosine: f64::NAN, ..shapes };
    }

    let are_integers = a.dtype.is_integer() && b.dtype.is_integer();
    let atol = tolerance.atol + a.rounding + b.rounding;
    let (mut outside, mut max_error, mut worst) = (0, 0.0_f64, None);
    let (mut worst_rank, mut dot, mut squares) = ((false, 0.0), 0.0, [0.0; 2]);
    let (mut block_a, mut block_b) = ([0.0; BLOCK], [0.0; BLOCK]);
    for start in (0..shorter.len()).step_by(BLOCK) {
        let count = BLOCK.min(shorter.len() - start);
        a.widen(start, &mut block_a[..count]);
        b.widen(start, &mut block_b[..count]);
        for (index, (&x, &y)) in (start..start + count).zip(block_a.iter().zip(&block_b)) {
            let are_finite = x.is_finite() && y.is_finite();
            if are_finite {
                dot += x * y;
                squares = [squares[0] + x * x, squares[1] + y * y];
            }
            let (is_outside, error) = if are_integers {
                let error = a.integer(index).abs_diff(b.integer(index));
                (error > 0, error as f64)
            } else if are_finite {
                let error = (x - y).abs();
                (error > atol + tolerance.rtol * x.abs().max(y.abs()), error)
            } else if x == y || x.is_nan() && y.is_nan() {
                (false, 0.0)
            } else {
                (true, f64::INFINITY)
            };
            outside += usize::from(is_outside);
            max_error = max_error.max(error);
            if (is_outside, error) > worst_rank {
                (worst_rank, worst) = ((is_outside, error), Some((index, x, y)));
            }
        }
    }
    // Text pads a shape with ones, so the shorter form is the true one.
    let shape =
        if a.len() == b.len() && b.shape.len() < a.shape.len() { &b.shape } else { &shorter.shape };
    let cosine = dot / (squares[0].sqrt() * squares[1].sqrt());
    Difference {
        differs: outside > 0,
        elements: shorter.len(),
        outside,
        max_error,
        cosine: if max_error == 0.0 { 1.0 } else { cosine.clamp(-1.0, 1.0) },
        worst: worst.map(|(index, a, b)| Worst { index: unravel(index, shape), a, b }),
        ..shapes
    }
}

fn unravel(mut flat: usize, shape: &[usize]) -> Vec<usize> {
    let mut index = shape.to_vec();
    for place in index.iter_mut().rev() {
        (*place, flat) = (flat % *place, flat / *place);
    }
    index
}
