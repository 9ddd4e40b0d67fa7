//! The headers of a journal file and of its chunks. All numbers are little-endian.
//!
//! Stored journals must open in every later release. A change here or in `record.rs` raises
//! [`VERSION`], keeps the old reader, and adds a sample under `tests/journal/samples`.

use std::time::SystemTime;

pub(super) const VERSION: u32 = 3;
pub(super) const MAGIC: &[u8; 8] = b"DBGCAPSJ";
pub(super) const EXTENSION: &str = "dcj";

/// The size of the file header, and the unit of chunk offsets and sizes.
pub(super) const BLOCK: usize = 4096;

/// The process that a recorder lives in. Equal values mean one process.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Process {
    /// The machine's name.
    pub host: String,
    /// The operating system's process id.
    pub pid: u32,
    /// The process's start, in any unit: it only tells apart two holders of one pid.
    pub started: u64,
}

/// The part of the run's description that a fact belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    /// The recorder's own facts: `program`, `command`, `version`, `rank`.
    Run = 0,
    /// Variables that were set.
    Switches = 1,
    /// The user's metadata.
    Metadata = 2,
}

/// How a process ended, as its parent was told.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    /// By itself, with this exit status.
    Exited(u8),
    /// By this signal.
    Killed(u8),
}

impl Status {
    pub(super) fn encode(self) -> u64 {
        match self {
            Self::Exited(code) => 0x100 | u64::from(code),
            Self::Killed(signal) => 0x200 | u64::from(signal),
        }
    }

    fn decode(word: u64) -> Option<Self> {
        match word >> 8 {
            1 => Some(Self::Exited(word as u8)),
            2 => Some(Self::Killed(word as u8)),
            _ => None,
        }
    }
}

/// The fields from `chunks` on are zero in a file of version 1, unless a witness wrote them.
#[derive(Clone, Debug)]
pub(super) struct FileHeader {
    pub(super) version: u32,
    /// Keeps stale text in reused space from passing for a chunk header.
    pub(super) salt: u64,
    /// The Unix time, in nanoseconds, from which all times in the file count.
    pub(super) origin: u64,
    /// Events that reached no chunk. In version 1, also those of chunks that were reused.
    pub(super) dropped: u64,
    /// When the recorder finished, or 0.
    pub(super) finished_at: u64,
    pub(super) process: Process,
    /// Where the last chunk ends: a shorter file has been cut.
    pub(super) extent: u64,
    /// The file has at least this many chunks: with fewer, a header is damaged.
    pub(super) chunks: u64,
    /// The recorder's own file has this inode, and a copy has another.
    pub(super) inode: u64,
    pub(super) parent_pid: u32,
    /// When a witness last knew the process to be alive, or 0.
    pub(super) seen_at: u64,
    pub(super) status: Option<Status>,
    /// That of the program which the witness started, for a process that is not that program.
    pub(super) program_status: Option<Status>,
}

impl FileHeader {
    pub(super) const DROPPED_AT: usize = 32;
    pub(super) const FINISHED_AT: usize = 40;
    const HOST_AT: usize = 57;
    /// After the longest host name.
    pub(super) const EXTENT_AT: usize = 312;
    pub(super) const CHUNKS_AT: usize = 320;
    const INODE_AT: usize = 328;
    const PARENT_AT: usize = 336;
    pub(super) const SEEN_AT: usize = 344;
    pub(super) const STATUS_AT: usize = 352;
    pub(super) const PROGRAM_STATUS_AT: usize = 360;

    /// The header of a file that has nothing in it yet.
    pub(super) fn new(process: Process, origin: u64, salt: u64) -> Self {
        Self {
            version: VERSION,
            salt,
            origin,
            dropped: 0,
            finished_at: 0,
            process,
            extent: 0,
            chunks: 0,
            inode: 0,
            parent_pid: super::host::parent_pid(),
            seen_at: 0,
            status: None,
            program_status: None,
        }
    }

    /// The fields that never change.
    pub(super) fn encode(&self) -> Vec<u8> {
        let Process { host, pid, started } = &self.process;
        let host = crate::start_of(host, u8::MAX.into()).as_bytes();
        let mut bytes =
            [MAGIC.as_slice(), &self.version.to_le_bytes(), &pid.to_le_bytes()].concat();
        for word in [self.salt, self.origin, 0, 0, *started] {
            bytes.extend(word.to_le_bytes());
        }
        bytes.push(host.len() as u8);
        bytes.extend(host);
        bytes.resize(Self::INODE_AT, 0);
        bytes.extend(self.inode.to_le_bytes());
        bytes.extend(u64::from(self.parent_pid).to_le_bytes());
        bytes
    }

    pub(super) fn decode(bytes: &[u8]) -> Result<Self, HeaderError> {
        if !bytes.starts_with(MAGIC) {
            let unwritten = MAGIC.starts_with(bytes) || bytes.iter().all(|&byte| byte == 0);
            return Err(if unwritten { HeaderError::Incomplete } else { HeaderError::Foreign });
        }
        let host_length = *bytes.get(Self::HOST_AT - 1).ok_or(HeaderError::Incomplete)?;
        let [version, pid] = halves(word(bytes, 8));
        if !(1..=VERSION).contains(&version) {
            return Err(HeaderError::Version(version));
        }
        let host =
            bytes[Self::HOST_AT..].get(..host_length.into()).ok_or(HeaderError::Incomplete)?;
        Ok(Self {
            version,
            salt: word(bytes, 16),
            origin: word(bytes, 24),
            dropped: word(bytes, Self::DROPPED_AT),
            finished_at: word(bytes, Self::FINISHED_AT),
            process: Process {
                host: String::from_utf8_lossy(host).into(),
                pid,
                started: word(bytes, 48),
            },
            extent: word(bytes, Self::EXTENT_AT),
            chunks: word(bytes, Self::CHUNKS_AT),
            inode: word(bytes, Self::INODE_AT),
            parent_pid: word(bytes, Self::PARENT_AT) as u32,
            seen_at: word(bytes, Self::SEEN_AT),
            status: Status::decode(word(bytes, Self::STATUS_AT)),
            program_status: Status::decode(word(bytes, Self::PROGRAM_STATUS_AT)),
        })
    }

    /// A wall time, counted as the times in this file are. Never 0.
    pub(super) fn time_of(&self, when: SystemTime) -> u64 {
        let unix = when.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        (unix.as_nanos() as u64).saturating_sub(self.origin).max(1)
    }

    /// Where a chunk's records start.
    pub(super) fn chunk_header_length(&self) -> usize {
        if self.version == 1 { ChunkHeader::EVENTS_BEFORE_AT } else { ChunkHeader::LENGTH }
    }
}

#[derive(Debug)]
pub(super) enum HeaderError {
    Incomplete,
    Foreign,
    Version(u32),
}

impl From<HeaderError> for std::io::Error {
    fn from(error: HeaderError) -> Self {
        let message = match error {
            HeaderError::Incomplete => {
                "the file ends before its header does, so it holds no events".into()
            }
            HeaderError::Foreign => {
                "this is not a debugcaps journal: it does not start with DBGCAPSJ".into()
            }
            HeaderError::Version(found) => format!(
                "the journal has format version {found}, and this debugcaps reads up to {VERSION}; \
                 use a newer debugcaps"
            ),
        };
        Self::new(std::io::ErrorKind::InvalidData, message)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct ChunkHeader {
    pub(super) offset: u64,
    pub(super) sequence: u64,
    pub(super) stream: u32,
    /// Header included.
    pub(super) size: u32,
    /// How many events the stream has had in earlier chunks. 0 in version 1.
    pub(super) events_before: u64,
}

/// How much of a chunk is complete.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Committed {
    pub(super) bytes: usize,
    pub(super) events: u32,
}

impl ChunkHeader {
    pub(super) const LENGTH: usize = 40;
    /// Bytes of complete records in the low half of this word, events in the high half. One store
    /// after each record publishes both, so a half-written record is never read.
    pub(super) const COMMITTED_AT: usize = 24;
    const EVENTS_BEFORE_AT: usize = 32;

    /// Each fixed word with its place. The last vouches for the others, and is stored last.
    pub(super) fn encode(&self, salt: u64) -> [(usize, u64); 4] {
        let fixed = (Self::EVENTS_BEFORE_AT, self.events_before);
        [(8, self.sequence), (16, self.shape()), fixed, (0, self.check(salt, VERSION))]
    }

    /// The header and what is committed, if `bytes` start a chunk of `file`.
    pub(super) fn decode(
        bytes: &[u8],
        offset: u64,
        file: &FileHeader,
    ) -> Option<(Self, Committed)> {
        let bytes = bytes.get(..file.chunk_header_length())?;
        let [stream, size] = halves(word(bytes, 16));
        let events_before = word(bytes, Self::EVENTS_BEFORE_AT);
        let header = Self { offset, sequence: word(bytes, 8), stream, size, events_before };
        let [length, events] = halves(word(bytes, Self::COMMITTED_AT));
        let capacity = (size as usize).checked_sub(bytes.len())?;
        (header.check(file.salt, file.version) == word(bytes, 0))
            .then_some((header, Committed { bytes: capacity.min(length as usize), events }))
    }

    fn shape(&self) -> u64 {
        u64::from(self.stream) | u64::from(self.size) << 32
    }

    fn check(&self, salt: u64, version: u32) -> u64 {
        let words = [self.offset, self.sequence, self.shape(), self.events_before];
        let mix =
            |sum: u64, word: &u64| (sum ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(32);
        words[..if version == 1 { 3 } else { 4 }].iter().fold(salt, mix) | 1
    }
}

fn word(bytes: &[u8], at: usize) -> u64 {
    bytes.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |word| u64::from_le_bytes(*word))
}

fn halves(word: u64) -> [u32; 2] {
    [word as u32, (word >> 32) as u32]
}
