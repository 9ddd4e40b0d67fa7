//! Any number of inputs as one trace, sorted on disk, that can be walked in order of time.

mod walk;

pub(crate) use walk::{Nest, Visitor};

use crate::catalog::{Catalog, Clock, Layout, TrackIndex};
use crate::intake::{Consumer, Item, Store, Stored};
use crate::lineage::{Entry, Source, time_order};
use crate::producers::Claims;
use crate::units::Nanos;
use anyhow::Result;
use debugcaps_trace::model::{Kind, Memo, Role, What};
use std::io;

/// Takes the items of each input in turn.
#[derive(Default)]
pub(crate) struct Gatherer(pub(crate) Store);

impl Consumer for Gatherer {
    #[inline]
    fn item(&mut self, item: &Item) -> io::Result<()> {
        self.0.add(item, time_order(item.event.time, item.event.what))
    }
}

pub(crate) struct Merged {
    pub(crate) inputs: Vec<Catalog>,
    pub(crate) clock: Clock,
    pub(crate) layout: Layout,
    stored: Stored,
}

impl Merged {
    pub(crate) fn new(inputs: Vec<Catalog>, items: Gatherer, clock: Clock) -> Result<Self> {
        let mut stored = items.0.finish()?;
        stored.sorted.shift(|input| clock.shifts[input]);
        let layout = Layout::new(&inputs, &clock);
        Ok(Self { inputs, clock, layout, stored })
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

    /// Gives `visit` each entry, with the ids of the merge, and the group of an async slice.
    #[inline]
    fn each(&self, mut visit: impl FnMut(&Entry, u32) -> Result<()>) -> Result<()> {
        let ids = |input, track: TrackIndex| &self.layout[self.layout.slot_of(input, track)].ids;
        let mut claims = Memo::default();
        let mut position = 0;
        self.stored.replay(ids, |input, item| {
            let Item { event, track, group, order } = *item;
            let catalog = &self.inputs[input];
            let slot = self.layout.slot_of(input, track);
            let track = &catalog[catalog[track].home];
            let role = match event.what {
                What::Slice { .. } if !event.is_async => {
                    claims.get(event.label, || Claims::of(event.label)).role_on(track)
                }
                _ => Role::Range,
            };
            position += 1;
            visit(&Entry { event: *event, role, input, track, slot, order, position }, group)
        })
    }
}

impl Source for Merged {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn has_devices(&self) -> bool {
        let mut tracks = self.inputs.iter().flat_map(|input| &input.tracks);
        tracks.any(|track| track.facts.kind == Kind::Device)
    }

    fn replay(&self, mut visit: impl FnMut(&Entry) -> Result<()>) -> Result<()> {
        self.each(|entry, _| visit(entry))
    }
}
