//! Reads a trace for a report.

use crate::findings::{Analyses, Finding};
use crate::intake::{Consumer, Item, Reading, take_in};
use crate::merged::{Clock, Entry, Gatherer, Merged, Visitor};
use crate::select::Selection;
use crate::timeline::points::Points;
use crate::timeline::{Asked, Builder, Timeline};
use crate::units::Nanos;
use anyhow::Result;
use debugcaps_trace::model::{Event, What};
use std::io;
use std::path::Path;

/// One trace of a report.
pub(crate) struct Examined {
    pub(crate) whole: Timeline,
    /// The selected slices, if there is a selection.
    pub(crate) part: Option<Timeline>,
    /// The selected counters and instants.
    pub(crate) points: Points,
    /// What the whole trace shows: a leak or a crash cannot be judged from a part.
    pub(crate) findings: Vec<Finding>,
}

pub(crate) fn examine(
    path: &Path,
    reading: Reading,
    selection: &Selection,
    asked: Asked,
) -> Result<Examined> {
    let gatherer = selection.is_active().then(Gatherer::default);
    let contents = Contents { slices: Builder::keeping(asked), ..Contents::default() };
    let mut taken = Whole { contents, analyses: Analyses::new(), gatherer };
    let catalog = take_in(path, reading, &mut taken)?;
    let whole = taken.contents.slices.finish(catalog);
    let findings = taken.analyses.finish(&whole);
    let Some(gatherer) = taken.gatherer else {
        return Ok(Examined { whole, part: None, points: taken.contents.points, findings });
    };
    let mut merged = Merged::new(vec![whole.catalog.clone()], gatherer, Clock::unchanged())?;
    let mut part = Part::default();
    selection.apply(&mut merged, reading.observer)?.walk(&merged, &mut part)?;
    let mut catalog = merged.inputs.remove(0);
    catalog.span = part.span;
    let Contents { slices, points } = part.contents;
    Ok(Examined { whole, part: Some(slices.finish(catalog)), points, findings })
}

#[derive(Default)]
struct Contents {
    slices: Builder,
    points: Points,
}

impl Contents {
    #[inline(always)]
    fn add(&mut self, item: &Item) {
        self.slices.add(item);
        self.points.event(&item.event);
    }
}

struct Whole {
    contents: Contents,
    analyses: Analyses,
    gatherer: Option<Gatherer>,
}

impl Consumer for Whole {
    #[inline(always)]
    fn item(&mut self, item: &Item) -> io::Result<()> {
        self.contents.add(item);
        self.analyses.event(&item.event);
        let Some(gatherer) = &mut self.gatherer else { return Ok(()) };
        gatherer.item(item)
    }
}

#[derive(Default)]
struct Part {
    contents: Contents,
    span: Option<(Nanos, Nanos)>,
}

impl Visitor for Part {
    type Mark = ();

    fn slice(&mut self, entry: &Entry) -> Result<()> {
        self.point(entry, None)
    }

    fn point(&mut self, entry: &Entry, _: Option<&()>) -> Result<()> {
        // A report shows the ids that the file has.
        let event = Event { track: &entry.row.track, ..entry.item.event };
        if !matches!(event.what, What::Metadata | What::Other { .. }) {
            let (first, last) = self.span.unwrap_or((event.time, event.end()));
            self.span = Some((first.min(event.time), last.max(event.end())));
            self.contents.add(&Item { event, ..entry.item });
        }
        Ok(())
    }
}
