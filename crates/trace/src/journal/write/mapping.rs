//! The journal's memory, and chunks as exclusive views of it.
//!
//! The whole limit is mapped once. Only the part that [`Space`] has reserved is ever touched.
//!
//! A page of a file costs far more when it is first written through a mapping than by `pwrite`. So
//! a busy stream keeps one resident chunk. When that is full it is [copied](Chunk::renew) to its
//! resting place, and starts over.
#![allow(unsafe_code)]

use super::disk::{self, Disk};
use super::pages;
use super::space::Space;
use crate::journal::file_lock;
use crate::journal::format::{BLOCK, ChunkHeader, FileHeader};
use crate::journal::host::{lock, lock_at_exit};
use memmap2::{MmapOptions, MmapRaw};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

/// Hands out chunks, and takes them back.
pub(super) struct Mapping {
    memory: MmapRaw,
    salt: u64,
    is_file: bool,
    is_finished: AtomicBool,
    /// Held while any chunk appears, moves or goes.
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
        header: FileHeader,
        limit: usize,
        warn: fn(&str),
    ) -> io::Result<Self> {
        let locked = File::options().read(true).write(true).create_new(true).open(path)?;
        let mapped = (|| {
            // Where locks do not work, readers take an unfinished recorder to be live.
            file_lock::try_exclusive(&locked);
            let header = FileHeader { inode: disk::identity(&locked)?.1, ..header };
            disk::overwrite_in_place(&locked);
            let mut disk = Disk::open(path)?;
            // With less disk than this, memory holds more.
            disk.reserve(0..4 * BLOCK)?;
            if cfg!(windows) || pages::is_searched_for_leaks() {
                locked.set_len(limit as u64)?;
            }
            let memory = MmapOptions::new().len(limit).map_raw(&locked)?;
            // On Linux the mapping keeps the lock, where no host can close it and no child
            // inherits it. Elsewhere it goes with the descriptor, and is taken again.
            drop(locked);
            file_lock::try_exclusive(disk.file()?);
            Ok(Self::new(memory, Some(disk), &header, warn))
        })();
        mapped.inspect_err(|_| drop(std::fs::remove_file(path)))
    }

    pub(super) fn of_memory(header: FileHeader, limit: usize, warn: fn(&str)) -> io::Result<Self> {
        let memory = MmapOptions::new().len(limit).no_reserve_swap().map_anon()?;
        Ok(Self::new(memory.into(), None, &header, warn))
    }

    fn new(memory: MmapRaw, disk: Option<Disk>, header: &FileHeader, warn: fn(&str)) -> Self {
        pages::keep_from_children(&memory);
        let is_file = disk.is_some();
        let space = Space::new(memory.len());
        let allocator = Mutex::new(Allocator { space, disk, sequence: 0, has_warned: false });
        let mapping =
            Self { memory, salt: header.salt, is_file, is_finished: false.into(), allocator, warn };
        // The signature last, so that a reader sees all of the header or none.
        let bytes = header.encode();
        for (index, word) in bytes.chunks_exact(8).enumerate().rev() {
            mapping.set(8 * index, u64::from_le_bytes(word.try_into().unwrap_or_default()));
        }
        mapping
    }

    /// An event that comes after the end was not lost: it is no part of the recording.
    pub(super) fn count_dropped(&self, events: u64) {
        if !self.is_finished.load(Ordering::SeqCst) {
            self.add(FileHeader::DROPPED_AT, events);
        }
    }

    /// From now on no chunk is handed out or reused.
    pub(super) fn mark_finished(&self, nanos: u64) {
        if !self.is_finished.swap(true, Ordering::SeqCst) {
            self.set(FileHeader::FINISHED_AT, nanos.max(1));
        }
    }

    /// Waits for a chunk that was moving when the journal finished.
    pub(super) fn settle(&self) {
        let Some(mut allocator) = lock_at_exit(&self.allocator) else { return };
        // Windows lets nobody read a locked file.
        if cfg!(windows) {
            if let Some(Ok(file)) = allocator.disk.as_mut().map(Disk::file) {
                file_lock::unlock(file);
            }
        }
    }

    pub(super) fn release(&self) {
        lock(&self.allocator).disk = None;
        pages::blank(&self.memory);
    }

    /// What the journal may grow to. A full disk lowers it.
    pub(super) fn limit(&self) -> usize {
        lock(&self.allocator).space.limit()
    }

    /// The chunk that follows `previous` in its stream, with room for `wanted` bytes or at least
    /// `least`. It starts with `records`, which must fit.
    pub(super) fn chunk_after(
        self: &Arc<Self>,
        previous: &Chunk,
        stream: u32,
        least: usize,
        wanted: usize,
        records: &[u8],
    ) -> Option<Chunk> {
        let least = (least + ChunkHeader::LENGTH).next_multiple_of(BLOCK);
        let mut allocator = self.allocator()?;
        let bytes = self.take(&mut allocator, least, least.max(wanted / BLOCK * BLOCK))?;
        pages::populate(&self.memory, &bytes);
        let (offset, size) = (bytes.start as u64, bytes.len() as u32);
        let header =
            ChunkHeader { offset, sequence: 0, stream, size, events_before: previous.events() };
        let mut chunk = Chunk {
            records: NonNull::new(
                self.memory.as_mut_ptr().wrapping_add(bytes.start + ChunkHeader::LENGTH),
            )?,
            capacity: bytes.len() - ChunkHeader::LENGTH,
            committed: 0,
            place: Some(Box::new(Place { mapping: Arc::clone(self), header })),
        };
        chunk.start(&mut allocator, records);
        Some(chunk)
    }

    /// `None` once the journal has finished.
    fn allocator(&self) -> Option<MutexGuard<'_, Allocator>> {
        Some(lock(&self.allocator)).filter(|_| !self.is_finished.load(Ordering::SeqCst))
    }

    fn take(&self, allocator: &mut Allocator, least: usize, wanted: usize) -> Option<Range<usize>> {
        let Allocator { space, disk, has_warned, .. } = allocator;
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
        let mut evicted = Vec::new();
        let bytes = space.take(least, wanted, reserve, |offset| evicted.push(offset));
        for offset in evicted {
            self.add(FileHeader::CHUNKS_AT, u64::MAX);
            self.store(allocator, offset, &[0; 8]);
        }
        self.set(FileHeader::EXTENT_AT, self.extent().max(bytes.as_ref()?.end) as u64);
        bytes
    }

    /// Writes reserved bytes that no stream is using, without making them resident.
    fn store(&self, allocator: &mut Allocator, offset: usize, bytes: &[u8]) {
        if allocator.disk.as_mut().is_some_and(|disk| disk.write_at(offset, bytes).is_ok()) {
            return;
        }
        assert!(offset + bytes.len() <= self.memory.len());
        // SAFETY: inside the mapping, and the holder of `allocator` is their only writer.
        unsafe { self.memory.as_mut_ptr().add(offset).copy_from(bytes.as_ptr(), bytes.len()) };
        self.unload(&(offset..offset + bytes.len()));
    }

    fn unload(&self, bytes: &Range<usize>) {
        if self.is_file {
            pages::unload(&self.memory, bytes);
        }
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

    fn set(&self, offset: usize, number: u64) {
        self.word(offset).store(number.to_le(), Ordering::SeqCst);
    }

    /// It wraps, so `u64::MAX` takes one away.
    fn add(&self, offset: usize, number: u64) {
        let add = |word| Some(u64::from_le(word).wrapping_add(number).to_le());
        let _ = self.word(offset).fetch_update(Ordering::SeqCst, Ordering::SeqCst, add);
    }

    fn word(&self, offset: usize) -> &AtomicU64 {
        assert!(offset % 8 == 0 && offset < self.memory.len());
        // SAFETY: aligned, and inside a mapping that lives as long as `self`.
        unsafe { AtomicU64::from_ptr(self.memory.as_mut_ptr().add(offset).cast()) }
    }
}

/// Bytes of the journal that one stream appends to. Dropping it leaves them in the journal for good.
pub(super) struct Chunk {
    /// Just past the header.
    records: NonNull<u8>,
    capacity: usize,
    /// Our copy of the word at [`ChunkHeader::COMMITTED_AT`].
    committed: u64,
    /// Absent if the capacity is 0.
    place: Option<Box<Place>>,
}

struct Place {
    mapping: Arc<Mapping>,
    header: ChunkHeader,
}

// SAFETY: `records` points into the mapping that `place` keeps, at bytes that only this value writes.
unsafe impl Send for Chunk {}

impl Default for Chunk {
    fn default() -> Self {
        Self::NONE
    }
}

impl Chunk {
    /// What a stream has before its first event.
    pub(super) const NONE: Self =
        Self { records: NonNull::dangling(), capacity: 0, committed: 0, place: None };

    pub(super) fn sequence(&self) -> u64 {
        self.place.as_ref().map_or(0, |place| place.header.sequence)
    }

    /// How many its stream has had.
    fn events(&self) -> u64 {
        self.place.as_ref().map_or(0, |place| place.header.events_before) + (self.committed >> 32)
    }

    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }

    #[inline(always)]
    pub(super) fn length(&self) -> usize {
        self.committed as u32 as usize
    }

    #[inline(always)]
    pub(super) fn room(&self) -> usize {
        self.capacity - self.length()
    }

    /// The committed records.
    pub(super) fn records(&self) -> &[u8] {
        // SAFETY: inside this chunk, since `append` keeps `length` within `capacity`.
        unsafe { std::slice::from_raw_parts(self.records.as_ptr(), self.length()) }
    }

    /// Lets `write` fill the start of the free bytes, and commits as many as it returns, if any.
    #[inline(always)]
    pub(super) fn append(
        &mut self,
        events: u32,
        write: impl FnOnce(&mut [u8]) -> Option<usize>,
    ) -> Option<()> {
        let (records, committed, room) = (self.records.as_ptr(), self.committed, self.room());
        // SAFETY: `Space` gave these bytes to this chunk alone, and readers stop at `length`.
        let free = unsafe { std::slice::from_raw_parts_mut(records.add(self.length()), room) };
        // The compiler drops these checks where `write` has made them.
        let length = write(free).filter(|&length| 0 < length && length <= room)?;
        let committed = committed + length as u64 + (u64::from(events) << 32);
        self.committed = committed;
        // SAFETY: a chunk that had room has a header before its records, on a block boundary.
        let shared = unsafe {
            AtomicU64::from_ptr(records.sub(ChunkHeader::LENGTH - ChunkHeader::COMMITTED_AT).cast())
        };
        shared.store(committed.to_le(), Ordering::Release);
        Some(())
    }

    /// Copies the chunk to a resting place, if the journal has one, and starts over with `records`.
    pub(super) fn renew(&mut self, records: &[u8]) -> Option<()> {
        let events = self.events();
        let Place { mapping, header } = self.place.as_deref()?;
        let (mapping, header) = (Arc::clone(mapping), *header);
        let mut allocator = mapping.allocator()?;
        let size = (ChunkHeader::LENGTH + self.length()).next_multiple_of(BLOCK);
        if let Some(rest) = mapping.take(&mut allocator, size, size) {
            // SAFETY: the start of this chunk, whose size is a number of blocks.
            let whole = unsafe {
                std::slice::from_raw_parts(self.records.as_ptr().sub(ChunkHeader::LENGTH), size)
            };
            // A check holds only at its own offset, so the copy is no chunk until it gets another.
            mapping.store(&mut allocator, rest.start, whole);
            let mut bytes = [0; ChunkHeader::LENGTH];
            let moved = ChunkHeader { offset: rest.start as u64, size: size as u32, ..header };
            let committed = (ChunkHeader::COMMITTED_AT, self.committed);
            for (at, word) in moved.encode(mapping.salt).into_iter().chain([committed]) {
                bytes[at..][..8].copy_from_slice(&word.to_le_bytes());
            }
            mapping.store(&mut allocator, rest.start, &bytes);
            mapping.add(FileHeader::CHUNKS_AT, 1);
            allocator.space.seal(rest);
        }
        self.withdraw();
        self.place.as_mut()?.header.events_before = events;
        self.start(&mut allocator, records);
        Some(())
    }

    /// Lets a full chunk leave resident memory, and be reused when it is the oldest.
    pub(super) fn seal(self) {
        if let Some(place) = &self.place {
            place.mapping.unload(&place.bytes());
            lock(&place.mapping.allocator).space.seal(place.bytes());
        }
    }

    /// Frees a chunk whose records have all been written again.
    pub(super) fn discard(self) {
        let Some(place) = &self.place else { return };
        if let Some(mut allocator) = place.mapping.allocator() {
            self.withdraw();
            allocator.space.release(place.bytes());
        }
    }

    /// Shows the chunk to readers, under a new sequence number and with only `records` in it.
    fn start(&mut self, allocator: &mut Allocator, records: &[u8]) {
        self.committed = 0;
        self.append(0, |free| {
            free[..records.len()].copy_from_slice(records);
            Some(records.len())
        });
        let Some(Place { mapping, header }) = self.place.as_deref_mut() else { return };
        // With no records, nothing has been committed over what these bytes last held.
        mapping.set(header.offset as usize + ChunkHeader::COMMITTED_AT, self.committed);
        allocator.sequence += 1;
        header.sequence = allocator.sequence;
        for (at, word) in header.encode(mapping.salt) {
            mapping.set(header.offset as usize + at, word);
        }
        mapping.add(FileHeader::CHUNKS_AT, 1);
    }

    /// Hides the chunk from readers. The count goes first, so that a crash never leaves it too high.
    fn withdraw(&self) {
        if let Some(place) = &self.place {
            place.mapping.add(FileHeader::CHUNKS_AT, u64::MAX);
            place.mapping.set(place.bytes().start, 0);
            // A reader that sees any of the new records must see this too.
            std::sync::atomic::fence(Ordering::SeqCst);
        }
    }
}

impl Place {
    fn bytes(&self) -> Range<usize> {
        let start = self.header.offset as usize;
        start..start + self.header.size as usize
    }
}
