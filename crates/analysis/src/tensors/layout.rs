//! Puts a tensor that is stored in another order into row-major order.
//!
//! The result is cut into slabs that fit in memory. One pass over the file sorts the elements into
//! their slabs, in a temporary file, and then each slab is put in order. So the time is in
//! proportion to the tensor, and the memory is not.

use std::io::{self, Read, Seek, SeekFrom, Write};
use tempfile::SpooledTempFile;

/// The elements of a slab.
const SLAB: usize = 1 << 19;
/// The most that is gathered for all the slabs together before it is written.
const GATHERED_BYTES: usize = 2 << 20;
/// Less than a page at a time would be slow to write.
const LEAST_WRITTEN: usize = 4096;
/// The bytes that say where in its slab an element belongs.
const PLACE: usize = size_of::<u32>();

/// A file that stays in memory while it is small.
pub(super) fn scratch_file() -> SpooledTempFile {
    SpooledTempFile::new(1 << 20)
}

/// One loop of a memory layout: `length` moves of `step` along an axis.
#[derive(Clone, Copy)]
pub(super) struct Level {
    pub(super) axis: usize,
    pub(super) step: usize,
    pub(super) length: usize,
}

/// The loops of a file, the outermost first. They may run past the end of an axis, over padding.
pub(super) struct Layout(pub(super) Vec<Level>);

impl Layout {
    pub(super) fn column_major(shape: &[usize]) -> Self {
        let level = |(axis, &length)| Level { axis, step: 1, length };
        Self(shape.iter().enumerate().rev().map(level).collect())
    }

    /// The shape of the file, with its padding.
    pub(super) fn stored_shape(&self) -> Vec<usize> {
        self.0.iter().map(|level| level.length).collect()
    }

    pub(super) fn is_row_major(&self, shape: &[usize]) -> bool {
        let moving = self.0.iter().filter(|level| level.length != 1);
        let axes = shape.iter().copied().enumerate().filter(|&(_, length)| length != 1);
        shape.contains(&0) || moving.map(|level| (level.axis, level.length)).eq(axes)
    }

    /// The elements of `stored`, each of `size` bytes, in row-major order.
    pub(super) fn rearrange(
        &self,
        stored: &mut impl Read,
        shape: &[usize],
        size: usize,
    ) -> io::Result<SpooledTempFile> {
        let mut slabs = Slabs::new(shape.iter().product(), size);
        let mut element = vec![0; size];
        let mut position = Position::new(self, shape);
        for _ in 0..self.stored_shape().iter().product() {
            stored.read_exact(&mut element)?;
            if let Some(place) = position.place() {
                slabs.add(place, &element)?;
            }
            position.advance();
        }
        slabs.put_in_order()
    }
}

/// Where in the tensor the next element of its file belongs.
struct Position<'a> {
    levels: Vec<Level>,
    shape: &'a [usize],
    /// How far each level has got.
    moves: Vec<usize>,
    index: Vec<usize>,
}

impl<'a> Position<'a> {
    fn new(layout: &Layout, shape: &'a [usize]) -> Self {
        let levels: Vec<_> = layout.0.iter().copied().filter(|level| level.length > 1).collect();
        Self { moves: vec![0; levels.len()], levels, shape, index: vec![0; shape.len()] }
    }

    /// In row-major order. Padding has none.
    fn place(&self) -> Option<usize> {
        let mut axes = self.index.iter().zip(self.shape);
        axes.try_fold(0, |place, (at, length)| (at < length).then(|| place * length + at))
    }

    fn advance(&mut self) {
        for (level, moves) in self.levels.iter().zip(&mut self.moves).rev() {
            if *moves + 1 < level.length {
                *moves += 1;
                self.index[level.axis] += level.step;
                return;
            }
            self.index[level.axis] -= *moves * level.step;
            *moves = 0;
        }
    }
}

/// Each slab has its own stretch of the file, for records of a place and an element.
struct Slabs {
    file: SpooledTempFile,
    elements: usize,
    size: usize,
    gathered: Vec<Vec<u8>>,
    /// Where each slab's next record goes.
    ends: Vec<u64>,
    written_at: usize,
}

impl Slabs {
    fn new(elements: usize, size: usize) -> Self {
        let count = elements.div_ceil(SLAB);
        Self {
            file: scratch_file(),
            elements,
            size,
            gathered: vec![Vec::new(); count],
            ends: (0..count).map(|slab| offset(slab, PLACE + size)).collect(),
            written_at: (GATHERED_BYTES / count.max(1)).max(LEAST_WRITTEN),
        }
    }

    fn add(&mut self, place: usize, element: &[u8]) -> io::Result<()> {
        let slab = place / SLAB;
        self.gathered[slab].extend(((place % SLAB) as u32).to_le_bytes());
        self.gathered[slab].extend_from_slice(element);
        if self.gathered[slab].len() >= self.written_at { self.write(slab) } else { Ok(()) }
    }

    fn write(&mut self, slab: usize) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(self.ends[slab]))?;
        self.file.write_all(&self.gathered[slab])?;
        self.ends[slab] += self.gathered[slab].len() as u64;
        self.gathered[slab].clear();
        Ok(())
    }

    /// A slab is shorter than its records, so it overwrites only those that have been read.
    fn put_in_order(mut self) -> io::Result<SpooledTempFile> {
        (0..self.ends.len()).try_for_each(|slab| self.write(slab))?;
        let Self { mut file, elements, size, .. } = self;
        let mut record = vec![0; PLACE + size];
        for slab in 0..elements.div_ceil(SLAB) {
            let count = SLAB.min(elements - slab * SLAB);
            let mut ordered = vec![0; count * size];
            file.seek(SeekFrom::Start(offset(slab, PLACE + size)))?;
            let mut records = io::BufReader::with_capacity(1 << 16, &mut file);
            for _ in 0..count {
                records.read_exact(&mut record)?;
                let place = u32::from_le_bytes([record[0], record[1], record[2], record[3]]);
                ordered[place as usize * size..][..size].copy_from_slice(&record[PLACE..]);
            }
            file.seek(SeekFrom::Start(offset(slab, size)))?;
            file.write_all(&ordered)?;
        }
        file.rewind()?;
        Ok(file)
    }
}

/// Where a slab starts in a file that has `bytes` for each element.
fn offset(slab: usize, bytes: usize) -> u64 {
    slab as u64 * (SLAB * bytes) as u64
}
