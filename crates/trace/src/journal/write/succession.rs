//! What takes the place of a stream's full chunk.

use super::file::Journal;
use super::mapping::Chunk;
use crate::journal::format::{BLOCK, ChunkHeader};
use crate::journal::record::{Encoder, LONG_HEAD, MAX_VARINT, name_bound, tag};

/// A chunk of this size stays in the cache, and is copied out in some tens of microseconds.
const USUAL_CHUNK: usize = 256 << 10;

/// What a stream asks of its next chunk.
pub(super) struct Successor<'a> {
    pub(super) stream: u32,
    /// What it starts with.
    pub(super) records: &'a [u8],
    /// The least room after those.
    pub(super) room: usize,
    /// How many bytes the labels of the full chunk took.
    pub(super) label_bytes: usize,
}

impl Successor<'_> {
    /// Empties `old` if its size is right, and otherwise swaps it for a chunk of a better size.
    pub(super) fn replace(&self, old: &mut Chunk, journal: &Journal) -> Option<()> {
        // At most half of a chunk is copies, so that copying stays in proportion to new events.
        let least = 2 * self.records.len() + self.room;
        // Each chunk defines its labels anew, so a program with many needs larger ones.
        let most = USUAL_CHUNK.max(8 * self.label_bytes).min(journal.share_of_a_stream());
        let size = old.capacity() + ChunkHeader::LENGTH;
        let wanted = (4 * size).next_multiple_of(BLOCK).min(most).max(least);
        let is_right_size =
            old.capacity() >= least && (wanted * 3 / 4..=wanted * 2).contains(&size);
        let fresh = (!is_right_size)
            .then(|| journal.mapping.chunk_after(old, self.stream, least, wanted, self.records));
        match fresh.flatten() {
            Some(fresh) => {
                std::mem::replace(old, fresh).seal();
                Some(())
            }
            None if old.capacity() >= self.records.len() + self.room => old.renew(self.records),
            None => None,
        }
    }
}

/// The first two records of the chunk after `old`: its `RESUME`, and `thread`.
pub(super) fn opening_records(old: &Chunk, thread: &[u8]) -> Vec<u8> {
    Encoder::detached(LONG_HEAD + 2 * MAX_VARINT + thread.len(), |out| {
        out.record(tag::RESUME, |out| _ = out.varint(old.sequence()).varint(old.length() as u64));
        out.bytes(thread);
    })
}

pub(super) fn thread_record(tid: u64, name: &str) -> Vec<u8> {
    Encoder::detached(LONG_HEAD + MAX_VARINT + name_bound(name), |out| {
        out.record(tag::THREAD, |out| _ = out.varint(tid).name(name));
    })
}
