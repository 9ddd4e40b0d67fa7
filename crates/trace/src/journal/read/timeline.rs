//! Writes finished ranges as slices, and then the arrows between them.

use super::decode::{self, What};
use crate::Value;
use crate::chrome::{Key, Label, Lanes, Point, Track, Writer};
use crate::journal::RangeId;
use rustc_hash::FxHashMap;
use serde_json::json;
use std::collections::BTreeMap;
use std::io::{self, Write};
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
    /// Encoded values, which replace those of the same key.
    pub(super) notes: BTreeMap<Key, Box<[u8]>>,
    pub(super) is_linked: bool,
    pub(super) follows: Vec<RangeId>,
}

impl Pending {
    #[inline]
    pub(super) fn new(id: RangeId, start: u64, what: What<'_>) -> Self {
        Self { id, start, label: what.label, values: what.values.into(), additions: None }
    }

    pub(super) fn additions(&mut self) -> &mut Additions {
        self.additions.get_or_insert_default()
    }
}

struct DeviceWork {
    track: Rc<str>,
    range: Pending,
    end: u64,
}

/// One recorder's part of a trace.
pub(super) struct Timeline<'w, W> {
    pub(super) writer: &'w mut Writer<W>,
    pub(super) pid: u64,
    unfinished: Key,
    sources: FxHashMap<RangeId, Point>,
    /// Each arrow's source, and its target's start and end.
    arrows: Vec<(RangeId, Point, u64)>,
    device_lanes: FxHashMap<Rc<str>, Lanes>,
    device_work: Vec<DeviceWork>,
}

impl<'w, W: Write> Timeline<'w, W> {
    pub(super) fn new(writer: &'w mut Writer<W>, pid: u64) -> Self {
        Self {
            writer,
            pid,
            unfinished: Key::new("unfinished"),
            sources: FxHashMap::default(),
            arrows: Vec::new(),
            device_lanes: FxHashMap::default(),
            device_work: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn slice(
        &mut self,
        range: &Pending,
        track: Track,
        end: u64,
        is_finished: bool,
    ) -> io::Result<()> {
        let start = Point { track, nanos: range.start };
        let length = end.saturating_sub(range.start);
        let none = Additions::default();
        let first = range.label.keys().iter().zip(decode::values(&range.values));
        if is_finished && range.additions.is_none() {
            self.writer.slice(start, length, &range.label, first);
            return self.writer.flush_if_full();
        }
        let additions = range.additions.as_deref().unwrap_or(&none);
        let kept = first.filter(|(key, _)| !additions.notes.contains_key(key));
        let noted = additions
            .notes
            .iter()
            .filter_map(|(key, value)| Some((key, decode::values(value).next()?)));
        let unfinished = (!is_finished).then_some((&self.unfinished, Value::Bool(true)));
        self.writer.slice(start, length, &range.label, kept.chain(noted).chain(unfinished));
        if additions.is_linked {
            self.sources.insert(range.id, start);
        }
        self.arrows.extend(additions.follows.iter().map(|&source| (source, start, end)));
        self.writer.flush_if_full()
    }

    pub(super) fn device(&mut self, track: &str, range: Pending, end: u64) -> io::Result<()> {
        let track = self
            .device_lanes
            .get_key_value(track)
            .map_or_else(|| track.into(), |(name, _)| Rc::clone(name));
        let new_lanes = || Lanes::new(self.pid, track.to_string(), json!({ "kind": "device" }));
        self.device_lanes.entry(Rc::clone(&track)).or_insert_with(new_lanes);
        self.device_work.push(DeviceWork { track, range, end });
        if self.device_work.len() >= DEVICE_BATCH { self.write_device_work() } else { Ok(()) }
    }

    fn write_device_work(&mut self) -> io::Result<()> {
        let mut batch = std::mem::take(&mut self.device_work);
        batch.sort_by_key(|work| work.range.start);
        for DeviceWork { track, range, end } in batch {
            if let Some(lanes) = self.device_lanes.get_mut(&track) {
                let track = lanes.place(range.start..end, self.writer);
                self.slice(&range, track, end, true)?;
            }
        }
        Ok(())
    }

    pub(super) fn finish(&mut self) -> io::Result<()> {
        self.write_device_work()?;
        for (source, target, end) in std::mem::take(&mut self.arrows) {
            // Viewers report an error for an arrow that has lost its source, or runs backwards.
            let Some(&from) = self.sources.get(&source) else { continue };
            let to = Point { nanos: target.nanos.max(from.nanos + 1), ..target };
            if to.nanos < end {
                self.writer.arrow(from, to);
                self.writer.flush_if_full()?;
            }
        }
        Ok(())
    }
}
