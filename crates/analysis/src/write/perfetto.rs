//! Writes Perfetto's protobuf: track events with interned names, in compressed packets.
//!
//! Events must come in order of time, and parents before their children.

use super::ids::as_number;
use crate::json::{items, key_text, member, members, text};
use crate::perfetto::{
    Annotation, ChromeEvents, Clock, ClockSnapshot, Counter, Interned, InternedData, LegacyEvent,
    METADATA_EVENT, Metadata, PACKET_TAG, Packet, Process, Thread, TrackDescriptor, TrackEvent,
    clock, flag, flow, kind,
};
use crate::timeline::points::samples;
use crate::units::Nanos;
use debugcaps_trace::chrome::{Field, mark_unfinished};
use debugcaps_trace::model::{Description, Event, Link, Reach, Sink, Track, What, push_text};
use flate2::{Compression, write::ZlibEncoder};
use prost::Message;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::io::{self, Write};

/// Damage costs a whole block.
const BLOCK_BYTES: usize = 128 << 10;
/// Perfetto's own writers keep a packet under 512 KiB.
const LARGEST_BLOCK: usize = 400 << 10;
/// Names need not repeat, so past this many bytes of them the tables start over.
const INTERNED_BYTES: usize = 4 << 20;

pub(super) struct Writer<W> {
    out: W,
    packets: Vec<u8>,
    uuids: FxHashMap<Row, u64>,
    /// Of categories, names and keys.
    iids: [FxHashMap<Box<str>, u64>; 3],
    interned_bytes: usize,
    /// What the next packet must define.
    fresh: InternedData,
    /// The ends of each track's open slices, the innermost last. An end is written only before a
    /// later slice, so that an arrow which ends at that very time still finds it open.
    open: BTreeMap<u64, Vec<Nanos>>,
    /// Events of Chrome phases that the format has no form for.
    pub(super) left_out: u64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Row {
    Process(u64),
    Thread(u64, u64),
    Counter(u64, String),
}

fn numbers(track: &Track) -> (u64, u64) {
    (track.pid.number().unwrap_or(0), track.tid.number().unwrap_or(0))
}

fn frame(packet: &Packet, out: &mut Vec<u8>) -> io::Result<()> {
    out.push(PACKET_TAG);
    Ok(packet.encode_length_delimited(out)?)
}

impl<W: Write> Writer<W> {
    /// `anchor` is the Unix time of zero.
    pub(super) fn new(out: W, anchor: Option<Nanos>, fields: &[Field]) -> io::Result<Self> {
        let (packets, uuids, iids, fresh, open) = Default::default();
        let mut writer =
            Self { out, packets, uuids, iids, interned_bytes: 0, fresh, open, left_out: 0 };
        writer.start_over(true)?;
        if let Some(anchor) = anchor.and_then(|anchor| u64::try_from(anchor).ok()) {
            let reading =
                |id, time| Clock { id: Some(id), timestamp: Some(time), ..Clock::default() };
            let clocks = vec![reading(clock::BOOTTIME, 0), reading(clock::REALTIME, anchor)];
            let snapshot = ClockSnapshot { clocks, primary: Some(clock::BOOTTIME) };
            writer.push(Packet { clock_snapshot: Some(snapshot), ..Packet::default() })?;
        }
        for (key, value) in fields {
            writer.metadata(key, value.clone())?;
        }
        Ok(writer)
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.end_block(Nanos::MAX)?;
        self.out.flush()
    }

    /// A block holds every end up to `time`, so that a file cut after it has no slice open falsely.
    fn end_block(&mut self, time: Nanos) -> io::Result<()> {
        for uuid in Vec::from_iter(self.open.keys().copied()) {
            self.end_until(uuid, time)?;
        }
        self.open.retain(|_, ends| !ends.is_empty());
        self.compress()
    }

    fn end_until(&mut self, uuid: u64, time: Nanos) -> io::Result<()> {
        while let Some(end) = self.open.get_mut(&uuid).and_then(|it| it.pop_if(|end| *end <= time))
        {
            let (kind, track_uuid) = (Some(kind::END), Some(uuid));
            self.push_event(end, TrackEvent { kind, track_uuid, ..TrackEvent::default() })?;
        }
        Ok(())
    }

    fn push(&mut self, packet: Packet) -> io::Result<()> {
        frame(&Packet { sequence: Some(1), ..packet }, &mut self.packets)?;
        if self.packets.len() >= LARGEST_BLOCK { self.compress() } else { Ok(()) }
    }

    fn compress(&mut self) -> io::Result<()> {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(2));
        encoder.write_all(&self.packets)?;
        self.packets.clear();
        let mut framed = Vec::new();
        frame(
            &Packet { compressed_packets: Some(encoder.finish()?), ..Packet::default() },
            &mut framed,
        )?;
        self.out.write_all(&framed)
    }

    fn start_over(&mut self, is_first: bool) -> io::Result<()> {
        (self.iids, self.interned_bytes) = Default::default();
        let (sequence_flags, is_first_of_sequence) =
            (Some(flag::STATE_CLEARED), is_first.then_some(true));
        self.push(Packet { sequence_flags, is_first_of_sequence, ..Packet::default() })
    }

    fn metadata(&mut self, name: &str, json: Vec<u8>) -> io::Result<()> {
        let metadata = vec![Metadata { name: Some(name.into()), json: Some(json) }];
        self.push(Packet {
            timestamp: Some(0),
            chrome_events: Some(ChromeEvents { metadata }),
            ..Packet::default()
        })
    }

    fn metadata_event(&mut self, track: &Track, name: &str, args: &[u8]) -> io::Result<()> {
        let (pid, tid) = numbers(track);
        let mut json = format!(r#"{{"pid":{pid},"tid":{tid},"name":"#).into_bytes();
        push_text(&mut json, name);
        json.extend(
            [&br#","args":"#[..], if args.is_empty() { b"{}" } else { args }, b"}"].concat(),
        );
        self.metadata(METADATA_EVENT, json)
    }

    /// The uuid of a row, which is described if it is new or gets a `name`.
    fn uuid(&mut self, row: Row, name: Option<String>) -> io::Result<u64> {
        let known = self.uuids.get(&row).copied();
        if let (Some(uuid), None) = (known, &name) {
            return Ok(uuid);
        }
        let (name, mut descriptor) = (name.map(Vec::from), TrackDescriptor::default());
        match &row {
            Row::Process(pid) => {
                descriptor.process = Some(Process { pid: Some(*pid as i32), name })
            }
            Row::Thread(pid, tid) => {
                self.uuid(Row::Process(*pid), None)?;
                let (pid, tid) = (Some(*pid as i32), Some(*tid as i64));
                descriptor.thread = Some(Thread { pid, tid, name, reference_us: None });
            }
            Row::Counter(pid, name) => {
                descriptor.parent_uuid = Some(self.uuid(Row::Process(*pid), None)?);
                (descriptor.name, descriptor.counter) =
                    (Some(name.clone().into()), Some(Counter::default()));
            }
        }
        let uuid = known.unwrap_or(self.uuids.len() as u64 + 1);
        self.uuids.insert(row, uuid);
        descriptor.uuid = Some(uuid);
        self.push(Packet { track_descriptor: Some(descriptor), ..Packet::default() }).map(|()| uuid)
    }

    fn iid(&mut self, table: usize, text: &str) -> u64 {
        if let Some(iid) = self.iids[table].get(text) {
            return *iid;
        }
        let iid = self.iids[table].len() as u64 + 1;
        self.iids[table].insert(text.into(), iid);
        self.interned_bytes += text.len() + 64;
        let InternedData { categories, names, keys, .. } = &mut self.fresh;
        [categories, names, keys][table].push(Interned { iid: Some(iid), text: Some(text.into()) });
        iid
    }

    fn entries(&mut self, object: &[u8]) -> Vec<Annotation> {
        let mut entries = Vec::new();
        members(object, |key, value| {
            entries.push(Annotation {
                name_iid: Some(self.iid(2, &key_text(key))),
                ..self.value(value)
            });
        });
        entries
    }

    fn value(&mut self, json: &[u8]) -> Annotation {
        let (mut it, word) = (Annotation::default(), || text(json));
        match json {
            [b'"', ..] => it.string = Some(word().as_bytes().into()),
            [b'{', ..] => it.entries = self.entries(json),
            [b'[', ..] => items(json, |item| it.items.push(self.value(item))),
            b"true" | b"false" => it.boolean = Some(json == b"true"),
            _ => match (word().parse(), word().parse()) {
                (Ok(signed), _) => it.signed = Some(signed),
                (_, Ok(unsigned)) => it.unsigned = Some(unsigned),
                _ => it.double = word().parse().ok(),
            },
        }
        // Empty containers have no form of their own. Null is no value: as JSON it stops Perfetto.
        if it == Annotation::default() && matches!(json, [b'{' | b'[', ..]) {
            it.json = Some(json.into());
        }
        it
    }

    fn push_event(&mut self, time: Nanos, event: TrackEvent) -> io::Result<()> {
        let fresh = std::mem::take(&mut self.fresh);
        self.push(Packet {
            timestamp: Some(time.max(0) as u64),
            sequence_flags: Some(flag::NEEDS_STATE),
            interned_data: (fresh != InternedData::default()).then_some(fresh),
            track_event: Some(event),
            ..Packet::default()
        })
    }

    fn counter(&mut self, event: &Event) -> io::Result<()> {
        let mut series = Vec::new();
        samples(event, |name, value| series.push((name, value)));
        for (name, value) in series {
            let track_uuid = Some(self.uuid(Row::Counter(numbers(event.track).0, name), None)?);
            let (kind, double_counter_value) = (Some(kind::COUNTER), Some(value));
            self.push_event(
                event.time,
                TrackEvent { kind, track_uuid, double_counter_value, ..TrackEvent::default() },
            )?;
        }
        Ok(())
    }
}

impl<W: Write> Sink for Writer<W> {
    fn event(&mut self, event: &Event) -> io::Result<()> {
        if self.packets.len() >= BLOCK_BYTES && matches!(event.what, What::Slice { .. }) {
            self.end_block(event.time.saturating_sub(1))?;
        }
        let mut args = event.args.json();
        let (kind, phase) = match (event.what, event.is_async) {
            (What::Counter, _) => return self.counter(event),
            (What::Metadata, _) => return self.metadata_event(event.track, event.name(), &args),
            (What::Other { .. }, _) => {
                self.left_out += 1;
                return Ok(());
            }
            (What::Slice { is_unfinished, .. }, _) => {
                if is_unfinished {
                    mark_unfinished(args.to_mut(), 0);
                }
                (Some(kind::BEGIN), None)
            }
            (What::Instant, false) => (Some(kind::INSTANT), None),
            (What::Instant, true) => (None, Some(b'n')),
            (What::Begin, _) => (None, Some(b'b')),
            (What::End, _) => (None, Some(b'e')),
            (What::Link(Link::From), _) => (None, Some(b's')),
            (What::Link(Link::Via), _) => (None, Some(b't')),
            (What::Link(Link::To | Link::ToNext), _) => (None, Some(b'f')),
        };
        if self.interned_bytes > INTERNED_BYTES {
            self.start_over(false)?;
        }
        let (pid, tid) = numbers(event.track);
        let uuid = self.uuid(Row::Thread(pid, tid), None)?;
        if let What::Slice { end, .. } = event.what {
            self.end_until(uuid, event.time)?;
            self.open.entry(uuid).or_default().push(end);
        }
        let category = Some(event.category()).filter(|category| !category.is_empty());
        let written = TrackEvent {
            kind,
            track_uuid: Some(uuid),
            category_iids: category.map(|it| self.iid(0, it)).into_iter().collect(),
            name_iid: Some(self.iid(1, event.name())),
            annotations: self.entries(&args),
            legacy: legacy(event, phase),
            ..TrackEvent::default()
        };
        self.push_event(event.time, written)
    }

    fn describe(&mut self, track: &Track, description: Description) -> io::Result<()> {
        let (pid, tid) = numbers(track);
        match description {
            Description::Process(name) => self.uuid(Row::Process(pid), Some(name)).map(drop),
            Description::Thread(name) => self.uuid(Row::Thread(pid, tid), Some(name)).map(drop),
            other => {
                let (name, args) = other.to_metadata();
                self.metadata_event(track, name, args.to_string().as_bytes())
            }
        }
    }
}

/// Async slices and arrows keep their Chrome phases, so that Perfetto joins them as it would in JSON.
fn legacy(event: &Event, phase: Option<u8>) -> Option<LegacyEvent> {
    let (id, reach) = event.tie.map_or((0, Reach::Unsaid), |tie| (as_number(tie.id), tie.reach));
    if phase.is_none() && reach != Reach::Arrow {
        return None;
    }
    let rest = [b"{", event.rest, b"}"].concat();
    let mut legacy = LegacyEvent { phase: phase.map(i32::from), ..LegacyEvent::default() };
    legacy.bind_to_enclosing = (event.what == What::Link(Link::To)).then_some(true);
    legacy.id_scope = member(&rest, "scope").map(|scope| text(scope).as_bytes().into());
    match reach {
        Reach::Unsaid => legacy.unscoped_id = Some(id),
        Reach::Process => legacy.local_id = Some(id),
        Reach::Trace => legacy.global_id = Some(id),
        Reach::Arrow => {
            let bit = |key, bit| if member(&rest, key) == Some(b"true") { bit } else { 0 };
            let direction = bit("flow_in", flow::IN) | bit("flow_out", flow::OUT);
            (legacy.bind_id, legacy.flow_direction) = (Some(id), Some(direction));
        }
    }
    Some(legacy)
}
