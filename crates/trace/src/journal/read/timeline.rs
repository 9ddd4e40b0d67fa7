//! Gives a sink finished ranges as slices, and then the arrows between them.

use super::decode::Labelled;
use crate::Value;
use crate::journal::record::values;
use crate::journal::write::event::RangeId;
use crate::model::args::{Args, push_object};
use crate::model::description::{Description, Kind, TrackFacts};
use crate::model::label::Label;
use crate::model::track::Track;
use crate::model::{Event, Nanos, Sink, What};
use crate::stages::arrows::Arrows;
use crate::stages::lanes::Lanes;
use crate::stages::numbers::Numbers;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::rc::Rc;

/// Device work is reported in any order. Sorting this many at a time keeps its lanes few.
const DEVICE_BATCH: usize = 16_384;

/// A range whose slice is not written yet.
pub(super) struct Pending {
    pub(super) id: RangeId,
    pub(super) start: u64,
    label: Rc<Label>,
    values: Box<[u8]>,
    additions: Option<Box<Additions>>,
}

/// What was said about a range after it began.
#[derive(Default)]
pub(super) struct Additions {
    /// Encoded values under JSON strings. They replace those of the same key.
    pub(super) notes: BTreeMap<Vec<u8>, Box<[u8]>>,
    pub(super) is_linked: bool,
    pub(super) follows: Vec<RangeId>,
    /// When it ended, if that was before its `END` was written.
    pub(super) end: Option<u64>,
}

impl Pending {
    #[inline(always)]
    pub(super) fn new(id: RangeId, start: u64, what: Labelled<'_>) -> Self {
        let values = if what.values.is_empty() { Box::default() } else { what.values.into() };
        Self { id, start, label: Rc::clone(what.label), values, additions: None }
    }

    pub(super) fn additions(&mut self) -> &mut Additions {
        self.additions.get_or_insert_default()
    }
}

/// Tracks of one name, for slices that may cross.
pub(super) struct NamedLanes {
    name: String,
    facts: TrackFacts,
    lanes: Lanes,
}

impl NamedLanes {
    pub(super) fn new(name: String, facts: TrackFacts) -> Self {
        Self { name, facts, lanes: Lanes::default() }
    }
}

/// Where all recorders' events go.
pub(super) struct Output<'s, S: ?Sized> {
    pub(super) sink: &'s mut S,
    pub(super) arrows: Arrows,
    pub(super) lane_ids: Numbers,
    /// What ended before this time is left out.
    pub(super) since: u64,
}

/// One recorder's part of a trace. A track is known by its tid.
pub(super) struct Timeline<'o, 's, S: ?Sized> {
    output: &'o mut Output<'s, S>,
    pub(super) pid: u64,
    /// Slices, instants and counter samples so far.
    pub(super) events: u64,
    /// Those of them that were left out for their age.
    pub(super) too_old: u64,
    json: Vec<u8>,
    device_lanes: FxHashMap<Rc<str>, NamedLanes>,
    /// Each with its track and its end.
    device_work: Vec<(Rc<str>, Pending, u64)>,
}

impl<'o, 's, S: Sink + ?Sized> Timeline<'o, 's, S> {
    pub(super) fn new(output: &'o mut Output<'s, S>, pid: u64) -> Self {
        let (json, device_lanes, device_work) = Default::default();
        Self { output, pid, events: 0, too_old: 0, json, device_lanes, device_work }
    }

    /// Counts an event that ended at `time`, and says whether it is left out.
    #[inline]
    fn passes_over(&mut self, time: u64) -> bool {
        let is_too_old = time < self.output.since;
        self.events += 1;
        if is_too_old {
            self.too_old += 1;
        }
        is_too_old
    }

    #[inline(always)]
    pub(super) fn slice(
        &mut self,
        range: &Pending,
        tid: u64,
        end: u64,
        is_finished: bool,
    ) -> io::Result<()> {
        if self.passes_over(end) {
            return Ok(());
        }
        let when = range.start as Nanos..end.max(range.start) as Nanos;
        let mut args = Args::Packed(&range.label, &range.values);
        if let Some(additions) = &range.additions {
            self.add_arrows(range.id, additions, tid, &when)?;
            if !additions.notes.is_empty() {
                self.merge_notes(range, additions);
                args = Args::Json(&self.json);
            }
        }
        let track = Track::new(self.pid, tid);
        let what = What::Slice { end: when.end, is_unfinished: !is_finished };
        self.output
            .sink
            .event(&Event { args, ..Event::new(&track, when.start, what, &range.label) })
    }

    /// Leaves all of a range's arguments in `json`.
    #[inline(never)]
    fn merge_notes(&mut self, range: &Pending, Additions { notes, .. }: &Additions) {
        let first =
            range.label.arguments(&range.values).filter(|(key, _)| !notes.contains_key(*key));
        let noted = notes
            .iter()
            .flat_map(|(key, value)| values(value).map(move |value| (key.as_slice(), value)));
        self.json.clear();
        push_object(&mut self.json, first.chain(noted));
    }

    #[inline(never)]
    fn add_arrows(
        &mut self,
        id: RangeId,
        additions: &Additions,
        tid: u64,
        when: &Range<Nanos>,
    ) -> io::Result<()> {
        let key = |id: RangeId| [id.stream.into(), id.serial];
        if additions.is_linked {
            self.output.arrows.source(key(id), [self.pid, tid], when.start)?;
        }
        for &source in &additions.follows {
            self.output.arrows.target(key(source), [self.pid, tid], when.clone())?;
        }
        Ok(())
    }

    /// As [`slice`](Self::slice), on one of `lanes` that is free.
    pub(super) fn slice_on_lane(
        &mut self,
        range: &Pending,
        NamedLanes { name, facts, lanes }: &mut NamedLanes,
        end: u64,
        is_finished: bool,
    ) -> io::Result<()> {
        let end = range.additions.as_ref().and_then(|it| it.end).unwrap_or(end);
        if end < self.output.since {
            return self.slice(range, 0, end, is_finished);
        }
        let when = range.start as Nanos..end as Nanos;
        let tid = lanes.place(when, || self.add_track(name, Some(facts)))?;
        self.slice(range, tid, end, is_finished)
    }

    /// A new one of `lanes`, which no other slice will be put on.
    pub(super) fn add_lane(&mut self, lanes: &NamedLanes) -> io::Result<u64> {
        self.add_track(&lanes.name, Some(&lanes.facts))
    }

    /// A new track that is no thread.
    pub(super) fn add_track(&mut self, name: &str, facts: Option<&TrackFacts>) -> io::Result<u64> {
        let tid = self.output.lane_ids.fresh();
        self.describe(tid, Description::Thread(name.into()))?;
        if let Some(facts) = facts {
            self.describe(tid, Description::Track(facts.clone()))?;
        }
        Ok(tid)
    }

    pub(super) fn describe(&mut self, tid: u64, description: Description) -> io::Result<()> {
        self.output.sink.describe(&Track::new(self.pid, tid), description)
    }

    pub(super) fn instant(
        &mut self,
        tid: u64,
        time: u64,
        label: &Rc<Label>,
        args: Args<'_>,
    ) -> io::Result<()> {
        if self.passes_over(time) {
            return Ok(());
        }
        let track = Track::new(self.pid, tid);
        let event = Event::new(&track, time as Nanos, What::Instant, label);
        self.output.sink.event(&Event { args, rest: br#""s":"t""#, ..event })
    }

    pub(super) fn counter(&mut self, tid: u64, time: u64, what: &Labelled<'_>) -> io::Result<()> {
        let is_number = match values(what.values).next() {
            Some(Value::Signed(_) | Value::Unsigned(_)) => true,
            Some(Value::F32(number)) => number.is_finite(),
            Some(Value::F64(number)) => number.is_finite(),
            _ => false,
        };
        let args = Args::Packed(what.label, what.values);
        // A counter can hold nothing else, so anything else stays visible as an instant.
        if !is_number {
            return self.instant(tid, time, what.label, args);
        }
        if self.passes_over(time) {
            return Ok(());
        }
        let track = Track::new(self.pid, tid);
        let event = Event::new(&track, time as Nanos, What::Counter, what.label);
        self.output.sink.event(&Event { args, ..event })
    }

    pub(super) fn device(&mut self, track: &str, range: Pending, end: u64) -> io::Result<()> {
        let known = self.device_lanes.get_key_value(track);
        let track = known.map_or_else(|| track.into(), |(name, _)| Rc::clone(name));
        let new_lanes = || NamedLanes::new(track.to_string(), TrackFacts::of(Kind::Device));
        self.device_lanes.entry(Rc::clone(&track)).or_insert_with(new_lanes);
        self.device_work.push((track, range, end));
        if self.device_work.len() >= DEVICE_BATCH { self.write_device_work() } else { Ok(()) }
    }

    fn write_device_work(&mut self) -> io::Result<()> {
        let mut batch = std::mem::take(&mut self.device_work);
        let mut all_lanes = std::mem::take(&mut self.device_lanes);
        batch.sort_by_key(|(_, range, _)| range.start);
        for (track, range, end) in batch {
            if let Some(lanes) = all_lanes.get_mut(&track) {
                self.slice_on_lane(&range, lanes, end, true)?;
            }
        }
        self.device_lanes = all_lanes;
        Ok(())
    }

    pub(super) fn finish(&mut self) -> io::Result<()> {
        self.write_device_work()?;
        self.output.arrows.draw(self.output.sink)
    }
}
