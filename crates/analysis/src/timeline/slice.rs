//! A slice in 24 bytes, and an event with no duration.

use crate::catalog::{SlotIndex, TrackIndex};
use crate::intervals::Interval;
use crate::units::Nanos;
use debugcaps_trace::model::{Link, Role, What};
use string_interner::symbol::SymbolU32;

/// A name's place in a timeline's names.
pub(crate) type Name = SymbolU32;

/// The bits of a slice's tag, from the lowest.
const ROLE_BITS: u32 = 0xf;
const UNFINISHED_BIT: u32 = 0x10;
const LABEL_SHIFT: u32 = 5;
pub(super) const MOST_LABELS: usize = 1 << (u32::BITS - LABEL_SHIFT);

/// Where a slice is in its timeline.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Place {
    pub(crate) track: SlotIndex,
    pub(crate) index: u32,
}

impl Place {
    /// The place that has this position in a replay.
    #[inline]
    pub(crate) fn at(position: u64) -> Self {
        Self { track: SlotIndex((position >> 32) as u32), index: position as u32 }
    }

    #[inline]
    pub(super) fn position(self) -> u64 {
        u64::from(self.track.0) << 32 | u64::from(self.index)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Slice {
    pub(crate) start: Nanos,
    pub(crate) end: Nanos,
    /// Its place in its file.
    pub(super) order: u32,
    tag: u32,
}

impl Slice {
    /// It is a range until its track has been settled.
    #[inline]
    pub(super) fn new(when: Interval, order: u32, label: u32, is_unfinished: bool) -> Self {
        let tag = label << LABEL_SHIFT | (u32::from(is_unfinished) * UNFINISHED_BIT);
        Self { start: when.start, end: when.end, order, tag }
    }

    #[inline]
    pub(crate) fn interval(&self) -> Interval {
        Interval { start: self.start, end: self.end }
    }

    #[inline]
    pub(crate) fn duration(&self) -> Nanos {
        self.end.saturating_sub(self.start)
    }

    #[inline]
    pub(crate) fn role(&self) -> Role {
        Role::ALL[(self.tag & ROLE_BITS) as usize]
    }

    #[inline]
    pub(crate) fn is_unfinished(&self) -> bool {
        self.tag & UNFINISHED_BIT != 0
    }

    #[inline]
    pub(super) fn set_role(&mut self, role: Role) {
        self.tag = self.tag & !ROLE_BITS | role as u32;
    }

    /// Its place among the timeline's labels.
    #[inline]
    pub(super) fn label(&self) -> usize {
        (self.tag >> LABEL_SHIFT) as usize
    }

    #[inline]
    pub(super) fn what(&self) -> What {
        What::Slice { end: self.end, is_unfinished: self.is_unfinished() }
    }
}

/// A point of an arrow, an instant or a counter's sample.
pub(super) struct Point {
    pub(super) time: Nanos,
    pub(super) order: u32,
    pub(super) label: u32,
    pub(super) track: TrackIndex,
    pub(super) sort: PointSort,
}

#[derive(Clone, Copy)]
pub(super) enum PointSort {
    Link(Link),
    Instant,
    Counter,
}

impl Point {
    pub(super) fn what(&self) -> What {
        match self.sort {
            PointSort::Link(link) => What::Link(link),
            PointSort::Instant => What::Instant,
            PointSort::Counter => What::Counter,
        }
    }
}
