//! A journal's file, which its streams share.

use super::clock::Clock;
use super::device::Launches;
use super::disk;
use super::facts::Facts;
use super::mapping::Mapping;
use crate::Value;
use crate::journal::format::{BLOCK, FileHeader, Process, Section};
use crate::journal::host::{lock, lock_at_exit};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::Path;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

/// What a new journal needs to know.
#[derive(Clone)]
pub struct Settings {
    /// Whose journal it is.
    pub process: Process,
    /// The most bytes that it takes, raised to [`Settings::MIN_LIMIT`].
    pub limit: u64,
    /// Told, once, when the disk will not give that many.
    pub warn: fn(&str),
}

impl Settings {
    /// The smallest journal.
    pub const MIN_LIMIT: u64 = 64 << 10;
}

/// One recorder's file.
pub struct Journal {
    pub(super) mapping: Arc<Mapping>,
    pub(super) clock: Clock,
    pub(super) streams: AtomicU32,
    pub(super) facts: Mutex<Facts>,
    /// One for each stream.
    pub(super) launches: Mutex<Vec<Arc<Launches>>>,
}

impl Journal {
    pub(crate) fn create(path: &Path, settings: &Settings) -> io::Result<Arc<Self>> {
        Self::start(settings, |header, limit| Mapping::of_file(path, header, limit, settings.warn))
    }

    /// A journal that dies with the process, for where no file can be mapped.
    pub fn in_memory(settings: &Settings) -> io::Result<Arc<Self>> {
        Self::start(settings, |header, limit| Mapping::of_memory(header, limit, settings.warn))
    }

    pub(super) fn start(
        settings: &Settings,
        map: impl FnOnce(FileHeader, usize) -> io::Result<Mapping>,
    ) -> io::Result<Arc<Self>> {
        let clock = Clock::start();
        let salt = RandomState::new().hash_one(clock.unix_origin);
        let header = FileHeader::new(settings.process.clone(), clock.unix_origin, salt);
        // All of it is mapped at once, and under `ulimit -v` the host needs its addresses.
        let limit = settings.limit.min(disk::address_space_limit() / 32);
        let limit = limit.clamp(Settings::MIN_LIMIT, isize::MAX as u64) as usize;
        let mapping = Arc::new(map(header, limit / BLOCK * BLOCK)?);
        Ok(Arc::new(Self {
            mapping,
            clock,
            streams: AtomicU32::new(0),
            facts: Mutex::default(),
            launches: Mutex::default(),
        }))
    }

    /// Stores a fact about the run, in place of any with the same key. Stored facts are never
    /// dropped. Returns false if there is no room for it.
    #[must_use]
    pub fn describe(&self, section: Section, key: &str, value: &Value<'_>) -> bool {
        lock(&self.facts).set(&self.mapping, section, key, value).is_some()
    }

    /// Counts events that never reached a stream.
    pub fn count_dropped(&self, events: u64) {
        self.mapping.count_dropped(events);
    }

    /// How much device work still waits for its times.
    pub fn awaited(&self) -> u64 {
        lock_at_exit(&self.launches).map_or(0, |all| Launches::awaited(&all))
    }

    /// Marks the journal as complete, and takes no lock: it is safe in a signal handler.
    pub fn mark_finished(&self) {
        self.mapping.mark_finished(self.clock.ticker.nanos());
    }

    /// Marks the journal as complete. From now on no chunk moves, so an export misses nothing.
    /// Streams can still fill their current chunks.
    pub fn finish(&self) {
        self.mark_finished();
        self.mapping.settle();
    }

    /// Lets go of a finished journal's file and memory, which an idle thread's stream would
    /// otherwise keep. What streams still write goes nowhere.
    pub fn release(&self) {
        self.mapping.release();
    }

    pub(crate) fn read_at(&self, offset: u64, into: &mut [u8]) -> usize {
        self.mapping.read_at(offset as usize, into)
    }

    pub(crate) fn length(&self) -> u64 {
        self.mapping.extent() as u64
    }

    /// The most that a stream should hold. It shrinks as streams are added, so that the chunks
    /// which idle threads hold leave most of the journal to the busy ones.
    pub(super) fn share_of_a_stream(&self) -> usize {
        let shares = 8 * self.streams.load(Relaxed).max(2) as usize;
        (self.mapping.limit() / shares).clamp(BLOCK, 1 << 20) / BLOCK * BLOCK
    }
}
