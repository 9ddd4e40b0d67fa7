//! One tensor, read as a stream of its elements in row-major order.

use super::dtype::{BLOCK, DType, Precision};
use anyhow::{Context, Result, ensure};
use std::io::{BufReader, Cursor, Read};

pub(super) struct Tensor {
    /// Of its bytes.
    pub(super) dtype: DType,
    /// What its program computed in, which a text file may not say.
    pub(super) precision: Option<Precision>,
    pub(super) shape: Vec<usize>,
    /// How far the format may have moved each value.
    pub(super) rounding: f64,
    /// Whether the batch limit left out the end of the first axis.
    pub(super) is_cut: bool,
    /// Whether its file has more bytes, which may lie between its values.
    pub(super) may_have_padding: bool,
    pub(super) is_big_endian: bool,
    bytes: BufReader<Box<dyn Read>>,
}

/// Some elements, as they were stored and as numbers.
pub(super) struct Block {
    pub(super) bytes: [u8; 16 * BLOCK],
    pub(super) real: [f64; BLOCK],
    pub(super) imaginary: [f64; BLOCK],
}

impl Default for Block {
    fn default() -> Self {
        Self { bytes: [0; _], real: [0.0; _], imaginary: [0.0; _] }
    }
}

pub(super) fn element_count(shape: &[usize]) -> Result<usize> {
    let count = shape.iter().try_fold(1_usize, |count, &length| count.checked_mul(length.max(1)));
    count
        .map(|_| shape.iter().product())
        .with_context(|| format!("the shape {shape:?} is too large"))
}

impl Tensor {
    /// `available` is how many bytes there are. A header that promises more costs no memory.
    pub(super) fn new(
        bytes: impl Read + 'static,
        available: u64,
        dtype: DType,
        shape: Vec<usize>,
    ) -> Result<Self> {
        let length = element_count(&shape)?.saturating_mul(dtype.size());
        ensure!(
            length as u64 <= available,
            "it is cut short: {shape:?} takes {length} bytes, and {available} are there"
        );
        let bytes: Box<dyn Read> = Box::new(bytes.take(length as u64));
        let (precision, bytes) =
            (dtype.precision(), BufReader::with_capacity(length.min(1 << 17), bytes));
        Ok(Self {
            dtype,
            precision,
            shape,
            rounding: 0.0,
            is_cut: false,
            may_have_padding: false,
            is_big_endian: false,
            bytes,
        })
    }

    pub(super) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Puts the elements in row-major order of `shape`, in memory. `place` says where each is now.
    pub(super) fn rearranged(
        mut self,
        shape: &[usize],
        place: impl Fn(&[usize]) -> usize,
    ) -> Result<Self> {
        let (size, count, mut stored) =
            (self.dtype.size(), shape.iter().product::<usize>(), Vec::new());
        self.bytes.read_to_end(&mut stored)?;
        ensure!(stored.len() == self.len() * size, "it is cut short");
        let (mut index, mut bytes) = (vec![0; shape.len()], Vec::with_capacity(count * size));
        for _ in 0..count {
            bytes.extend_from_slice(&stored[place(&index) * size..][..size]);
            advance(&mut index, shape);
        }
        Ok(Self {
            shape: shape.to_vec(),
            bytes: BufReader::new(Box::new(Cursor::new(bytes))),
            ..self
        })
    }

    /// Reads the next `count` elements, which are at most a [`BLOCK`].
    pub(super) fn read(&mut self, count: usize, block: &mut Block) -> Result<()> {
        let bytes = &mut block.bytes[..count * self.dtype.size()];
        self.bytes.read_exact(bytes).context("its values are cut short or damaged")?;
        if self.is_big_endian {
            let part = self.dtype.size() / if self.dtype.is_complex() { 2 } else { 1 };
            bytes.chunks_exact_mut(part).for_each(<[u8]>::reverse);
        }
        self.dtype.widen(bytes, &mut block.real[..count], &mut block.imaginary[..count]);
        Ok(())
    }
}

/// Moves to the next element in row-major order.
pub(super) fn advance(index: &mut [usize], shape: &[usize]) {
    for (at, &length) in index.iter_mut().zip(shape).rev() {
        *at = (*at + 1) % length;
        if *at > 0 {
            break;
        }
    }
}
