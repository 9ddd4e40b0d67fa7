//! What is known of one track of an input.

use super::Kept;
use crate::units::Nanos;
use debugcaps_trace::model::{Role, Track, TrackFacts};

pub(crate) const PRODUCER_COUNT: usize = 9;

/// A producer's place in the list of all. The default is the unknown one.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ProducerId(pub(crate) u8);

/// A track's place in its catalog.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct TrackIndex(pub(crate) u32);

/// A track, or a part of one that is kept apart, such as one stream of several that share a tid.
#[derive(Clone, Default)]
pub(crate) struct KnownTrack {
    pub(crate) ids: Track,
    pub(crate) name: Option<String>,
    pub(crate) facts: TrackFacts,
    /// Whether the file has given `facts`.
    pub(crate) is_described: bool,
    pub(crate) is_part: bool,
    /// The track that its slices really belong to: itself, unless it is an extra lane.
    pub(crate) home: TrackIndex,
    pub(crate) extent: Extent,
    /// These two are its process's.
    pub(crate) producer: ProducerId,
    pub(crate) kept: Kept,
    /// For each producer, a bit for each role that a slice here has given evidence of.
    pub(crate) evidence: [u16; PRODUCER_COUNT],
    /// The arguments `device` and `stream` of the first slice that may be a device's work.
    pub(crate) named_device: Option<String>,
    pub(crate) named_stream: Option<String>,
    /// The part that holds its Python frames, if they may not be its own.
    pub(crate) frames: Option<TrackIndex>,
}

impl KnownTrack {
    pub(crate) fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }

    /// Whether a slice here has shown itself to be of this role, to this producer.
    #[inline]
    pub(crate) fn has_shown(&self, producer: ProducerId, role: Role) -> bool {
        self.evidence[usize::from(producer.0)] >> role as u16 & 1 == 1
    }

    pub(crate) fn show(&mut self, producer: ProducerId, role: Role) {
        self.evidence[usize::from(producer.0)] |= 1 << role as u16;
    }
}

/// Some slices in a few numbers, by which a copy of them is known.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Extent {
    pub(crate) slices: u64,
    pub(crate) first: Nanos,
    pub(crate) last: Nanos,
    /// Of their names and durations, in any order.
    pub(crate) checksum: u64,
}

impl Default for Extent {
    fn default() -> Self {
        Self { slices: 0, first: Nanos::MAX, last: Nanos::MIN, checksum: 0 }
    }
}

impl Extent {
    #[inline]
    pub(crate) fn of(start: Nanos, end: Nanos, name_hash: u64) -> Self {
        let checksum = name_hash.wrapping_mul(end.wrapping_sub(start) as u64 * 2 + 1);
        Self { slices: 1, first: start, last: end, checksum }
    }

    #[inline]
    pub(crate) fn add(&mut self, other: Self) {
        self.slices += other.slices;
        self.first = self.first.min(other.first);
        self.last = self.last.max(other.last);
        self.checksum = self.checksum.wrapping_add(other.checksum);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.slices == 0
    }
}
