//! Reads one file into memory, for `report` and for `diff`.

use crate::analyses::FileAnalyses;
use crate::intake::{Consumer, Input, Item, Reading, take_in};
use crate::points::Points;
use crate::timeline::{Asked, Builder, Timeline};
use anyhow::Result;
use std::io;

/// Shows `analyses` each event on the way. The counters and instants are summed, unless the timeline
/// is asked to keep them until a selection says which count.
pub(crate) fn read_timeline(
    input: &Input,
    reading: Reading,
    asked: Asked,
    analyses: &mut FileAnalyses,
) -> Result<(Timeline, Option<Points>)> {
    let points = (!asked.with_points).then(Points::default);
    let mut taking = Taking { builder: Builder::new(asked), analyses, points };
    let catalog = take_in(input, reading, &mut taking)?;
    Ok((taking.builder.finish(catalog), taking.points))
}

struct Taking<'t, 'a> {
    builder: Builder,
    analyses: &'t mut FileAnalyses<'a>,
    points: Option<Points>,
}

impl Consumer for Taking<'_, '_> {
    #[inline(always)]
    fn item(&mut self, item: &Item) -> io::Result<()> {
        self.analyses.event(item.event);
        if let Some(points) = &mut self.points {
            points.event(item.event);
        }
        self.builder.item(item)
    }
}
