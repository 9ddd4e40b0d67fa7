//! Sorts any number of records in bounded memory.
//!
//! Records gather in a buffer. Each time that is full, it is sorted and stored as a run. Reading
//! merges the runs.

use super::head::{self, Key};
use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, BufWriter, Cursor, Read, Seek, SeekFrom, Write};
use std::ops::Range;

/// The most bytes that are gathered, and about the most that reading holds.
const BUFFER: usize = 4 << 20;
/// How far back a record is put in its place at once.
const NEARBY: usize = 32;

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
    #[inline(always)]
    pub fn push(&mut self, key: Key, write: impl FnOnce(&mut Vec<u8>)) -> io::Result<()> {
        let start = self.bytes.len() as u32;
        write(&mut self.bytes);
        // Traces are in order but for a slice and its children, and a buffer in order needs no sorting.
        let is_late = self.keys.last().is_some_and(|last| last.0[0] > key[0]);
        self.keys.push((key, start..self.bytes.len() as u32));
        if is_late {
            self.move_last_back();
        }
        if self.bytes.len() + size_of_val(&self.keys[..]) >= BUFFER {
            self.store_run(self.spill)?;
        }
        Ok(())
    }

    fn move_last_back(&mut self) {
        let from = self.keys.len().saturating_sub(NEARBY);
        let recent = &mut self.keys[from..];
        let time = recent[recent.len() - 1].0[0];
        if let Some(before) = recent[..recent.len() - 1].iter().rposition(|it| it.0[0] <= time) {
            recent[before + 1..].rotate_right(1);
        }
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
        let (mut end, mut before) = (start + self.bytes.len() as u64, Key::default());
        let mut out = BufWriter::with_capacity(1 << 17, storage);
        for (key, place) in self.keys.drain(..) {
            end += head::write(&mut out, before, key, place.end - place.start)? as u64;
            before = key;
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
                key: Key::default(),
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
    /// The next key of each run but the last.
    heads: BinaryHeap<Reverse<(Key, usize)>>,
    runs: Vec<RunReader>,
    /// The run whose record was given last.
    last: Option<usize>,
}

impl SortedReader<'_> {
    /// The next record, with its key.
    #[inline(always)]
    pub fn next_record(&mut self) -> io::Result<Option<(Key, &[u8])>> {
        let following = match self.last {
            Some(place) => self.runs[place].advance(self.sorted)?.map(|key| (key, place)),
            None => None,
        };
        // Runs seldom overlap, so the last one usually goes on.
        let head = match following {
            Some(own) if self.heads.peek().is_none_or(|rival| own < rival.0) => Some(own),
            _ => {
                self.heads.extend(following.map(Reverse));
                self.heads.pop().map(|head| head.0)
            }
        };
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
    /// Its key, as it was stored.
    key: Key,
}

impl RunReader {
    #[inline(always)]
    fn advance(&mut self, sorted: &Sorted) -> io::Result<Option<Key>> {
        loop {
            let (mut rest, mut wanted) = (&self.bytes[self.record.end..], head::LONGEST);
            if let Some((key, length)) = head::read(&mut rest, self.key) {
                let (start, length) = (self.bytes.len() - rest.len(), length as usize);
                if length <= rest.len() {
                    (self.key, self.record) = (key, start..start + length);
                    return Ok(Some([key[0].saturating_add(self.shift), key[1], key[2]]));
                }
                wanted += length;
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
