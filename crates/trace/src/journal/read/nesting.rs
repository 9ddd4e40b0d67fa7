//! The open ranges of the thread that holds a stream, and which track each will end up on.

use super::timeline::{Additions, Pending, Timeline};
use crate::chrome::{Lanes, Track};
use std::collections::BTreeMap;
use std::io::{self, Write};

pub(super) struct Nesting {
    /// The thread's own track. Async ranges have none.
    pub(super) track: Option<Track>,
    /// Ranges that nest so far, outermost first.
    nested: Vec<Pending>,
    /// Async ranges, and ranges that outlived the one they began in, by serial number.
    loose: BTreeMap<u64, Pending>,
    lanes: Lanes,
}

impl Nesting {
    pub(super) fn new(track: Option<Track>, lanes: Lanes) -> Self {
        Self { track, nested: Vec::new(), loose: BTreeMap::new(), lanes }
    }

    #[inline]
    pub(super) fn begin(&mut self, range: Pending) {
        match self.track {
            Some(_) => self.nested.push(range),
            None => drop(self.loose.insert(range.id.serial, range)),
        }
    }

    pub(super) fn additions(&mut self, serial: u64) -> Option<&mut Additions> {
        match self.depth_of(serial) {
            Some(depth) => Some(self.nested[depth].additions()),
            None => self.loose.get_mut(&serial).map(Pending::additions),
        }
    }

    /// Returns false if the range's beginning is lost.
    #[inline]
    pub(super) fn end(
        &mut self,
        serial: u64,
        end: u64,
        timeline: &mut Timeline<'_, impl Write>,
    ) -> io::Result<bool> {
        if let (Some(track), Some(depth)) = (self.track, self.depth_of(serial)) {
            if depth + 1 < self.nested.len() {
                self.loose
                    .extend(self.nested.drain(depth + 1..).map(|range| (range.id.serial, range)));
            }
            timeline.slice(&self.nested[depth], track, end, true)?;
            self.nested.pop();
        } else if let Some(range) = self.loose.remove(&serial) {
            let track = self.lanes.place(range.start..end, timeline.writer);
            timeline.slice(&range, track, end, true)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Writes what is still open as unfinished at `end`.
    pub(super) fn close_all(
        &mut self,
        end: u64,
        timeline: &mut Timeline<'_, impl Write>,
    ) -> io::Result<()> {
        let loose = std::mem::take(&mut self.loose).into_values();
        let Some(track) = self.track else {
            return loose.into_iter().try_for_each(|range| {
                let track = self.lanes.place(range.start..end, timeline.writer);
                timeline.slice(&range, track, end, false)
            });
        };
        self.nested.drain(..).try_for_each(|range| timeline.slice(&range, track, end, false))?;
        // They end together, so they nest: a guard leaked in a loop takes one lane, not thousands.
        let mut lane = None;
        loose.into_iter().try_for_each(|range| {
            let track = *lane.get_or_insert_with(|| self.lanes.add(timeline.writer));
            timeline.slice(&range, track, end, false)
        })
    }

    /// Forgets what is open, when it may have ended in records that are lost.
    pub(super) fn forget(&mut self) {
        self.nested.clear();
        self.loose.clear();
    }

    #[inline]
    fn depth_of(&self, serial: u64) -> Option<usize> {
        match self.nested.last()? {
            innermost if innermost.id.serial == serial => Some(self.nested.len() - 1),
            _ => self.nested.binary_search_by_key(&serial, |range| range.id.serial).ok(),
        }
    }
}
