//! Tracks for slices that may cross, since Perfetto drops a slice that crosses another.

use super::{Track, Writer};
use std::collections::BTreeSet;
use std::io::Write;
use std::ops::Range;

/// As many tracks of one name as it takes to keep the slices apart.
pub(crate) struct Lanes {
    pid: u64,
    name: String,
    /// The arguments of each track's `debugcaps_track` event.
    kind: serde_json::Value,
    /// Each track, with the time from which it is free.
    free_from: BTreeSet<(u64, u64)>,
}

impl Lanes {
    pub(crate) fn new(pid: u64, name: String, kind: serde_json::Value) -> Self {
        Self { pid, name, kind, free_from: BTreeSet::new() }
    }

    /// A track that is free during `when`. Slices should come in order of start or of end.
    pub(crate) fn place(&mut self, when: Range<u64>, writer: &mut Writer<impl Write>) -> Track {
        let tid = match self.free_from.range(..=(when.start, u64::MAX)).next_back().copied() {
            Some(lane) => self.free_from.take(&lane).unwrap_or(lane).1,
            None => self.add(writer).tid,
        };
        self.free_from.insert((when.end, tid));
        Track { pid: self.pid, tid }
    }

    /// A track that `place` will not use.
    pub(crate) fn add(&self, writer: &mut Writer<impl Write>) -> Track {
        let track = writer.lane(self.pid, &self.name);
        writer.metadata(track, "debugcaps_track", self.kind.clone());
        track
    }
}
