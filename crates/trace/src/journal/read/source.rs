//! One recorder's file as a series of chunks.
//!
//! Files are read, never mapped: one that shrinks under us must not raise SIGBUS.

use crate::journal::file_lock::{self, Attempt};
use crate::journal::format::{BLOCK, ChunkHeader, Committed, EXTENSION, FileHeader};
use crate::journal::write::disk::identity;
use crate::journal::write::file::Journal;
use crate::schema::Ended;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// How often a live journal is searched for the chunks that moved while it was read.
const ROUNDS: usize = 4;

/// It holds no descriptor, since a run can have more recorders than a process can have files.
pub(in crate::journal) struct Source {
    pub(in crate::journal) header: FileHeader,
    pub(in crate::journal) ended: Ended,
    pub(super) length: u64,
    /// Whether this is the file that the recorder wrote, and no copy.
    pub(super) is_original: bool,
    location: Location,
}

enum Location {
    File(PathBuf),
    Memory(Arc<Journal>),
}

/// The committed records of a chunk.
pub(super) struct Contents {
    pub(super) header: ChunkHeader,
    committed: Committed,
    pub(super) records: Vec<u8>,
    /// Whether the file ends before they do.
    pub(super) is_cut: bool,
}

/// What a reading of all chunks found out besides their records.
#[derive(Default)]
pub(super) struct Tally {
    /// As in the file's header.
    pub(super) dropped: u64,
    /// How many events each stream has had, whether or not they can still be read.
    pub(super) events: BTreeMap<u32, u64>,
    /// Chunks that the file must have, but whose headers cannot be read.
    pub(super) damaged_headers: u64,
}

impl Tally {
    fn count(&mut self, header: &ChunkHeader, committed: Committed) {
        let events = self.events.entry(header.stream).or_default();
        *events = header.events_before.saturating_add(committed.events.into()).max(*events);
    }
}

impl Source {
    pub(in crate::journal) fn of_file(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let bytes = Bytes::File(&file);
        // A recorder locks its file and then writes the header. Asking earlier could thwart it.
        let mut header = bytes.file_header()?;
        let mut is_locked = false;
        if header.finished_at == 0 {
            is_locked = file_lock::try_shared(&file) != Attempt::Taken;
            // Again, since a recorder finishes before it lets go.
            header = bytes.file_header()?;
        }
        let ended = match (header.finished_at, is_locked && header.status.is_none()) {
            (1.., _) => Ended::Finished,
            (0, true) => Ended::Running,
            (0, false) => Ended::Crashed,
        };
        // After the header, since a live file grows.
        let length = file.metadata()?.len();
        let is_original = header.version > 1 && header.inode == identity(&file)?.1;
        Ok(Self { header, ended, length, is_original, location: Location::File(path.into()) })
    }

    pub(super) fn of_memory(journal: &Arc<Journal>) -> io::Result<Self> {
        let header = Bytes::Memory(journal).file_header()?;
        let ended = if header.finished_at == 0 { Ended::Running } else { Ended::Finished };
        let location = Location::Memory(Arc::clone(journal));
        Ok(Self { header, ended, length: journal.length(), is_original: true, location })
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

    /// Gives each chunk to `visit`, oldest first.
    pub(super) fn for_each_chunk(
        &self,
        mut visit: impl FnMut(Contents) -> io::Result<()>,
    ) -> io::Result<Tally> {
        let file;
        let bytes = match &self.location {
            Location::File(path) => {
                file = File::open(path)?;
                Bytes::File(&file)
            }
            Location::Memory(journal) => Bytes::Memory(journal),
        };
        let mut tally = Tally::default();
        if self.ended == Ended::Running {
            let chunks = self.copy_live_chunks(&bytes, &mut tally)?;
            tally.dropped = bytes.file_header()?.dropped;
            return chunks.into_values().try_for_each(visit).map(|()| tally);
        }
        let mut listed = bytes.chunk_headers(&self.header)?;
        if !self.is_cut() {
            tally.damaged_headers = self.header.chunks.saturating_sub(listed.len() as u64);
        }
        // A crash while a chunk moves leaves it twice.
        listed.dedup_by_key(|(header, _)| header.sequence);
        for (header, committed) in listed {
            tally.count(&header, committed);
            if let Some(contents) = bytes.contents(header, &self.header)? {
                tally.count(&header, contents.committed);
                visit(contents)?;
            }
        }
        tally.dropped = bytes.file_header()?.dropped;
        Ok(tally)
    }

    /// A busy recorder reuses chunks faster than they can be converted, so they are copied first,
    /// by sequence number. What comes after a stream's last copied chunk is the future, not a loss.
    fn copy_live_chunks(
        &self,
        bytes: &Bytes<'_>,
        tally: &mut Tally,
    ) -> io::Result<BTreeMap<u64, Contents>> {
        let (mut chunks, mut missed) = (BTreeMap::<u64, Contents>::new(), Tally::default());
        for round in 0..ROUNDS {
            let mut has_moved = false;
            let listed = bytes.chunk_headers(&self.header)?;
            for &(header, committed) in listed.iter().rev() {
                if chunks
                    .get(&header.sequence)
                    .is_some_and(|it| it.committed.bytes >= committed.bytes)
                {
                    continue;
                }
                match bytes.contents(header, &self.header)? {
                    Some(contents) => {
                        tally.count(&header, contents.committed);
                        chunks.insert(header.sequence, contents);
                    }
                    None => {
                        missed.count(&header, committed);
                        has_moved = true;
                    }
                }
            }
            // A chunk can also move while the headers are listed, which only a second list shows.
            if round > 0 && !has_moved {
                break;
            }
        }
        for (stream, events) in missed.events {
            tally.events.entry(stream).or_insert(events);
        }
        Ok(chunks)
    }
}

/// The recorders' files in `folder`, sorted.
pub(in crate::journal) fn journal_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == EXTENSION));
    files.sort();
    Ok(files)
}

enum Bytes<'a> {
    File(&'a File),
    Memory(&'a Journal),
}

impl Bytes<'_> {
    /// Up to `length` bytes: fewer where the file ends.
    fn read(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        match self {
            Self::File(file) => {
                // A damaged length must not size the buffer.
                let mut bytes = Vec::with_capacity(length.min(4 << 20));
                let mut file = *file;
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
    fn chunk_headers(&self, file: &FileHeader) -> io::Result<Vec<(ChunkHeader, Committed)>> {
        let mut headers = Vec::new();
        let mut offset = BLOCK as u64;
        loop {
            let bytes = self.read(offset, ChunkHeader::LENGTH)?;
            if bytes.is_empty() {
                headers.sort_by_key(|(header, _): &(ChunkHeader, _)| header.sequence);
                return Ok(headers);
            }
            let found = ChunkHeader::decode(&bytes, offset, file);
            offset += found
                .map_or(BLOCK, |(header, _)| BLOCK.max(header.size as usize) / BLOCK * BLOCK)
                as u64;
            headers.extend(found);
        }
    }

    /// `None` if the chunk has been reused since `header` was read.
    fn contents(&self, header: ChunkHeader, file: &FileHeader) -> io::Result<Option<Contents>> {
        let committed = || -> io::Result<Option<Committed>> {
            let bytes = self.read(header.offset, ChunkHeader::LENGTH)?;
            let now = ChunkHeader::decode(&bytes, header.offset, file);
            Ok(now.filter(|(now, _)| *now == header).map(|(_, committed)| committed))
        };
        let Some(before) = committed()? else { return Ok(None) };
        let records = self.read(header.offset + file.chunk_header_length() as u64, before.bytes)?;
        let is_cut = records.len() < before.bytes;
        Ok(committed()?.map(|_| Contents { header, committed: before, is_cut, records }))
    }
}
