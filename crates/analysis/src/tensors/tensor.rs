//! One tensor, read as a stream of its elements in row-major order.

use super::dtype::{BLOCK, DType, Precision};
use super::layout::Layout;
use anyhow::{Context, Result, ensure};
use std::io::{BufReader, Read, Seek, SeekFrom};

const CUT_SHORT: &str = "its values are cut short or damaged";

pub(super) trait Stored: Read + Seek {}

impl<T: Read + Seek> Stored for T {}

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
    /// The order of `bytes`, until the first read has made that row-major.
    layout: Option<Layout>,
    bytes: BufReader<Box<dyn Stored>>,
    /// Where in those the first element is.
    start: u64,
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
    /// `bytes` stands at the first element, and `available` more follow. A header that promises
    /// more than that costs no memory.
    pub(super) fn new(
        mut bytes: impl Stored + 'static,
        available: u64,
        dtype: DType,
        shape: Vec<usize>,
    ) -> Result<Self> {
        let length = dtype.bytes_for(element_count(&shape)?);
        ensure!(
            length as u64 <= available,
            "it is cut short: {shape:?} takes {length} bytes, and {available} are there"
        );
        Ok(Self {
            dtype,
            precision: dtype.precision(),
            shape,
            rounding: 0.0,
            is_cut: false,
            may_have_padding: false,
            is_big_endian: false,
            layout: None,
            start: bytes.stream_position()?,
            bytes: BufReader::with_capacity(length.min(1 << 17), Box::new(bytes)),
        })
    }

    /// The tensor of `shape` whose elements these are, in the order of `layout`.
    pub(super) fn in_layout(self, layout: Layout, shape: &[usize]) -> Result<Self> {
        let layout = Some(layout).filter(|layout| !layout.is_row_major(shape));
        let is_packed = self.dtype == DType::PackedF4;
        ensure!(layout.is_none() || !is_packed, "4-bit values are read only in row-major order");
        Ok(Self { shape: shape.to_vec(), layout, ..self })
    }

    pub(super) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Says what its one-byte type is, if its file did not.
    pub(super) fn name_its_type(&mut self, dtype: DType) {
        if self.dtype == DType::UnnamedByte {
            self.dtype = dtype;
            self.precision = dtype.precision();
        }
    }

    /// Reads the next `count` elements, which are at most a [`BLOCK`].
    pub(super) fn read(&mut self, count: usize, block: &mut Block) -> Result<()> {
        self.make_row_major()?;
        let bytes = &mut block.bytes[..self.dtype.bytes_for(count)];
        self.bytes.read_exact(bytes).context(CUT_SHORT)?;
        self.widen(count, block);
        Ok(())
    }

    /// Reads the block with this number, and no more of the file. Returns how many elements it has.
    pub(super) fn read_block(&mut self, number: usize, block: &mut Block) -> Result<usize> {
        let count = BLOCK.min(self.len() - number * BLOCK);
        self.go_to(number * BLOCK)?;
        let bytes = &mut block.bytes[..self.dtype.bytes_for(count)];
        self.bytes.get_mut().read_exact(bytes).context(CUT_SHORT)?;
        self.widen(count, block);
        Ok(count)
    }

    pub(super) fn go_to(&mut self, element: usize) -> Result<()> {
        self.make_row_major()?;
        let offset = self.start + self.dtype.bytes_for(element) as u64;
        self.bytes.seek(SeekFrom::Start(offset)).context(CUT_SHORT)?;
        Ok(())
    }

    fn widen(&self, count: usize, block: &mut Block) {
        let bytes = &mut block.bytes[..self.dtype.bytes_for(count)];
        if self.is_big_endian {
            let part = self.dtype.bytes_for(1) / if self.dtype.is_complex() { 2 } else { 1 };
            bytes.chunks_exact_mut(part).for_each(<[u8]>::reverse);
        }
        self.dtype.widen(bytes, &mut block.real[..count], &mut block.imaginary[..count]);
    }

    fn make_row_major(&mut self) -> Result<()> {
        if let Some(layout) = self.layout.take() {
            let ordered = layout.rearrange(&mut self.bytes, &self.shape, self.dtype.bytes_for(1));
            let ordered = ordered.context("it cannot be put in row-major order in TMPDIR")?;
            self.bytes = BufReader::with_capacity(self.bytes.capacity(), Box::new(ordered));
            self.start = 0;
        }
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
