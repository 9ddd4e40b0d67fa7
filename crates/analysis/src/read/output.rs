//! What the readers of records, tables and packets give their events to.

use super::document::Document;
use super::scratch::on_disk;
use crate::units::counted;
use debugcaps_trace::model::{
    Args, Description, Event, Kind, Labels, Nanos, Role, Sink, Tie, Track, TrackFacts, What,
};
use debugcaps_trace::stages::{Arrows, Numbers};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::io;

/// A warning should fit on a few lines.
const KINDS_NAMED: usize = 12;

/// A track's pid and tid.
pub(super) type Ids = [u64; 2];

/// An [`Event`] whose track and label are still plain numbers and text.
#[derive(Clone, Copy)]
pub(super) struct Found<'a> {
    pub(super) ids: Ids,
    pub(super) time: Nanos,
    pub(super) what: What,
    pub(super) category: &'a [u8],
    pub(super) name: &'a [u8],
    /// A JSON object, or nothing.
    pub(super) args: &'a [u8],
    pub(super) is_async: bool,
    pub(super) tie: Option<Tie<'a>>,
    pub(super) rest: &'a [u8],
}

impl<'a> Found<'a> {
    pub(super) fn new(ids: Ids, time: Nanos, what: What, name: &'a [u8]) -> Self {
        Self {
            ids,
            time,
            what,
            name,
            category: b"",
            args: b"",
            is_async: false,
            tie: None,
            rest: b"",
        }
    }
}

/// A track of a device, for the formats that give it no tid.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Queue {
    pub(super) pid: u64,
    pub(super) device: i64,
    /// Such as `stream 7`.
    pub(super) name: String,
    /// Its number, if it runs one thing at a time.
    pub(super) stream: Option<i64>,
    /// What its slices are, where their categories do not say.
    pub(super) role: Option<Role>,
}

impl Queue {
    pub(super) fn new(pid: u64, device: i64, name: String) -> Self {
        Self { pid, device, name, stream: None, role: None }
    }
}

pub(super) struct Output<'a> {
    sink: &'a mut dyn Sink,
    labels: Labels,
    queues: FxHashMap<Queue, Ids>,
    /// How many were passed over, by what they hold and by what one of them is called.
    left_out: BTreeMap<(String, &'static str), u64>,
    /// For the tracks that have no tid of their own.
    pub(super) tids: Numbers,
    pub(super) arrows: Arrows,
    pub(super) document: Document,
    pub(super) events: u64,
}

impl<'a> Output<'a> {
    pub(super) fn new(sink: &'a mut dyn Sink) -> Self {
        Self {
            sink,
            labels: Labels::default(),
            queues: FxHashMap::default(),
            left_out: BTreeMap::new(),
            tids: Numbers::default(),
            arrows: Arrows::new(on_disk),
            document: Document::default(),
            events: 0,
        }
    }

    pub(super) fn event(&mut self, found: Found<'_>) -> io::Result<()> {
        let Found { ids: [pid, tid], time, what, category, name, args, is_async, tie, rest } =
            found;
        self.events += u64::from(what.is_timed());
        let track = Track::new(pid, tid);
        let event = Event::new(&track, time, what, self.labels.get(category, name));
        self.sink.event(&Event { args: Args::Json(args), is_async, tie, rest, ..event })
    }

    pub(super) fn describe(&mut self, [pid, tid]: Ids, description: Description) -> io::Result<()> {
        self.sink.describe(&Track::new(pid, tid), description)
    }

    /// Makes a track that has no tid in its file.
    pub(super) fn new_track(
        &mut self,
        pid: u64,
        name: String,
        facts: TrackFacts,
    ) -> io::Result<Ids> {
        let ids = [pid, self.tids.fresh()];
        self.describe(ids, Description::Thread(name))?;
        self.describe(ids, Description::Track(facts))?;
        Ok(ids)
    }

    /// The track of `queue`, with a name such as `GPU 0 stream 7`.
    pub(super) fn queue(&mut self, queue: Queue) -> io::Result<Ids> {
        if let Some(ids) = self.queues.get(&queue) {
            return Ok(*ids);
        }
        let facts = TrackFacts {
            device: Some(queue.device.to_string()),
            stream: queue.stream.map(|stream| stream.to_string()),
            role: queue.role,
            ..TrackFacts::of(Kind::Device)
        };
        let ids =
            self.new_track(queue.pid, format!("GPU {} {}", queue.device, queue.name), facts)?;
        self.queues.insert(queue, ids);
        Ok(ids)
    }

    /// Counts what is sound but has no place in the model, such as 3 `packet`s of `ftrace data`.
    pub(super) fn leave_out(&mut self, count: u64, noun: &'static str, content: &str) {
        if count > 0 {
            *self.left_out.entry((content.into(), noun)).or_default() += count;
        }
    }

    /// All that was left out, as a list for a sentence.
    pub(super) fn left_out(&self) -> Option<String> {
        let mut parts: Vec<_> = (self.left_out.iter().take(KINDS_NAMED))
            .map(|((content, noun), count)| format!("{} of {content}", counted(*count, noun)))
            .collect();
        let others: u64 = self.left_out.values().skip(KINDS_NAMED).sum();
        if others > 0 {
            parts.push(format!("{others} more"));
        }
        (!parts.is_empty()).then(|| parts.join(", "))
    }

    pub(super) fn finish(mut self) -> io::Result<Document> {
        self.arrows.draw(self.sink)?;
        if let Some(list) = self.left_out() {
            self.document.damage.note(format!("left out {list}"));
        }
        Ok(self.document)
    }
}
