//! What a selection keeps of a timeline.

use super::Examined;
use crate::catalog::Kept;
use crate::intervals::Interval;
use crate::observer::Observer;
use crate::points::Points;
use crate::select::{Filter, Key, Selection};
use crate::timeline::{Place, Track};
use anyhow::Result;
use debugcaps_trace::model::What;

pub(crate) struct Part {
    /// With only the slices that are kept.
    pub(crate) tracks: Vec<Track>,
    pub(crate) kept: Kept,
    /// The time that was asked for.
    pub(crate) window: Interval,
    /// From the first to the last time of what is kept.
    pub(crate) span: Option<Interval>,
    /// By track, and then by slice.
    flags: Vec<Vec<bool>>,
}

impl Part {
    #[inline]
    pub(super) fn holds(&self, place: Place) -> bool {
        self.flags[place.track.0 as usize][place.index as usize]
    }
}

impl Examined {
    /// Applies a selection, and returns the counters and instants that it keeps.
    pub(crate) fn select(
        &mut self,
        selection: &Selection,
        observer: &dyn Observer,
    ) -> Result<Points> {
        let timeline = &self.timeline;
        let mut filter = Filter::new(selection, &timeline.layout, timeline.catalog.span())?;
        let mut flags: Vec<_> =
            timeline.tracks.iter().map(|track| vec![false; track.slices.len()]).collect();
        let mut points = Points::default();
        let mut span = None::<Interval>;
        self.trace(selection.keys().any(Key::needs_lineage), |traced| {
            let event = &traced.event;
            if matches!(event.what, What::Link(_)) || !filter.keeps(traced) {
                return;
            }
            let when = Interval::new(event.time, event.end());
            span = Some(span.map_or(when, |span| span.hull(when)));
            if traced.is_slice() {
                let place = Place::at(traced.position);
                flags[place.track.0 as usize][place.index as usize] = true;
            } else {
                points.event(event);
            }
        })?;
        filter.check(timeline, Some(&self.tracer), observer)?;
        let tracks = timeline.tracks.iter().zip(&flags).map(|(track, flags)| track.keeping(flags));
        let (kept, window) = (selection.kept(), filter.window);
        self.part = Some(Part { tracks: tracks.collect(), kept, window, span, flags });
        Ok(points)
    }
}
