//! Reads a trace for a report.

use crate::findings::{Analyses, Finding};
use crate::intake::{Consumer, Item, Reading, take_in};
use crate::merged::{Clock, Entry, Gatherer, Merged, Visitor};
use crate::select::Selection;
use crate::timeline::points::Points;
use crate::timeline::{Builder, Timeline};
use crate::units::Nanos;
use anyhow::Result;
use debugcaps_trace::model::{Event, What};
use std::io;
use std::path::Path;

/// What a report is made of.
pub struct Examined {
    /// The selected slices.
    pub timeline: Timeline,
    /// The selected counters and instants.
    pub points: Points,
    /// What the whole trace shows: a leak or a crash cannot be judged from a part.
    pub findings: Vec<Finding>,
}

/// Reads the trace at `path`.
pub fn examine(path: &Path, reading: Reading, selection: &Selection) -> Result<Examined> {
    let gatherer = selection.is_active().then(Gatherer::default);
    let mut whole = Whole { contents: Contents::default(), analyses: Analyses::new(), gatherer };
    let catalog = take_in(path, reading, &mut whole)?;
    let timeline = whole.contents.slices.finish(catalog);
    let findings = whole.analyses.finish(&timeline);
    let Some(gatherer) = whole.gatherer else {
        return Ok(Examined { timeline, points: whole.contents.points, findings });
    };
    let catalog = { timeline }.catalog;
    let (mut merged, mut part) =
        (Merged::new(vec![catalog], gatherer, Clock::unchanged())?, Part::default());
    selection.apply(&mut merged, reading.observer)?.walk(&merged, &mut part)?;
    let mut catalog = merged.inputs.remove(0);
    catalog.span = part.span;
    Ok(Examined {
        timeline: part.contents.slices.finish(catalog),
        points: part.contents.points,
        findings,
    })
}

#[derive(Default)]
struct Contents {
    slices: Builder,
    points: Points,
}

impl Contents {
    #[inline]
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
    #[inline]
    fn item(&mut self, item: &Item) -> io::Result<()> {
        self.contents.add(item);
        self.analyses.event(&item.event);
        self.gatherer.as_mut().map_or(Ok(()), |gatherer| gatherer.item(item))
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
