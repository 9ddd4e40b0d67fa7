//! The scale of a tensor: how large its ordinary values are, whatever a few massive ones do.

use super::dtype::BLOCK;
use super::tensor::{Block, Tensor};
use anyhow::Result;

/// How many blocks are sampled, spread evenly over the tensor.
const BLOCKS: usize = 16;
/// A quartile of this many values is good to a tenth.
const ENOUGH: usize = 256;
/// This shares no factor with the usual widths, so the values that are sampled lie in all channels.
const STRIDE: usize = 7;
/// No mask is made of a higher number.
pub(super) const MASKS_BELOW: f64 = -9800.0;
/// A value is massive past this many times the typical. Of normal values, four in a million are.
const MASSIVE: f64 = 4.0;
/// One massive channel among 32 is less than one value in this many.
const LONG_TAIL: usize = 20;
/// A tensor that stays between this and 1 may come from a softmax, a sigmoid or a tanh.
pub(super) const LEAST_SQUASHED: f64 = 0.01;

#[derive(Clone, Copy)]
pub(super) struct Scale {
    /// The upper quartile of the sizes that are not zero. The median of a GELU's outputs is next to nothing.
    pub(super) typical: f64,
    /// Values count for no more than this.
    pub(super) cap: f64,
    pub(super) are_probabilities: bool,
    /// Whether values past the cap are too many to be outliers, as in a gradient.
    pub(super) has_a_long_tail: bool,
}

impl Default for Scale {
    /// That of zeros, which damps nothing.
    fn default() -> Self {
        Self { typical: 0.0, cap: f64::INFINITY, are_probabilities: false, has_a_long_tail: false }
    }
}

impl Scale {
    pub(super) fn of(tensor: &mut Tensor) -> Result<Self> {
        let stride = if tensor.len() > STRIDE * ENOUGH { STRIDE } else { 1 };
        let mut values = Vec::new();
        each_sampled_block(tensor, |_, block| {
            let sampled = block.iter().step_by(stride);
            values.extend(sampled.filter(|value| value.is_finite() && **value != 0.0));
            Ok(values.len())
        })?;
        // A mask may fill most of a tensor.
        if values.iter().any(|&value: &f64| value > MASKS_BELOW) {
            values.retain(|&value| value > MASKS_BELOW);
        }
        // The large ones among probabilities are all that matters of them.
        let are_probabilities = values.iter().all(|value| (0.0..=1.0).contains(value))
            && values.iter().any(|&value| value > LEAST_SQUASHED);
        let Some(last) = values.len().checked_sub(1) else {
            return Ok(Self::default());
        };
        let by_size = |a: &f64, b: &f64| a.abs().total_cmp(&b.abs());
        let typical = values.select_nth_unstable_by(last * 3 / 4, by_size).1.abs();
        let cap = if are_probabilities { f64::INFINITY } else { MASSIVE * typical };
        let massive = values.iter().filter(|value| value.abs() > cap).count();
        let has_a_long_tail = values.len() >= ENOUGH && massive > values.len() / LONG_TAIL;
        Ok(Self { typical, cap, are_probabilities, has_a_long_tail })
    }

    /// Shrinks a value that is massive on both sides, and its error with it.
    #[inline]
    pub(super) fn damped(self, a: f64, b: f64) -> [f64; 2] {
        let size = if a.abs() < b.abs() { a.abs() } else { b.abs() };
        let factor = if size > self.cap { self.cap / size } else { 1.0 };
        [a * factor, b * factor]
    }
}

/// Shows `keep` some blocks with their numbers, and then goes back to the start. `keep` says how many
/// values it has kept. If those are too few, as of a sparse tensor, it is shown more.
pub(super) fn each_sampled_block(
    tensor: &mut Tensor,
    mut keep: impl FnMut(usize, &[f64]) -> Result<usize>,
) -> Result<()> {
    let blocks = tensor.len().div_ceil(BLOCK);
    let step = blocks.div_ceil(BLOCKS).max(1);
    let mut block = Block::default();
    let mut show = |number| {
        let count = tensor.read_block(number, &mut block)?;
        keep(number, &block.real[..count])
    };
    let mut kept = 0;
    for number in (0..blocks).step_by(step) {
        kept = show(number)?;
    }
    for number in (0..blocks).filter(|number| number % step != 0) {
        if kept >= ENOUGH {
            break;
        }
        kept = show(number)?;
    }
    tensor.go_to(0)
}
