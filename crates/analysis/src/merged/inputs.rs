//! The sorted events of all inputs, with their catalogs.

use super::clocks::Clock;
use super::layout::Layout;
use crate::intake::{Catalog, Consumer, Item, Store, Stored};
use crate::units::Nanos;
use anyhow::Result;
use debugcaps_trace::model::{Link, What};
use debugcaps_trace::stages::Sorted;
use std::io;

/// Takes the items of each input in turn.
#[derive(Default)]
pub(crate) struct Gatherer(pub(crate) Store);

impl Consumer for Gatherer {
    /// At one time, a parent comes before its children, and a point after the slice that it is in.
    #[inline]
    fn item(&mut self, item: &Item) -> io::Result<()> {
        let rank = match item.event.what {
            What::Link(Link::ToNext) => i64::MIN,
            What::Slice { end, .. } => item.event.time.saturating_sub(end),
            _ => 1,
        };
        self.0.add(item, rank)
    }
}

pub(crate) struct Merged {
    pub(crate) inputs: Vec<Catalog>,
    pub(crate) clock: Clock,
    pub(crate) layout: Layout,
    pub(super) stored: Stored,
    /// Whether a walk works out steps and ops.
    pub(super) has_lineage: bool,
    /// The launch of each kernel that has one, by the kernel's position.
    pub(super) launches: Option<Sorted>,
}

impl Merged {
    pub(crate) fn new(inputs: Vec<Catalog>, items: Gatherer, clock: Clock) -> Result<Self> {
        let mut stored = items.0.finish()?;
        stored.sorted.shift(|input| clock.shifts[input]);
        let layout = Layout::new(&inputs, &clock);
        Ok(Self { inputs, clock, layout, stored, has_lineage: false, launches: None })
    }

    /// The first and the last known time.
    pub(crate) fn span(&self) -> (Nanos, Nanos) {
        let spans = (0..self.inputs.len()).filter_map(|place| self.clock.span(&self.inputs, place));
        spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default()
    }

    /// The Unix time at which its clock reads zero, if that is known.
    pub(crate) fn anchor(&self) -> Option<Nanos> {
        self.clock.new_anchor.or_else(|| self.inputs.first()?.anchor())
    }
}
