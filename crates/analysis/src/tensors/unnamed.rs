//! Works out a one-byte type that a file does not name, from the values on the other side.

use super::dtype::{BLOCK, DType, Precision};
use super::scale::each_sampled_block;
use super::tensor::{Block, Tensor};
use anyhow::{Result, bail};
use std::collections::BTreeMap;

/// Rounding to 4 bits moves a value by about a seventh. The nearest wrong type halves or doubles it.
const WORST_FIT: f64 = 0.3;

/// What has been worked out for one side.
#[derive(Default)]
pub(super) struct ByteTypes {
    /// The side's first 8-bit float.
    settled: Option<Precision>,
    /// How many tensors have been read as each type.
    pub(super) counts: BTreeMap<String, u64>,
}

impl ByteTypes {
    /// The type under which the values of `unnamed` are nearest to those of `other`.
    pub(super) fn work_out(&mut self, unnamed: &mut Tensor, other: &mut Tensor) -> Result<DType> {
        let samples = samples(unnamed, other)?;
        // The two families differ by a factor of two, and no device has both. So a tensor that has
        // doubled is not taken for one of the other family.
        let is_possible = |dtype: &DType| match (dtype.precision(), self.settled) {
            (Some(own), Some(settled)) if own.bits == 8 => own.is_fnuz() == settled.is_fnuz(),
            _ => true,
        };
        let candidates = DType::of_one_byte().filter(is_possible);
        let fits = candidates.map(|dtype| (dtype, misfit(dtype, &samples)));
        let best = fits.min_by(|a, b| a.1.total_cmp(&b.1));
        let dtype = match (best, self.settled) {
            // Zeros say nothing of the type, and nor do tensors of different sizes.
            _ if samples.is_empty() => return Ok(DType::Unsigned(1)),
            (Some((dtype, misfit)), _) if misfit <= WORST_FIT => dtype,
            (_, Some(settled)) => DType::Float(settled),
            _ => bail!(
                "its file does not name its one-byte type, and none gives the other side's values. \
                 Name it with --precision"
            ),
        };
        self.settled = self.settled.or(dtype.precision().filter(|precision| precision.bits == 8));
        *self.counts.entry(dtype.name()).or_default() += 1;
        Ok(dtype)
    }
}

/// A byte, and the value that the other side has in its place. They are not both zero.
struct Sample {
    byte: u8,
    value: f64,
}

fn samples(unnamed: &mut Tensor, other: &mut Tensor) -> Result<Vec<Sample>> {
    let mut samples = Vec::new();
    let mut theirs = Block::default();
    if unnamed.len() == other.len() {
        each_sampled_block(unnamed, |number, bytes| {
            other.read_block(number, &mut theirs)?;
            let pairs = bytes.iter().zip(theirs.real);
            let pairs = pairs.map(|(&byte, value)| Sample { byte: byte as u8, value });
            samples.extend(pairs.filter(|sample| sample.byte != 0 || sample.value != 0.0));
            Ok(samples.len())
        })?;
    }
    Ok(samples)
}

/// How far a value is from the other side's on average: from 0, for equal, to 1.
fn misfit(dtype: DType, samples: &[Sample]) -> f64 {
    let bytes: [u8; 256] = std::array::from_fn(|byte| byte as u8);
    let mut meanings = [0.0; BLOCK];
    dtype.widen(&bytes, &mut meanings[..bytes.len()], &mut []);
    let distance = |&Sample { byte, value }: &Sample| {
        let meaning = meanings[usize::from(byte)];
        let is_same = meaning == value || (meaning.is_nan() && value.is_nan());
        // `min` makes 1 of a NaN.
        if is_same {
            0.0
        } else {
            ((meaning - value).abs() / meaning.abs().max(value.abs())).min(1.0)
        }
    };
    samples.iter().map(distance).sum::<f64>() / samples.len() as f64
}
