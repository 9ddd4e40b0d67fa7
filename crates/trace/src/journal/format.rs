//! The headers of a journal file and of its chunks. All numbers are little-endian.
//!
//! Stored journals must open in every later release. A change here or in `record.rs` raises
//! [`VERSION`], keeps the old reader, and adds a sample under `tests/journal/samples`.

pub(super) const VERSION: u32 = 1;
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

#[derive(Clone, Debug)]
pub(super) struct FileHeader {
    /// Keeps stale text in reused space from passing for a chunk header.
    pub(super) salt: u64,
    /// The Unix time, in nanoseconds, from which all times in the file count.
    pub(super) origin: u64,
    pub(super) dropped: u64,
    /// When the recorder finished, or 0.
    pub(super) finished_at: u64,
    pub(super) process: Process,
    /// Where the last chunk ends: a shorter file has been cut.
    pub(super) extent: u64,
}

impl FileHeader {
    pub(super) const DROPPED_AT: usize = 32;
    pub(super) const FINISHED_AT: usize = 40;
    /// After the longest host name.
    pub(super) const EXTENT_AT: usize = 312;
    const HOST_AT: usize = 57;

    pub(super) fn encode(&self) -> Vec<u8> {
        let Process { host, pid, started } = &self.process;
        let host = crate::start_of(host, u8::MAX.into()).as_bytes();
        let mut bytes = [MAGIC.as_slice(), &VERSION.to_le_bytes(), &pid.to_le_bytes()].concat();
        for word in [self.salt, self.origin, self.dropped, self.finished_at, *started] {
            bytes.extend(word.to_le_bytes());
        }
        bytes.push(host.len() as u8);
        bytes.extend(host);
        bytes
    }

    pub(super) fn decode(bytes: &[u8]) -> Result<Self, HeaderError> {
        if !bytes.starts_with(MAGIC) {
            let unwritten = MAGIC.starts_with(bytes) || bytes.iter().all(|&byte| byte == 0);
            return Err(if unwritten { HeaderError::Incomplete } else { HeaderError::Foreign });
        }
        let host_length = *bytes.get(Self::HOST_AT - 1).ok_or(HeaderError::Incomplete)?;
        let [version, pid] = halves(word(bytes, 8));
        if version != VERSION {
            return Err(HeaderError::Version(version));
        }
        let host =
            bytes[Self::HOST_AT..].get(..host_length.into()).ok_or(HeaderError::Incomplete)?;
        Ok(Self {
            salt: word(bytes, 16),
            extent: word(bytes, Self::EXTENT_AT),
            origin: word(bytes, 24),
            dropped: word(bytes, Self::DROPPED_AT),
            finished_at: word(bytes, Self::FINISHED_AT),
            process: Process {
                host: String::from_utf8_lossy(host).into(),
                pid,
                started: word(bytes, 48),
            },
        })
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
}

impl ChunkHeader {
    pub(super) const LENGTH: usize = 32;
    /// Bytes of complete records in the low half of this word, events in the high half. One store
    /// after each record publishes both, so a half-written record is never read.
    pub(super) const COMMITTED_AT: usize = 24;

    /// The three fixed words. The first vouches for the others, and is stored last.
    pub(super) fn encode(&self, salt: u64) -> [u64; 3] {
        let shape = u64::from(self.stream) | u64::from(self.size) << 32;
        let check = [self.offset, self.sequence, shape].iter().fold(salt, |sum, word| {
            (sum ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(32)
        });
        [check | 1, self.sequence, shape]
    }

    /// The header and its committed length, if `bytes` start a chunk.
    pub(super) fn decode(
        bytes: &[u8; Self::LENGTH],
        offset: u64,
        salt: u64,
    ) -> Option<(Self, usize)> {
        let [stream, size] = halves(word(bytes, 16));
        let header = Self { offset, sequence: word(bytes, 8), stream, size };
        let [committed, _events] = halves(word(bytes, Self::COMMITTED_AT));
        let capacity = (size as usize).checked_sub(Self::LENGTH)?;
        (header.encode(salt)[0] == word(bytes, 0))
            .then_some((header, capacity.min(committed as usize)))
    }
}

fn word(bytes: &[u8], at: usize) -> u64 {
    bytes.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |word| u64::from_le_bytes(*word))
}

fn halves(word: u64) -> [u32; 2] {
    [word as u32, (word >> 32) as u32]
}
