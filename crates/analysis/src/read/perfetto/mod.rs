//! Perfetto's protobuf: its track events, and a GPU's render stages. A track may be described after
//! its events, so the file is read twice.

mod arguments;
mod clocks;
mod packets;
mod sequence;
mod stages;
mod tracks;

use super::chrome;
use super::document::Document;
use super::output::{Found, Ids, Output};
use super::stored::Stored;
use super::wire::fields;
use crate::json::{integer, member, text};
use crate::perfetto::{
    LegacyEvent, METADATA_EVENT, Metadata, Packet, TrackEvent, flag, flow, kind,
};
use crate::units::{MAX_NANOS, Nanos, counted};
use anyhow::{Result, bail, ensure};
use arguments::{MAX_ARGUMENT_BYTES, push_arguments, push_as_json};
use clocks::Clocks;
use debugcaps_trace::Value;
use debugcaps_trace::model::{Description, Reach, Sink, Tie, What, push_json, push_text};
use packets::{DAMAGED_PACKET, unread_content};
use prost::Message;
use prost::bytes::Bytes;
use rustc_hash::FxHashMap;
use sequence::Sequence;
use stages::Stages;
use std::io;
use tracks::Tracks;

pub(super) fn read(stored: &Stored, sink: &mut dyn Sink) -> Result<Document> {
    let mut reader = Reader {
        output: Output::new(sink),
        tracks: Tracks::default(),
        clocks: Clocks::default(),
        stages: Stages::default(),
        open: FxHashMap::default(),
        latest: 0,
        is_described: false,
        lost: 0,
    };
    packets::each(stored, &mut |packet, _| packet.map_or(Ok(()), |packet| reader.learn(packet)))?;
    reader.stages.default_pid = reader.tracks.only_pid().unwrap_or(0);
    let mut sequences = FxHashMap::default();
    let stop = packets::each(stored, &mut |packet, offset| match packet {
        Ok(packet) => reader.packet(packet, offset, &mut sequences),
        Err(problem) => reader.lose(offset, problem),
    })?;
    let Reader { mut output, clocks, is_described, lost, .. } = reader;
    if let Some((offset, problem)) = stop {
        output.document.damage.skip((0, offset), problem);
    }
    if output.events == 0 {
        let seems = "it seems to be a Perfetto protobuf trace, but";
        if let Some(problem) = output.document.damage.first_problem().or(stored.damage()) {
            bail!("{seems} no event can be read: {problem}");
        }
        if let Some(list) = output.left_out() {
            bail!("{seems} has no track event; Perfetto itself shows its {list}");
        }
        ensure!(is_described && lost == 0, "{seems} has no track event that can be read");
    }
    if lost > 0 {
        let damage = &mut output.document.damage;
        damage.skipped_events += lost;
        damage.note(format!(
            "{} had no time, or followed packets that were lost",
            counted(lost, "event")
        ));
    }
    if let Some(anchor) = clocks.anchor() {
        output.document.set("baseTimeNanoseconds", anchor);
    }
    Ok(output.finish()?)
}

struct Reader<'a> {
    output: Output<'a>,
    tracks: Tracks,
    clocks: Clocks,
    stages: Stages,
    /// How many slices are open on each track.
    open: FxHashMap<Ids, u64>,
    /// The latest time of any event.
    latest: Nanos,
    /// Whether any track or the trace itself has been described.
    is_described: bool,
    /// Events that have no time, or lack what earlier packets held.
    lost: u64,
}

impl Reader<'_> {
    /// The first pass.
    fn learn(&mut self, encoded: Bytes) -> Result<()> {
        for (number, value) in fields(&encoded).map_while(Result::ok) {
            if let Some(content) = unread_content(number, value) {
                self.output.leave_out(1, "packet", content);
            }
        }
        let Ok(packet) = Packet::decode(encoded) else { return Ok(()) };
        self.is_described |= packet.track_descriptor.is_some() || packet.chrome_events.is_some();
        if let Some(snapshot) = &packet.clock_snapshot {
            self.clocks.learn(snapshot);
        }
        if let Some(descriptor) = &packet.track_descriptor {
            self.tracks.learn(descriptor, &mut self.output)?;
        }
        if let Some(listed) = packet.render_stage.and_then(|stage| stage.specifications) {
            self.stages.listed = listed;
        }
        let process = packet.process_descriptor.as_ref();
        tracks::name_ids(process, packet.thread_descriptor.as_ref(), "", &mut self.output)?;
        let metadata = packet.chrome_events.iter().flat_map(|bundle| &bundle.metadata);
        metadata.filter(|entry| entry.json.is_some()).try_for_each(|entry| self.metadata(entry))
    }

    fn metadata(&mut self, metadata: &Metadata) -> Result<()> {
        let key = String::from_utf8_lossy(metadata.name());
        let mut json = Vec::new();
        push_as_json(&mut json, metadata.json(), 1);
        if key != METADATA_EVENT {
            self.output.document.add(key.into(), json);
            return Ok(());
        }
        let ids = ["pid", "tid"].map(|key| integer(&json, key).unwrap_or(0) as u64);
        let name = text(member(&json, "name").unwrap_or_default());
        let args = member(&json, "args").filter(|args| args.starts_with(b"{")).unwrap_or_default();
        Ok(match Description::from_metadata(&name, args) {
            Some(description) => self.output.describe(ids, description),
            None => self
                .output
                .event(Found { args, ..Found::new(ids, 0, What::Metadata, name.as_bytes()) }),
        }?)
    }

    /// The second pass.
    fn packet(
        &mut self,
        encoded: Bytes,
        offset: u64,
        sequences: &mut FxHashMap<u32, Sequence>,
    ) -> Result<()> {
        let Ok(mut packet) = Packet::decode(encoded) else {
            return self.lose(offset, DAMAGED_PACKET);
        };
        let Ok(event) = packet.track_event.as_deref().map(TrackEvent::decode).transpose() else {
            return self.lose(offset, DAMAGED_PACKET);
        };
        let sequence = sequences.entry(packet.sequence()).or_default();
        let time = sequence.update(&mut packet, event.as_ref(), &self.clocks);
        let stage = packet.render_stage.as_deref().filter(|stage| stage.is_event());
        if event.is_none() && stage.is_none() {
            return Ok(());
        }
        let is_orphan = sequence.is_broken && packet.sequence_flags() & flag::NEEDS_STATE != 0;
        let Some(time) = time.filter(|time| (-MAX_NANOS..=MAX_NANOS).contains(time) && !is_orphan)
        else {
            self.lost += 1;
            return Ok(());
        };
        if let Some(stage) = stage {
            self.stages.event(stage, time, sequence, &mut self.output)?;
        }
        let Some(event) = event else { return Ok(()) };
        let mut args = Vec::new();
        let is_sound = push_arguments(&mut args, packet.track_event(), sequence).is_some();
        ensure!(
            args.len() <= MAX_ARGUMENT_BYTES,
            "the arguments of an event are larger than the limit of {} MiB",
            MAX_ARGUMENT_BYTES >> 20
        );
        if !is_sound {
            return self.lose(offset, DAMAGED_PACKET);
        }
        Ok(self.event(&event, time, &args, sequence)?)
    }

    fn event(
        &mut self,
        event: &TrackEvent,
        time: Nanos,
        args: &[u8],
        sequence: &Sequence,
    ) -> io::Result<()> {
        let uuid = event.track_uuid.or(sequence.default_track);
        if event.kind() == kind::COUNTER {
            return self.counter(uuid.unwrap_or(0), time, event);
        }
        let legacy = event.legacy.clone().unwrap_or_default();
        let Some((what, is_async)) = meaning(event, &legacy, time) else {
            self.output.leave_out(1, "track event", "other kinds");
            return Ok(());
        };
        let category = sequence.category(event);
        let found = Found {
            category: &category,
            args,
            is_async,
            ..Found::new([0, 0], time, what, sequence.name(event))
        };
        let [pid, tid] = match (uuid, sequence.thread) {
            (None, Some(thread)) => thread,
            (uuid, _) => self.tracks.place(uuid.unwrap_or(0), &found, &mut self.output)?,
        };
        let ids = [
            legacy.pid_override.map_or(pid, |pid| u64::from(pid as u32)),
            legacy.tid_override.and_then(|tid| tid.try_into().ok()).unwrap_or(tid),
        ];
        self.flows(event, &legacy, ids, time)?;
        self.latest = self.latest.max(time);
        if matches!(what, What::Begin | What::End) && !is_async {
            let open = self.open.entry(ids).or_default();
            *open = open.saturating_add_signed(if what == What::Begin { 1 } else { -1 });
        }

        let ties = [
            (legacy.local_id, Reach::Process),
            (legacy.global_id, Reach::Trace),
            (legacy.unscoped_id, Reach::Unsaid),
        ];
        let tie = ties.into_iter().find_map(|(id, reach)| Some((format!("\"{:#x}\"", id?), reach)));
        let tie = tie.as_ref().map(|(id, reach)| Tie { id: id.as_bytes(), reach: *reach });
        let mut rest = Vec::new();
        if let Some(scope) = &legacy.id_scope {
            rest.extend(br#""scope":"#);
            push_text(&mut rest, &String::from_utf8_lossy(scope));
        }
        self.output.event(Found { ids, tie, rest: &rest, ..found })
    }

    /// Gives up the open slices. Their ends may be among what was lost, and a later end is then
    /// another slice's.
    fn lose(&mut self, offset: u64, problem: &'static str) -> Result<()> {
        self.output.document.damage.skip((0, offset), problem);
        for (ids, count) in std::mem::take(&mut self.open) {
            let end = Found::new(ids, self.latest, What::End, b"");
            for _ in 0..count {
                self.output.event(Found { args: br#"{"unfinished":true}"#, ..end })?;
            }
        }
        Ok(())
    }

    /// Each slice of a flow gets an arrow from the one before it.
    fn flows(
        &mut self,
        event: &TrackEvent,
        legacy: &LegacyEvent,
        ids: Ids,
        time: Nanos,
    ) -> io::Result<()> {
        for id in event.gpu_correlation.iter().flat_map(|correlation| &correlation.submitted) {
            stages::submitted(*id, ids, time, &mut self.output)?;
        }
        let arrows = &mut self.output.arrows;
        let bound = |bit: i32| legacy.bind_id.filter(|_| legacy.flow_direction() & bit != 0);
        let passing = event.flow_ids.iter().chain(&event.old_flow_ids).copied();
        let ending =
            event.terminating_flow_ids.iter().chain(&event.old_terminating_flow_ids).copied();
        for id in passing.clone().chain(ending).chain(bound(flow::IN)) {
            arrows.target([id, 0], ids, time..time)?;
        }
        passing.chain(bound(flow::OUT)).try_for_each(|id| arrows.stop([id, 0], ids, time))
    }

    fn counter(&mut self, uuid: u64, time: Nanos, event: &TrackEvent) -> io::Result<()> {
        let pid = self.tracks.pid(uuid);
        let known = self.tracks.get(uuid);
        let counter = known.counter.clone().unwrap_or_default();
        let mut value = event.double_counter_value.unwrap_or(event.counter_value() as f64);
        value *= counter.unit_multiplier.unwrap_or(1) as f64;
        if counter.is_incremental() {
            known.total += value;
            value = known.total;
        }
        let mut args = br#"{"value":"#.to_vec();
        push_json(&mut args, Value::F64(value));
        args.push(b'}');
        let found = Found::new([pid, pid], time, What::Counter, known.name.as_bytes());
        self.output.event(Found { args: &args, ..found })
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
