//! What a lineage is worked out from, and what it holds.

use super::steps::{LoopName, Step};
use crate::catalog::{KnownTrack, Layout, SlotIndex};
use crate::json::{member, unquoted};
use crate::units::Nanos;
use anyhow::Result;
use debugcaps_trace::model::{Event, Kind, Link, Role, What};
use debugcaps_trace::stages::Key;
use rustc_hash::FxBuildHasher;
use std::borrow::Cow;
use std::hash::BuildHasher;

/// Events that can be gone through in [order of time](time_order), any number of times.
pub(crate) trait Source {
    fn layout(&self) -> &Layout;

    fn has_devices(&self) -> bool;

    fn replay(&self, visit: impl FnMut(&Entry) -> Result<()>) -> Result<()>;
}

/// Orders the events of one time. A parent comes before its children, and a point after the slice
/// that it is in. Those that are still equal stay as their file has them.
#[inline]
pub(crate) fn time_order(time: Nanos, what: What) -> i64 {
    match what {
        What::Link(Link::ToNext) => i64::MIN,
        What::Slice { end, .. } => time.saturating_sub(end),
        _ => 1,
    }
}

/// An event of a replay.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub(crate) event: Event<'a>,
    pub(crate) role: Role,
    pub(crate) input: usize,
    /// As its input has it.
    pub(crate) track: &'a KnownTrack,
    pub(crate) slot: SlotIndex,
    /// Its place in its file.
    pub(crate) order: u64,
    /// What its source knows it by.
    pub(crate) position: u64,
}

impl Entry<'_> {
    #[inline]
    pub(crate) fn kind(&self) -> Kind {
        if self.event.is_async { Kind::Async } else { self.track.facts.kind }
    }

    #[inline]
    pub(crate) fn is_slice(&self) -> bool {
        matches!(self.event.what, What::Slice { .. })
    }

    #[inline]
    pub(crate) fn is_work_of(&self, kind: Kind) -> bool {
        self.kind() == kind && self.role.is_work() && self.is_slice()
    }

    /// Rises from each event of a replay to the next.
    pub(super) fn key(&self) -> Key {
        let Event { time, what, .. } = self.event;
        [time, time_order(time, what), (self.input as i64) << 40 | self.order as i64]
    }

    /// The id that a kernel shares with its launch.
    pub(super) fn correlation(&self) -> Option<i64> {
        let key = self.track.producer.rules().correlation_key(self.role)?;
        member(&self.event.args.json(), key).map(as_number)
    }
}

/// Ids mostly count up, and are then quick to sort.
pub(super) fn as_number(id: &[u8]) -> i64 {
    let id = unquoted(id);
    let add_digit = |number: i64, digit: &u8| {
        number.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into())
    };
    let number = id.iter().try_fold(0, add_digit).filter(|_| !id.is_empty());
    number.unwrap_or_else(|| FxBuildHasher.hash_one(id) as i64)
}

/// What the points of one arrow have in common: its id, and where that holds.
pub(crate) fn arrow_of(point: &Entry) -> [i64; 2] {
    let id = point.event.tie.map_or(0, |tie| as_number(tie.id));
    // Odd, which no rank's correlation ids are.
    [id, FxBuildHasher.hash_one((point.input, point.event.category())) as i64 | 1]
}

/// Where an event comes from. All but the step and its start are only for a device's work.
#[derive(Clone, Default)]
pub(crate) struct Lineage<'a> {
    pub(crate) step: Option<Step>,
    /// The loop of which this slice marks a step.
    pub(crate) starts: Option<LoopName>,
    /// The position of the slice that launched it.
    pub(crate) launch: Option<u64>,
    pub(crate) op: Option<Cow<'a, str>>,
    /// What it inherits from its op, as a JSON object.
    pub(crate) op_args: &'a [u8],
    pub(crate) is_communication: bool,
}

/// An event with its lineage.
pub(crate) struct Traced<'a> {
    pub(crate) entry: &'a Entry<'a>,
    pub(crate) lineage: Lineage<'a>,
}

impl<'a> Traced<'a> {
    /// For where nobody will ask for the lineage.
    #[inline]
    pub(crate) fn untraced(entry: &'a Entry<'a>) -> Self {
        Self { entry, lineage: Lineage::default() }
    }
}

impl<'a> std::ops::Deref for Traced<'a> {
    type Target = Entry<'a>;

    #[inline]
    fn deref(&self) -> &Entry<'a> {
        self.entry
    }
}
