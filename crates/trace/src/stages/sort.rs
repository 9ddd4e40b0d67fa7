//! Sorts any number of records in bounded memory.
//!
//! Records gather in a buffer. Each time that is full, it is sorted and stored as a run. Reading
//! merges the runs.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io::{self, BufWriter, Cursor, Read, Seek, SeekFrom, Write};
use std::ops::Range;

/// The most bytes that are gathered, and about the most that reading holds.
const BUFFER: usize = 4 << 20;
/// A stored record starts with its key and its length.
const HEAD: usize = 28;
/// How far back a record is put in its place at once.
const NEARBY: usize = 32;

/// What records are sorted by.
pub type Key = [i64; 3];

/// Where runs are kept.
pub trait Storage: Read + Write + Seek {}

impl<T: Read + Write + Seek> Storage for T {}

/// Makes the [`Storage`], if any turns out to be needed.
pub type Spill = fn() -> io::Result<Box<dyn Storage>>;

/// The [`Spill`] for where no file may be made.
pub fn in_memory() -> io::Result<Box<dyn Storage>> {
    Ok(Box::new(Cursor::new(Vec::new())))
}

/// Takes records in any order.
pub struct Sorter {
    keys: Vec<(Key, Range<u32>)>,
    bytes: Vec<u8>,
    spill: Spill,
    storage: Option<Box<dyn Storage>>,
    runs: Vec<Run>,
    part: usize,
}

struct Run {
    stored: Range<u64>,
    part: usize,
    /// Added to the first number of each key.
    shift: i64,
}

impl Sorter {
    /// One with no records.
    pub fn new(spill: Spill) -> Self {
        Self {
            keys: Vec::new(),
            bytes: Vec::new(),
            spill,
            storage: None,
            runs: Vec::new(),
            part: 0,
        }
    }

    /// Adds the record that `write` appends.
    #[inline]
    pub fn push(&mut self, key: Key, write: impl FnOnce(&mut Vec<u8>)) -> io::Result<()> {
        let start = self.bytes.len() as u32;
        write(&mut self.bytes);
        // Traces are in order but for a slice and its children, and a buffer in order needs no sorting.
        let later = self.keys.iter().rev().take(NEARBY).take_while(|it| it.0[0] > key[0]).count();
        match (key, start..self.bytes.len() as u32) {
            entry if later == 0 || later == NEARBY => self.keys.push(entry),
            entry => self.keys.insert(self.keys.len() - later, entry),
        }
        if self.bytes.len() + size_of_val(&self.keys[..]) >= BUFFER {
            self.store_run(self.spill)?;
        }
        Ok(())
    }

    /// Begins the next part, whose keys can be [shifted](Sorted::shift) apart from the others'.
    pub fn next_part(&mut self) -> io::Result<()> {
        self.store_run(self.spill)?;
        self.part += 1;
        Ok(())
    }

    /// Takes no more.
    pub fn finish(mut self) -> io::Result<Sorted> {
        self.store_run(in_memory)?;
        let storage = self.storage.map_or_else(in_memory, Ok)?;
        Ok(Sorted { storage: RefCell::new(storage), runs: self.runs })
    }

    #[cold]
    fn store_run(&mut self, spill: Spill) -> io::Result<()> {
        if self.keys.is_empty() {
            return Ok(());
        }
        let storage = match &mut self.storage {
            Some(storage) => storage,
            none => none.insert(spill()?),
        };
        // Stable, and quick on the long ordered stretches that traces have.
        self.keys.sort_by_key(|(key, _)| *key);
        let start = self.runs.last().map_or(0, |run| run.stored.end);
        let end = start + (HEAD * self.keys.len() + self.bytes.len()) as u64;
        let mut out = BufWriter::with_capacity(1 << 17, storage);
        for (key, place) in self.keys.drain(..) {
            out.write_all(key.map(i64::to_le_bytes).as_flattened())?;
            out.write_all(&(place.end - place.start).to_le_bytes())?;
            out.write_all(&self.bytes[place.start as usize..place.end as usize])?;
        }
        self.bytes.clear();
        self.runs.push(Run { stored: start..end, part: self.part, shift: 0 });
        out.flush()
    }
}

/// Records that can be read in order, any number of times. Those of one key stay as they came.
pub struct Sorted {
    storage: RefCell<Box<dyn Storage>>,
    runs: Vec<Run>,
}

impl Sorted {
    /// Adds to the first number of each key, by the part that it is in.
    pub fn shift(&mut self, of_part: impl Fn(usize) -> i64) {
        for run in &mut self.runs {
            run.shift = of_part(run.part);
        }
    }

    /// Starts from the first.
    pub fn read(&self) -> io::Result<SortedReader<'_>> {
        let window = (BUFFER / self.runs.len().max(1)).clamp(1 << 10, 1 << 16);
        let mut reader =
            SortedReader { sorted: self, heads: BinaryHeap::new(), runs: Vec::new(), last: None };
        for (place, run) in self.runs.iter().enumerate() {
            let mut run = RunReader {
                unread: run.stored.clone(),
                shift: run.shift,
                window,
                bytes: Vec::new(),
                record: 0..0,
            };
            reader.heads.extend(run.advance(self)?.map(|key| Reverse((key, place))));
            reader.runs.push(run);
        }
        Ok(reader)
    }
}

/// One pass over [`Sorted`] records.
pub struct SortedReader<'a> {
    sorted: &'a Sorted,
    heads: BinaryHeap<Reverse<(Key, usize)>>,
    runs: Vec<RunReader>,
    /// The run whose record was given last.
    last: Option<usize>,
}

impl SortedReader<'_> {
    /// The next record, with its key.
    #[inline(always)]
    pub fn next_record(&mut self) -> io::Result<Option<(Key, &[u8])>> {
        if let (Some(place), Some(mut head)) = (self.last, self.heads.peek_mut()) {
            match self.runs[place].advance(self.sorted)? {
                Some(key) => *head = Reverse((key, place)),
                None => _ = PeekMut::pop(head),
            }
        }
        let head = self.heads.peek().map(|head| head.0);
        self.last = head.map(|(_, place)| place);
        Ok(head.map(|(key, place)| {
            let run = &self.runs[place];
            (key, &run.bytes[run.record.clone()])
        }))
    }
}

struct RunReader {
    unread: Range<u64>,
    shift: i64,
    /// How much it reads at a time.
    window: usize,
    bytes: Vec<u8>,
    /// The current record's place in `bytes`.
    record: Range<usize>,
}

impl RunReader {
    #[inline]
    fn advance(&mut self, sorted: &Sorted) -> io::Result<Option<Key>> {
        loop {
            let (start, mut wanted) = (self.record.end, HEAD);
            if let Some(head) = self.bytes[start..].first_chunk::<HEAD>() {
                let word =
                    |at: usize| head[at..].first_chunk().map_or(0, |it| i64::from_le_bytes(*it));
                let [.., a, b, c, d] = *head;
                wanted += u32::from_le_bytes([a, b, c, d]) as usize;
                if start + wanted <= self.bytes.len() {
                    self.record = start + HEAD..start + wanted;
                    return Ok(Some([word(0).saturating_add(self.shift), word(8), word(16)]));
                }
            }
            if self.unread.is_empty() {
                (self.bytes, self.record) = (Vec::new(), 0..0);
                return Ok(None);
            }
            self.refill(sorted, wanted)?;
        }
    }

    #[cold]
    fn refill(&mut self, sorted: &Sorted, wanted: usize) -> io::Result<()> {
        self.bytes.drain(..std::mem::replace(&mut self.record, 0..0).end);
        let kept = self.bytes.len();
        let more =
            ((wanted.max(self.window) - kept) as u64).min(self.unread.end - self.unread.start);
        self.bytes.resize(kept + more as usize, 0);
        let mut storage = sorted.storage.borrow_mut();
        storage.seek(SeekFrom::Start(self.unread.start))?;
        self.unread.start += more;
        storage.read_exact(&mut self.bytes[kept..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_of_any_size_come_back_in_order_with_each_part_shifted() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut sorter, mut expected) = (Sorter::new(in_memory), Vec::new());
        for part in 0..3 {
            for serial in 0..20_000_u32 {
                let key = [random.i64(-500..500), random.i64(0..2), 0];
                let length = if random.u8(..) == 0 { 70_000 } else { random.usize(0..40) };
                let record = [&serial.to_le_bytes()[..], &vec![part as u8; length]].concat();
                sorter.push(key, |out| out.extend(&record)).unwrap();
                expected.push(([key[0] + 100 * part, key[1], 0], record));
            }
            sorter.next_part().unwrap();
        }
        expected.sort_by_key(|(key, _)| *key);
        let mut sorted = sorter.finish().unwrap();
        sorted.shift(|part| 100 * part as i64);
        assert!(sorted.runs.len() > 3);
        for _ in 0..2 {
            let mut reader = sorted.read().unwrap();
            for (key, record) in &expected {
                assert!(reader.next_record().unwrap() == Some((*key, record)));
            }
            assert!(reader.next_record().unwrap().is_none());
        }
    }
}
