//! The open ranges of the thread that holds a stream, and which track each will end up on.

use super::timeline::{NamedLanes, Pending, Timeline};
use crate::model::Sink;
use crate::stages::open::OpenRanges;
use std::io;

pub(super) struct Nesting {
    /// The thread's own track. Async ranges have none.
    pub(super) tid: Option<u64>,
    pub(super) open: OpenRanges<Pending>,
    /// For async ranges, and ranges that outlived the one they began in.
    lanes: NamedLanes,
}

impl Nesting {
    pub(super) fn new(tid: Option<u64>, lanes: NamedLanes) -> Self {
        Self { tid, open: OpenRanges::default(), lanes }
    }

    /// Returns false if the range's beginning is lost.
    #[inline]
    pub(super) fn end(
        &mut self,
        serial: u64,
        end: u64,
        timeline: &mut Timeline<'_, '_, impl Sink + ?Sized>,
    ) -> io::Result<bool> {
        let written = self.open.end(
            serial,
            #[inline(always)]
            |range, nests| match self.tid {
                Some(tid) if nests => timeline.slice(range, tid, end, true),
                _ => timeline.slice_on_lane(range, &mut self.lanes, end, true),
            },
        );
        Ok(written.transpose()?.is_some())
    }

    /// Writes what is still open as unfinished at `end`.
    pub(super) fn close_all(
        &mut self,
        end: u64,
        timeline: &mut Timeline<'_, '_, impl Sink + ?Sized>,
    ) -> io::Result<()> {
        // They end together, so they nest: a guard leaked in a loop takes one lane, not thousands.
        let mut lane = None;
        for (range, is_nested) in self.open.end_all() {
            let tid = match (self.tid, lane) {
                (None, _) => {
                    timeline.slice_on_lane(&range, &mut self.lanes, end, false)?;
                    continue;
                }
                (Some(tid), _) if is_nested => tid,
                (_, Some(lane)) => lane,
                (_, None) => *lane.insert(timeline.add_lane(&self.lanes)?),
            };
            timeline.slice(&range, tid, end, false)?;
        }
        Ok(())
    }
}
