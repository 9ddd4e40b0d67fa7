//! Turns a walk into events that every viewer takes whole.

use super::ids;
use crate::catalog::thread_name;
use crate::intake::Owned;
use crate::lineage::{Entry, Traced};
use crate::merged::{Merged, Nest, Visitor};
use crate::units::Nanos;
use anyhow::Result;
use debugcaps_trace::chrome::mark_unfinished;
use debugcaps_trace::model::{Args, Description, Event, Sink, Tie, Track, TrackFacts, What};
use debugcaps_trace::schema::export;
use debugcaps_trace::stages::{Lanes, Numbers};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;

/// Moves slices that cross to extra lanes, and splits async ones into their begins and ends.
pub(super) struct Placer<'a> {
    merged: &'a Merged,
    sink: &'a mut dyn Sink,
    /// For each slot, the ends of the open slices that stay on it, and its extra lanes.
    slots: Vec<(Vec<Nanos>, Lanes)>,
    tids: Numbers,
    /// The ends of async slices by time, the innermost first.
    ends: BTreeMap<(Nanos, Reverse<u64>), Owned>,
    pub(super) moved: u64,
}

impl<'a> Placer<'a> {
    pub(super) fn new(merged: &'a Merged, sink: &'a mut dyn Sink) -> Self {
        let slots = merged.layout.slots.iter().map(|_| Default::default()).collect();
        Self {
            merged,
            sink,
            slots,
            tids: merged.layout.tids.clone(),
            ends: BTreeMap::new(),
            moved: 0,
        }
    }

    /// Writes the async ends up to `time`. Viewers take events of one time in the file's order.
    #[inline]
    pub(super) fn end_until(&mut self, time: Nanos) -> io::Result<()> {
        while let Some(end) = self.ends.first_entry().filter(|end| end.key().0 <= time) {
            self.sink.event(&end.remove().event())?;
        }
        Ok(())
    }

    /// The lane for a slice that crosses another of its slot.
    fn lane(&mut self, entry: &Entry) -> io::Result<Option<Track>> {
        let (start, end) = (entry.event.time, entry.event.end());
        let (open, lanes) = &mut self.slots[entry.slot.0 as usize];
        while open.pop_if(|last| *last <= start).is_some() {}
        if open.last().is_none_or(|&last| end <= last) {
            open.push(end);
            return Ok(None);
        }
        self.moved += 1;
        let slot = &self.merged.layout[entry.slot];
        let pid = self.merged.layout.processes[slot.process].pid;
        let tid = lanes.place(start..end, || {
            let lane = Track::new(pid, self.tids.fresh());
            let name = slot.name.clone().unwrap_or_else(|| thread_name(&slot.ids.tid));
            let facts = TrackFacts { thread: slot.ids.tid.number(), ..entry.track.facts.clone() };
            self.sink
                .describe(&lane, Description::Thread(format!("{} (overlap)", name.trim_end())))?;
            self.sink.describe(&lane, Description::Track(facts))?;
            Ok(lane.tid.number().unwrap_or_default())
        })?;
        Ok(Some(Track::new(pid, tid)))
    }

    fn write(&mut self, entry: &Entry, lane: Option<&Track>) -> io::Result<()> {
        let mut event = Event { track: lane.unwrap_or(entry.event.track), ..entry.event };
        let id = ids::rewrite(&event, entry.input, self.merged.inputs.len());
        if let (Some(id), Some(tie)) = (&id, event.tie) {
            event.tie = Some(Tie { id, ..tie });
        }
        let What::Slice { end, is_unfinished } = event.what else {
            return self.sink.event(&Event { time: event.time.max(0), ..event });
        };
        if !event.is_async {
            return self.sink.event(&event);
        }
        let mut args = event.args.json();
        if is_unfinished {
            mark_unfinished(args.to_mut(), 0);
        }
        self.sink.event(&Event { what: What::Begin, args: Args::Json(&args), ..event })?;
        let phase = event.phase.map(|_| b'F');
        let last = Event { time: end, what: What::End, args: Args::NONE, phase, ..event };
        self.ends.insert((end, Reverse(entry.position)), Owned::new(&last));
        Ok(())
    }
}

impl Visitor for Placer<'_> {
    /// The lane that a slice was moved to.
    type Mark = Option<Track>;

    #[inline]
    fn slice(&mut self, entry: &Traced, _: Nest) -> Result<Self::Mark> {
        self.end_until(entry.event.time)?;
        let lane = if entry.event.is_async { None } else { self.lane(entry)? };
        self.write(entry, lane.as_ref())?;
        Ok(lane)
    }

    fn point(&mut self, entry: &Traced, on: Option<&Self::Mark>) -> Result<()> {
        // The header has said it anew.
        if entry.event.what == What::Metadata && entry.event.name() == export::SOURCE {
            return Ok(());
        }
        self.end_until(entry.event.time.saturating_sub(1))?;
        Ok(self.write(entry, on.and_then(Option::as_ref))?)
    }
}
