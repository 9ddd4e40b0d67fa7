//! One pass over a tensor for its range, its NaNs and its infinities.
//!
//! Floats of one sign are ordered as their bits are, with infinity and NaN beyond every finite
//! value. So three integer extremes of a block give its range and show whether it is clean, in any
//! float format and with no conversion. Only a block that is not clean is read again.

use super::vector;
use crate::blame::{Seen, Summary};
use crate::tensor::{DType, Tensor};

/// Small enough to be still in the cache if it is read again.
const BLOCK_BYTES: usize = 128 << 10;

impl Seen {
    /// Scans a tensor, if it can be read.
    pub fn of(tensor: &Tensor<'_>) -> Self {
        let bytes = tensor.is_readable().then(|| tensor.row_major().ok()).flatten();
        let summary = bytes.map(|bytes| summarise(tensor.dtype, &bytes));
        Self { dtype: tensor.dtype, shape: tensor.shape.to_vec(), summary }
    }
}

pub(super) fn summarise(dtype: DType, bytes: &[u8]) -> Summary {
    vector::widest(
        #[inline(always)]
        || summarise_blocks(dtype, bytes),
    )
}

#[inline(always)]
fn summarise_blocks(dtype: DType, bytes: &[u8]) -> Summary {
    let size = dtype.size();
    let value = |element: &[u8]| dtype.value_of(element);
    // The least and the greatest element are among these, as floats or as either kind of integer.
    macro_rules! extremes {
        ($block:expr, $unsigned:ty, $signed:ty) => {{
            let (mut low, mut high, mut signed_high) = (<$unsigned>::MAX, 0, <$signed>::MIN);
            let mut signed_low = <$signed>::MAX;
            let words = bytemuck::cast_slice::<_, [u8; size_of::<$unsigned>()]>($block);
            let elements = words.iter().map(|bytes| <$unsigned>::from_ne_bytes(*bytes));
            for bits in elements.clone() {
                (low, high) = (low.min(bits), bits.max(high));
                signed_high = signed_high.max(bits as $signed);
            }
            if dtype.is_float() {
                signed_low = signed_high;
            } else {
                elements.for_each(|bits| signed_low = signed_low.min(bits as $signed));
            }
            [low, high, signed_low as $unsigned, signed_high as $unsigned]
                .map(|bits| value(&bits.to_ne_bytes()))
        }};
    }
    let mut summary = Summary::new(bytes.len() / size);
    // The first block is short, so that no vector of the others lies across two cache lines.
    let to_line = bytes.as_ptr().addr().wrapping_neg() % 64 / size;
    let (head, rest) =
        bytes[..summary.elements * size].split_at(to_line.min(summary.elements) * size);
    let mut first = 0;
    for block in head.chunks(BLOCK_BYTES).chain(rest.chunks(BLOCK_BYTES)) {
        let extremes = match size {
            1 => extremes!(block, u8, i8),
            2 => extremes!(block, u16, i16),
            4 => extremes!(block, u32, i32),
            _ => extremes!(block, u64, i64),
        };
        if extremes.iter().all(|extreme| extreme.is_finite()) {
            extremes.into_iter().for_each(|extreme| summary.add(0, extreme));
        } else {
            let elements = (first..).zip(block.chunks_exact(size));
            elements.for_each(|(index, element)| summary.add(index, value(element)));
        }
        first += block.len() / size;
    }
    summary
}

#[cfg(test)]
mod tests {
    use super::*;
    use DType::*;

    #[test]
    fn the_scan_agrees_with_reading_each_element() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut with_bad_values = 0;
        for round in 0..650 {
            let floats = [F64, F32, F16, BF16, F8E4M3, F8E5M2];
            let dtype =
                [&floats[..], &[I64, I32, I16, I8, U64, U32, U16, U8, Bool]].concat()[round % 15];
            let count =
                random.usize(..if round < 30 { 3 * BLOCK_BYTES / dtype.size() } else { 200 });
            let (shift, mut bytes) = (random.choice([-1.0, -0.5, 0.0]).unwrap(), vec![0]);
            let bad_one_in = random.choice([50, count + 1, usize::MAX]).unwrap();
            for _ in 0..count {
                let bad = [f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
                let value = match random.usize(..bad_one_in) {
                    0 => random.choice(bad).unwrap(),
                    _ => (random.f64() + shift) * 6e4,
                };
                match dtype {
                    F64 => bytes.extend(value.to_ne_bytes()),
                    F32 => bytes.extend((value as f32).to_ne_bytes()),
                    F16 => bytes.extend(half::f16::from_f64(value).to_ne_bytes()),
                    BF16 => bytes.extend(half::bf16::from_f64(value).to_ne_bytes()),
                    _ => bytes.extend((0..dtype.size()).map(|_| random.u8(..))),
                }
            }
            let unaligned = &bytes[1..];
            let mut expected = Summary::new(count);
            for (index, element) in unaligned.chunks(dtype.size()).enumerate() {
                expected.add(index, dtype.value_of(element));
            }
            with_bad_values += usize::from(expected.nan.count > 0);
            assert_eq!(summarise(dtype, unaligned), expected, "{dtype:?}");
            assert_eq!(summarise_blocks(dtype, unaligned), expected, "{dtype:?}");
        }
        assert!(with_bad_values > 30);
    }
}
