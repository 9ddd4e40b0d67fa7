//! Tracks for a device's streams, for the formats that have only numbers for them.

use debugcaps_trace::model::{Description, Kind, Sink, Track, TrackFacts};
use debugcaps_trace::stages::Numbers;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::io;

#[derive(Default)]
pub(super) struct Streams {
    tids: FxHashMap<(u64, i64, &'static str, i64), u64>,
    numbers: Numbers,
}

impl Streams {
    /// The tid of a track such as `GPU 0 stream 7`. Only a `stream` runs one thing at a time.
    pub(super) fn tid(
        &mut self,
        (pid, device, noun, number): (u64, i64, &'static str, i64),
        sink: &mut impl Sink,
    ) -> io::Result<u64> {
        let new = match self.tids.entry((pid, device, noun, number)) {
            Entry::Occupied(known) => return Ok(*known.get()),
            Entry::Vacant(new) => *new.insert(self.numbers.fresh()),
        };
        let facts = TrackFacts {
            device: Some(device.to_string()),
            stream: (noun == "stream").then(|| number.to_string()),
            ..TrackFacts::of(Kind::Device)
        };
        let track = Track::new(pid, new);
        sink.describe(&track, Description::Thread(format!("GPU {device} {noun} {number}")))?;
        sink.describe(&track, Description::Track(facts)).map(|()| new)
    }
}
