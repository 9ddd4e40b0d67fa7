//! One recorder's file as a series of chunks.
//!
//! Files are read, never mapped: one that shrinks under us must not raise SIGBUS.

use crate::journal::Journal;
use crate::journal::file_lock::{self, Attempt};
use crate::journal::format::{BLOCK, ChunkHeader, FileHeader};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::journal) enum Ended {
    Finished,
    Crashed,
    Running,
}

/// It holds no descriptor, since a run can have more recorders than a process can have files.
pub(in crate::journal) struct Source {
    pub(in crate::journal) header: FileHeader,
    pub(in crate::journal) ended: Ended,
    pub(super) length: u64,
    location: Location,
}

enum Location {
    File(PathBuf),
    Memory(Arc<Journal>),
}

/// The committed records of a chunk.
pub(super) struct Contents {
    pub(super) header: ChunkHeader,
    pub(super) records: Vec<u8>,
    /// Whether the file ends before they do.
    pub(super) is_cut: bool,
}

impl Source {
    pub(in crate::journal) fn of_file(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        // The lock first: a recorder finishes before it lets go.
        let is_locked = file_lock::try_shared(&file) != Attempt::Taken;
        Self::new(Location::File(path.into()), &Bytes::File(file), is_locked)
    }

    pub(super) fn of_memory(journal: &Arc<Journal>) -> io::Result<Self> {
        Self::new(Location::Memory(Arc::clone(journal)), &Bytes::Memory(journal), true)
    }

    fn new(location: Location, bytes: &Bytes<'_>, is_locked: bool) -> io::Result<Self> {
        let header = bytes.file_header()?;
        // After the header, since a live file grows.
        let length = match bytes {
            Bytes::File(file) => file.metadata()?.len(),
            Bytes::Memory(journal) => journal.length(),
        };
        let ended = match (header.finished_at, is_locked) {
            (1.., _) => Ended::Finished,
            (0, true) => Ended::Running,
            (0, false) => Ended::Crashed,
        };
        Ok(Self { header, ended, length, location })
    }

    pub(super) fn is_cut(&self) -> bool {
        self.length < self.header.extent.max(BLOCK as u64)
    }

    pub(super) fn name(&self) -> String {
        match &self.location {
            Location::File(path) => path.display().to_string(),
            Location::Memory(_) => "the journal in memory".into(),
        }
    }

    /// Gives each chunk to `visit`, oldest first. Returns the number of dropped events.
    pub(super) fn for_each_chunk(
        &self,
        mut visit: impl FnMut(Contents) -> io::Result<()>,
    ) -> io::Result<u64> {
        let bytes = match &self.location {
            Location::File(path) => Bytes::File(File::open(path)?),
            Location::Memory(journal) => Bytes::Memory(journal),
        };
        let salt = self.header.salt;
        let headers = bytes.chunk_headers(salt)?;
        let read = |header| bytes.contents(header, salt).transpose();
        if self.ended == Ended::Running {
            // A busy recorder reuses chunks faster than they can be converted, so copy them first.
            let newest_first =
                headers.into_iter().rev().filter_map(read).collect::<io::Result<Vec<_>>>()?;
            let dropped = bytes.file_header()?.dropped;
            return newest_first.into_iter().rev().try_for_each(visit).map(|()| dropped);
        }
        headers.into_iter().filter_map(read).try_for_each(|contents| visit(contents?))?;
        Ok(bytes.file_header()?.dropped)
    }
}

enum Bytes<'a> {
    File(File),
    Memory(&'a Journal),
}

impl Bytes<'_> {
    /// Up to `length` bytes: fewer where the file ends.
    fn read(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        match self {
            Self::File(file) => {
                // A damaged length must not size the buffer.
                let mut bytes = Vec::with_capacity(length.min(4 << 20));
                let mut file = file;
                file.seek(SeekFrom::Start(offset))?;
                file.take(length as u64).read_to_end(&mut bytes)?;
                Ok(bytes)
            }
            Self::Memory(journal) => {
                let mut bytes = vec![0; length];
                let length = journal.read_at(offset, &mut bytes);
                bytes.truncate(length);
                Ok(bytes)
            }
        }
    }

    fn file_header(&self) -> io::Result<FileHeader> {
        Ok(FileHeader::decode(&self.read(0, BLOCK)?)?)
    }

    /// Every valid header, by sequence number. Damage to one costs only its own chunk.
    fn chunk_headers(&self, salt: u64) -> io::Result<Vec<ChunkHeader>> {
        let mut headers = Vec::new();
        let mut offset = BLOCK as u64;
        while let Some(bytes) = self.read(offset, ChunkHeader::LENGTH)?.first_chunk() {
            let header = ChunkHeader::decode(bytes, offset, salt).map(|(header, _)| header);
            offset += header.map_or(BLOCK as u64, |header| header.size.into());
            headers.extend(header);
        }
        headers.sort_by_key(|header| header.sequence);
        Ok(headers)
    }

    /// `None` if the chunk has been reused since `header` was read.
    fn contents(&self, header: ChunkHeader, salt: u64) -> io::Result<Option<Contents>> {
        let committed = || -> io::Result<Option<usize>> {
            let bytes = self.read(header.offset, ChunkHeader::LENGTH)?;
            let now = bytes
                .first_chunk()
                .and_then(|bytes| ChunkHeader::decode(bytes, header.offset, salt));
            Ok(now.filter(|(now, _)| *now == header).map(|(_, committed)| committed))
        };
        let Some(length) = committed()? else { return Ok(None) };
        let records = self.read(header.offset + ChunkHeader::LENGTH as u64, length)?;
        Ok(committed()?.map(|_| Contents { header, is_cut: records.len() < length, records }))
    }
}
