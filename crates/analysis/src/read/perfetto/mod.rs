//! Perfetto's protobuf: its track events. A track may be described after its events, so the file
//! is read twice.

mod clocks;
mod packets;
mod sequence;
mod tracks;

use super::chrome;
use super::damage::Damage;
use super::document::Document;
use super::scratch::on_disk;
use super::stored::Stored;
use crate::json::window::MAX_EVENT_BYTES;
use crate::json::{integer, member, text};
use crate::perfetto::{
    LegacyEvent, METADATA_EVENT, Metadata, Packet, TrackEvent, flag, flow, kind,
};
use crate::units::{MAX_NANOS, Nanos, counted};
use anyhow::{Result, bail, ensure};
use clocks::Clocks;
use debugcaps_trace::Value;
use debugcaps_trace::model::{
    Args, Description, Event, Labels, Reach, Sink, Tie, Track, What, push_json, push_text,
};
use debugcaps_trace::stages::Arrows;
use rustc_hash::FxHashMap;
use sequence::{Sequence, push_as_json};
use std::io;
use tracks::Tracks;

/// Returns why the content ended early, too.
pub(super) fn read(stored: &Stored, sink: &mut impl Sink) -> Result<(Document, Option<io::Error>)> {
    let (labels, tracks, clocks, document, args) = Default::default();
    let mut reader = Reader {
        sink,
        labels,
        tracks,
        clocks,
        document,
        args,
        arrows: Arrows::new(on_disk),
        open: FxHashMap::default(),
        latest: 0,
        events: 0,
        lost: 0,
    };
    let (mut described, mut of_the_system) = (0, 0);
    packets::each(stored, &mut Damage::default(), &mut |packet| {
        let Some(packet) = packet else { return Ok(()) };
        described += u64::from(packet.track_descriptor.is_some() || packet.chrome_events.is_some());
        of_the_system += u64::from(packet.ftrace_events.is_some() || packet.perf_sample.is_some());
        reader.learn(packet)
    })?;
    let mut sequences = FxHashMap::<u32, Sequence>::default();
    let mut damage = std::mem::take(&mut reader.document.damage);
    let broken = packets::each(stored, &mut damage, &mut |packet| match packet {
        Some(packet) => reader.packet(sequences.entry(packet.sequence()).or_default(), packet),
        None => reader.give_up_open_slices(),
    })?;
    let Reader { sink, mut arrows, mut document, clocks, events, lost, .. } = reader;
    if events == 0 {
        if let Some(problem) = damage.messages().get(1) {
            bail!("it seems to be a Perfetto protobuf trace, but no event can be read: {problem}");
        }
        ensure!(
            described > 0 && of_the_system == 0 && lost == 0 && broken.is_none(),
            "it seems to be a Perfetto protobuf trace, but has no track event that can be read; \
             Perfetto itself shows the rest, such as ftrace data and samples"
        );
    }
    arrows.draw(sink)?;
    if of_the_system > 0 {
        damage.note(format!(
            "left out {} of ftrace data or samples",
            counted(of_the_system, "packet")
        ));
    }
    if lost > 0 {
        damage.skipped_events += lost;
        damage.note(format!(
            "{} had no time, or followed packets that were lost",
            counted(lost, "event")
        ));
    }
    if let Some(anchor) = clocks.anchor() {
        document.set("baseTimeNanoseconds", anchor);
    }
    Ok((Document { damage, ..document }, broken))
}

struct Reader<'a, S> {
    sink: &'a mut S,
    labels: Labels,
    tracks: Tracks,
    clocks: Clocks,
    arrows: Arrows,
    document: Document,
    args: Vec<u8>,
    /// How many slices are open on each row, and the latest time of any event.
    open: FxHashMap<[u64; 2], u64>,
    latest: Nanos,
    events: u64,
    lost: u64,
}

impl<S: Sink> Reader<'_, S> {
    fn learn(&mut self, packet: Packet) -> Result<()> {
        if let Some(snapshot) = &packet.clock_snapshot {
            self.clocks.learn(snapshot);
        }
        if let Some(descriptor) = &packet.track_descriptor {
            self.tracks.learn(descriptor, self.sink)?;
        }
        let (process, thread) = (&packet.process_descriptor, &packet.thread_descriptor);
        tracks::name_ids(process.as_ref(), thread.as_ref(), "", self.sink)?;
        let metadata = packet.chrome_events.into_iter().flat_map(|bundle| bundle.metadata);
        metadata.filter(|it| it.json.is_some()).try_for_each(|it| self.metadata(&it))
    }

    fn metadata(&mut self, metadata: &Metadata) -> Result<()> {
        let (key, mut json) = (String::from_utf8_lossy(metadata.name()), Vec::new());
        push_as_json(&mut json, metadata.json());
        if key != METADATA_EVENT {
            self.document.add(key.into(), json);
            return Ok(());
        }
        let [pid, tid] = ["pid", "tid"].map(|key| integer(&json, key).unwrap_or(0) as u64);
        let (track, name) = (Track::new(pid, tid), text(member(&json, "name").unwrap_or_default()));
        let args = member(&json, "args").filter(|it| it.starts_with(b"{")).unwrap_or_default();
        if let Some(description) = Description::from_metadata(&name, args) {
            return Ok(self.sink.describe(&track, description)?);
        }
        let event = Event::new(&track, 0, What::Metadata, self.labels.get(b"", name.as_bytes()));
        Ok(self.sink.event(&Event { args: Args::Json(args), ..event })?)
    }

    fn packet(&mut self, sequence: &mut Sequence, mut packet: Packet) -> Result<()> {
        let time = sequence.update(&mut packet, &self.clocks);
        let Some(event) = &packet.track_event else { return Ok(()) };
        let is_orphan = sequence.is_broken && packet.sequence_flags() & flag::NEEDS_STATE != 0;
        let Some(time) = time.filter(|it| (-MAX_NANOS..=MAX_NANOS).contains(it) && !is_orphan)
        else {
            self.lost += 1;
            return Ok(());
        };
        self.events += 1;
        let uuid = event.track_uuid.or(sequence.default_track);
        if event.kind() == kind::COUNTER {
            return self.counter(uuid.unwrap_or(0), time, event);
        }
        let legacy = event.legacy.clone().unwrap_or_default();
        let Some((what, is_async)) = meaning(event, &legacy, time) else { return Ok(()) };
        let [pid, tid] = match (uuid, sequence.thread) {
            (None, Some(thread)) => thread,
            (uuid, _) => self.tracks.row(uuid.unwrap_or(0), self.sink)?,
        };
        let pid = legacy.pid_override.map_or(pid, |pid| u64::from(pid as u32));
        let tid = legacy.tid_override.and_then(|tid| tid.try_into().ok()).unwrap_or(tid);
        self.flows(event, &legacy, [pid, tid], time)?;
        self.latest = self.latest.max(time);
        match (what, is_async) {
            (What::Begin, false) => *self.open.entry([pid, tid]).or_default() += 1,
            (What::End, false) => {
                _ = self.open.entry([pid, tid]).and_modify(|it| *it = it.saturating_sub(1))
            }
            _ => {}
        }

        self.args.clear();
        sequence.push_object(&mut self.args, &event.annotations);
        ensure!(
            self.args.len() <= 2 * MAX_EVENT_BYTES,
            "the arguments of an event are larger than the limit of 32 MiB"
        );
        let ids = [
            (legacy.local_id, Reach::Process),
            (legacy.global_id, Reach::Trace),
            (legacy.unscoped_id, Reach::Unsaid),
        ];
        let tie = ids.into_iter().find_map(|(id, reach)| Some((format!("\"{:#x}\"", id?), reach)));
        let mut rest = Vec::new();
        if let Some(scope) = &legacy.id_scope {
            rest.extend(br#""scope":"#);
            push_text(&mut rest, &String::from_utf8_lossy(scope));
        }
        let track = Track::new(pid, tid);
        let label = self.labels.get(&sequence.category(event), sequence.name(event));
        Ok(self.sink.event(&Event {
            is_async,
            args: Args::Json(&self.args),
            tie: tie.as_ref().map(|(id, reach)| Tie { id: id.as_bytes(), reach: *reach }),
            rest: &rest,
            ..Event::new(&track, time, what, label)
        })?)
    }

    /// Their ends may be among packets that were lost, and a later end is then another slice's.
    fn give_up_open_slices(&mut self) -> Result<()> {
        for ([pid, tid], count) in std::mem::take(&mut self.open) {
            let track = Track::new(pid, tid);
            let end = Event::new(&track, self.latest, What::End, self.labels.get(b"", b""));
            for _ in 0..count {
                self.sink.event(&Event { args: Args::Json(br#"{"unfinished":true}"#), ..end })?;
            }
        }
        Ok(())
    }

    /// Each slice of a flow gets an arrow from the one before it.
    fn flows(
        &mut self,
        event: &TrackEvent,
        legacy: &LegacyEvent,
        row: [u64; 2],
        time: Nanos,
    ) -> io::Result<()> {
        let bound = |bit: i32| legacy.bind_id.filter(|_| legacy.flow_direction() & bit != 0);
        let passing = event.flow_ids.iter().chain(&event.old_flow_ids).copied();
        let ending =
            event.terminating_flow_ids.iter().chain(&event.old_terminating_flow_ids).copied();
        for id in passing.clone().chain(ending).chain(bound(flow::IN)) {
            self.arrows.target([id, 0], row, time..time)?;
        }
        passing.chain(bound(flow::OUT)).try_for_each(|id| self.arrows.stop([id, 0], row, time))
    }

    fn counter(&mut self, uuid: u64, time: Nanos, event: &TrackEvent) -> Result<()> {
        let (pid, known) = (self.tracks.pid(uuid), self.tracks.get(uuid));
        let counter = known.counter.clone().unwrap_or_default();
        let mut value = event.double_counter_value.unwrap_or(event.counter_value() as f64);
        value *= counter.unit_multiplier.unwrap_or(1) as f64;
        if counter.is_incremental() {
            known.total += value;
            value = known.total;
        }
        self.args = br#"{"value":"#.into();
        push_json(&mut self.args, Value::F64(value));
        self.args.push(b'}');
        let track = Track::new(pid, pid);
        let event =
            Event::new(&track, time, What::Counter, self.labels.get(b"", known.name.as_bytes()));
        Ok(self.sink.event(&Event { args: Args::Json(&self.args), ..event })?)
    }
}

/// What an event is, and whether it is async. `None` for what the model has no use for.
fn meaning(event: &TrackEvent, legacy: &LegacyEvent, time: Nanos) -> Option<(What, bool)> {
    match (event.kind(), u8::try_from(legacy.phase()).ok()?) {
        (kind::BEGIN, _) => Some((What::Begin, false)),
        (kind::END, _) => Some((What::End, false)),
        (kind::INSTANT, _) => Some((What::Instant, false)),
        (_, b'X') => {
            let end = time.saturating_add(legacy.duration_us?.saturating_mul(1000));
            Some((What::until(end.clamp(-MAX_NANOS, MAX_NANOS)), false))
        }
        (_, b'M') => None,
        (_, phase) => chrome::meaning(phase, legacy.bind_to_enclosing()),
    }
}
