//! The journal's memory, and chunks as exclusive views of it.
//!
//! The whole limit is mapped once. Only the part that [`Space`] has reserved is ever touched.
#![allow(unsafe_code)]

use super::disk::Disk;
use super::space::Space;
use crate::journal::format::{BLOCK, ChunkHeader, FileHeader};
use crate::journal::{file_lock, lock};
use memmap2::{MmapOptions, MmapRaw};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

/// Hands out chunks, and takes them back.
pub(super) struct Mapping {
    memory: MmapRaw,
    salt: u64,
    is_file: bool,

    allocator: Mutex<Allocator>,
    warn: fn(&str),
}

struct Allocator {
    space: Space,
    disk: Option<Disk>,
    sequence: u64,
    has_warned: bool,
}

impl Mapping {
    /// Creates the file at `path`, and locks it for as long as the mapping lives.
    pub(super) fn of_file(
        path: &Path,
        header: &FileHeader,
        limit: usize,
        warn: fn(&str),
    ) -> io::Result<Self> {
        let locked = File::options().read(true).write(true).create_new(true).open(path)?;
        let mapped = (|| {
            // Where locks do not work, readers take an unfinished recorder to be live.
            file_lock::try_exclusive(&locked);
            let mut disk = Disk::open(path)?;
            // With less disk than this, memory holds more.
            disk.reserve(0..4 * BLOCK)?;
            if cfg!(windows) {
                locked.set_len(limit as u64)?;
            }
            let memory = MmapOptions::new().len(limit).map_raw(&locked)?;
            // On Linux the mapping keeps the lock, where no host can close it and no child
            // inherits it. Elsewhere it goes with the descriptor, and is taken again.
            drop(locked);
            file_lock::try_exclusive(disk.file()?);
            Ok(Self::new(memory, Some(disk), header, warn))
        })();
        mapped.inspect_err(|_| drop(std::fs::remove_file(path)))
    }

    pub(super) fn of_memory(header: &FileHeader, limit: usize, warn: fn(&str)) -> io::Result<Self> {
        let memory = MmapOptions::new().len(limit).no_reserve_swap().map_anon()?;
        Ok(Self::new(memory.into(), None, header, warn))
    }

    fn new(memory: MmapRaw, disk: Option<Disk>, header: &FileHeader, warn: fn(&str)) -> Self {
        pages::prepare(&memory);
        let bytes = header.encode();
        // SAFETY: the header is shorter than the first block, which is reserved and not yet shared.
        unsafe { memory.as_mut_ptr().copy_from(bytes.as_ptr(), bytes.len()) };
        let is_file = disk.is_some();
        let allocator =
            Allocator { space: Space::new(memory.len()), disk, sequence: 0, has_warned: false };
        Self { memory, salt: header.salt, is_file, allocator: allocator.into(), warn }
    }

    pub(super) fn count_dropped(&self, events: u64) {
        let add = |count| Some((u64::from_le(count) + events).to_le());
        let _ = self.word(FileHeader::DROPPED_AT).fetch_update(
            Ordering::Relaxed,
            Ordering::Relaxed,
            add,
        );
    }

    /// From now on no chunk is handed out or reused, so that an export sees a stable journal.
    pub(super) fn finish(&self, nanos: u64) {
        self.word(FileHeader::FINISHED_AT).store(nanos.max(1).to_le(), Ordering::SeqCst);
        // Windows lets nobody read a locked file.
        if cfg!(windows) {
            if let Some(Ok(file)) = lock(&self.allocator).disk.as_mut().map(Disk::file) {
                file_lock::unlock(file);
            }
        }
    }

    fn is_finished(&self) -> bool {
        self.word(FileHeader::FINISHED_AT).load(Ordering::SeqCst) != 0
    }

    /// What the journal may grow to. A full disk lowers it.
    pub(super) fn limit(&self) -> usize {
        lock(&self.allocator).space.limit()
    }

    /// An empty chunk with room for `wanted` bytes, or at least `least`.
    pub(super) fn chunk(
        self: &Arc<Self>,
        stream: u32,
        least: usize,
        wanted: usize,
    ) -> Option<Chunk> {
        let least = (least + ChunkHeader::LENGTH).next_multiple_of(BLOCK);
        let wanted = least.max(wanted / BLOCK * BLOCK);
        let mut allocator = lock(&self.allocator);
        if self.is_finished() {
            return None;
        }
        let Allocator { space, disk, has_warned, .. } = &mut *allocator;
        let reserve = |more| {
            let reserved = disk.as_mut().map_or(Ok(()), |disk| disk.reserve(more));
            if let (Err(error), false) = (&reserved, *has_warned) {
                *has_warned = true;
                (self.warn)(&format!(
                    "the journal cannot grow ({error}), so it keeps only its newest events"
                ));
            }
            reserved.is_ok()
        };
        let bytes = space.take(least, wanted, reserve, |offset| self.evict(offset))?;
        allocator.sequence += 1;
        let sequence = allocator.sequence;
        let extent = self.extent().max(bytes.end) as u64;
        self.word(FileHeader::EXTENT_AT).store(extent.to_le(), Ordering::Release);
        drop(allocator);

        pages::populate(&self.memory, &bytes);
        let header =
            ChunkHeader { offset: bytes.start as u64, sequence, stream, size: bytes.len() as u32 };
        let start = self.memory.as_mut_ptr().wrapping_add(bytes.start);
        let capacity = bytes.len() - ChunkHeader::LENGTH;
        let chunk = Chunk { mapping: Arc::clone(self), header, start, capacity, committed: 0 };
        chunk.publish();
        Some(chunk)
    }

    /// Hides the chunk at `offset` from readers, and counts its events.
    fn evict(&self, offset: usize) {
        let committed = self.word(offset + ChunkHeader::COMMITTED_AT).load(Ordering::Relaxed);
        // Counted first: a crash in between must not lose them in silence.
        self.count_dropped(u64::from_le(committed) >> 32);
        self.word(offset).store(0, Ordering::SeqCst);
    }

    /// Copies out what there is at `offset`. Words are read one at a time and in order, so that
    /// the header of a chunk that is still being written is read whole.
    pub(super) fn read_at(&self, offset: usize, into: &mut [u8]) -> usize {
        let length = into.len().min(self.extent().saturating_sub(offset));
        for (index, part) in into[..length].chunks_mut(8).enumerate() {
            let word = self.word(offset + 8 * index).load(Ordering::Acquire);
            part.copy_from_slice(&word.to_ne_bytes()[..part.len()]);
        }
        length
    }

    pub(super) fn extent(&self) -> usize {
        BLOCK.max(u64::from_le(self.word(FileHeader::EXTENT_AT).load(Ordering::Acquire)) as usize)
    }

    fn word(&self, offset: usize) -> &AtomicU64 {
        assert!(offset % 8 == 0 && offset < self.memory.len());
        // SAFETY: aligned, and inside a mapping that lives as long as `self`.
        unsafe { AtomicU64::from_ptr(self.memory.as_mut_ptr().add(offset).cast()) }
    }
}

/// Bytes of the journal that one stream appends to. Dropping it leaves them in the journal for good.
pub(super) struct Chunk {
    mapping: Arc<Mapping>,
    header: ChunkHeader,
    start: *mut u8,
    capacity: usize,
    /// Our copy of the word at [`ChunkHeader::COMMITTED_AT`].
    committed: u64,
}

// SAFETY: `start` points into `mapping`, at bytes that only this value writes.
unsafe impl Send for Chunk {}

impl Chunk {
    pub(super) fn sequence(&self) -> u64 {
        self.header.sequence
    }

    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }

    #[inline]
    pub(super) fn length(&self) -> usize {
        self.committed as u32 as usize
    }

    #[inline]
    pub(super) fn room(&self) -> usize {
        self.capacity - self.length()
    }

    /// The committed records.
    pub(super) fn records(&self) -> &[u8] {
        // SAFETY: inside this chunk, since `append` keeps `length` within `capacity`.
        unsafe { std::slice::from_raw_parts(self.start.add(ChunkHeader::LENGTH), self.length()) }
    }

    /// Lets `write` fill the start of the free bytes, and commits as many as it returns.
    #[inline(always)]
    pub(super) fn append(&mut self, events: u32, write: impl FnOnce(&mut [u8]) -> usize) {
        let (length, room) = (self.length(), self.room());
        // SAFETY: `Space` gave these bytes to this chunk alone, and readers stop at `length`.
        let free = unsafe {
            std::slice::from_raw_parts_mut(self.start.add(ChunkHeader::LENGTH + length), room)
        };
        self.committed += write(free).min(room) as u64 + (u64::from(events) << 32);
        // SAFETY: the header is inside this chunk, which starts on a block boundary.
        let shared =
            unsafe { AtomicU64::from_ptr(self.start.add(ChunkHeader::COMMITTED_AT).cast()) };
        shared.store(self.committed.to_le(), Ordering::Release);
    }

    /// Starts over in place, for when the journal has no other room.
    pub(super) fn recycle(&mut self) -> Option<()> {
        let mut allocator = lock(&self.mapping.allocator);
        if self.mapping.is_finished() {
            return None;
        }
        self.mapping.evict(self.bytes().start);
        allocator.sequence += 1;
        (self.header.sequence, self.committed) = (allocator.sequence, 0);
        self.publish();
        Some(())
    }

    /// Lets a full chunk leave resident memory, and be reused when it is the oldest.
    pub(super) fn seal(self) {
        if self.mapping.is_file {
            pages::release(&self.mapping.memory, &self.bytes());
        }
        lock(&self.mapping.allocator).space.seal(self.bytes());
    }

    /// Frees a chunk whose records have all been written again.
    pub(super) fn discard(self) {
        self.mapping.evict(self.bytes().start);
        lock(&self.mapping.allocator).space.release(self.bytes());
    }

    fn publish(&self) {
        let [check, sequence, shape] = self.header.encode(self.mapping.salt);
        for (at, word) in [(ChunkHeader::COMMITTED_AT, 0), (8, sequence), (16, shape), (0, check)] {
            self.mapping.word(self.bytes().start + at).store(word.to_le(), Ordering::Release);
        }
    }

    fn bytes(&self) -> Range<usize> {
        let start = self.header.offset as usize;
        start..start + self.header.size as usize
    }
}

/// Advice to the kernel. It only saves time and memory, so failures are ignored.
#[cfg(target_os = "linux")]
mod pages {
    use memmap2::{Advice, MmapRaw, UncheckedAdvice};
    use std::ops::Range;

    pub(super) fn prepare(memory: &MmapRaw) {
        // A child that kept the mapping would keep the file's lock.
        let _ = memory.advise(Advice::DontFork);
    }

    /// One call instead of a fault for each page.
    pub(super) fn populate(memory: &MmapRaw, bytes: &Range<usize>) {
        let _ = memory.advise_range(Advice::PopulateWrite, bytes.start, bytes.len());
    }

    pub(super) fn release(memory: &MmapRaw, bytes: &Range<usize>) {
        // SAFETY: only called on a shared mapping of a file, whose contents this leaves as they are.
        let _ = unsafe {
            memory.unchecked_advise_range(UncheckedAdvice::DontNeed, bytes.start, bytes.len())
        };
    }
}

#[cfg(not(target_os = "linux"))]
mod pages {
    use memmap2::MmapRaw;
    use std::ops::Range;

    pub(super) fn prepare(_: &MmapRaw) {}
    pub(super) fn populate(_: &MmapRaw, _: &Range<usize>) {}
    pub(super) fn release(_: &MmapRaw, _: &Range<usize>) {}
}
