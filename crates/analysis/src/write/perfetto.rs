//! Writes Perfetto's protobuf: track events with interned names, in compressed packets.
//!
//! Events must come in order of time, and parents before their children.

use super::ids::as_number;
use crate::json::{items, key_text, member, members, text, utf8};
use crate::perfetto::{
    ChromeEvents, Clock, ClockSnapshot, Counter, Interned, InternedData, LegacyEvent,
    METADATA_EVENT, Metadata, Packet, Process, Thread, TrackDescriptor, TrackEvent, annotation,
    clock, field, flag, flow, kind,
};
use crate::points::samples;
use crate::read::wire::{push_bytes, push_double, push_message, push_number};
use crate::units::Nanos;
use debugcaps_trace::chrome::{Field, mark_unfinished};
use debugcaps_trace::model::{Description, Event, Link, Reach, Sink, Track, What, push_text};
use flate2::{Compression, write::ZlibEncoder};
use prost::Message;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::io::{self, Write};

/// What stands before a packet's length: the field's number, and that it has bytes.
const PACKET_TAG: u8 = 0x0a;
/// Damage costs a whole block.
const BLOCK_BYTES: usize = 128 << 10;
/// Perfetto's own writers keep a packet under 512 KiB.
const LARGEST_BLOCK: usize = 400 << 10;
/// Names need not repeat, so past this many bytes of them the tables start over.
const INTERNED_BYTES: usize = 4 << 20;
/// In arguments larger than this, keys are not interned, and lists and objects stay JSON. As
/// annotations, they could grow past the limit of a packet.
const LARGE_ARGUMENTS: usize = 1 << 20;

pub(super) struct Writer<W> {
    out: W,
    packets: Vec<u8>,
    uuids: FxHashMap<Owner, u64>,
    categories: Table,
    names: Table,
    keys: Table,
    /// The ends of each track's open slices, the innermost last. An end is written only before a
    /// later slice, so that an arrow which ends at that very time still finds it open.
    open: BTreeMap<u64, Vec<Nanos>>,
    /// Events of Chrome phases that the format has no form for.
    pub(super) left_out: u64,
}

/// Texts that have been given an id.
#[derive(Default)]
struct Table {
    iids: FxHashMap<Box<str>, u64>,
    bytes: usize,
    /// What the next packet must define.
    fresh: Vec<Interned>,
}

impl Table {
    fn iid(&mut self, text: &str) -> u64 {
        if let Some(iid) = self.iids.get(text) {
            return *iid;
        }
        let iid = self.iids.len() as u64 + 1;
        self.iids.insert(text.into(), iid);
        // The constant stands for the map's own cost of an entry.
        self.bytes += text.len() + 64;
        self.fresh.push(Interned { iid: Some(iid), text: Some(text.into()) });
        iid
    }
}

/// What one of Perfetto's tracks stands for.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Owner {
    Process(u64),
    Thread(u64, u64),
    Counter(u64, String),
}

fn numbers(track: &Track) -> (u64, u64) {
    (track.pid.number().unwrap_or(0), track.tid.number().unwrap_or(0))
}

fn on_track(uuid: u64, kind: Option<i32>) -> TrackEvent {
    TrackEvent { kind, track_uuid: Some(uuid), ..TrackEvent::default() }
}

impl<W: Write> Writer<W> {
    /// `anchor` is the Unix time of zero.
    pub(super) fn new(out: W, anchor: Option<Nanos>, fields: &[Field]) -> io::Result<Self> {
        let mut writer = Self {
            out,
            packets: Vec::new(),
            uuids: FxHashMap::default(),
            categories: Table::default(),
            names: Table::default(),
            keys: Table::default(),
            open: BTreeMap::new(),
            left_out: 0,
        };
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
        while let Some(end) =
            self.open.get_mut(&uuid).and_then(|ends| ends.pop_if(|end| *end <= time))
        {
            self.push_event(end, on_track(uuid, Some(kind::END)), b"")?;
        }
        Ok(())
    }

    fn push(&mut self, packet: Packet) -> io::Result<()> {
        self.packets.push(PACKET_TAG);
        Packet { sequence: Some(1), ..packet }.encode_length_delimited(&mut self.packets)?;
        if self.packets.len() >= LARGEST_BLOCK { self.compress() } else { Ok(()) }
    }

    fn compress(&mut self) -> io::Result<()> {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(2));
        encoder.write_all(&self.packets)?;
        self.packets.clear();
        let mut framed = Vec::new();
        let block = encoder.finish()?;
        push_message(&mut framed, field::PACKET, |packet| {
            push_bytes(packet, field::DEFLATED, &block)
        });
        self.out.write_all(&framed)
    }

    fn start_over(&mut self, is_first: bool) -> io::Result<()> {
        for table in [&mut self.categories, &mut self.names, &mut self.keys] {
            *table = Table::default();
        }
        self.push(Packet {
            sequence_flags: Some(flag::STATE_CLEARED),
            is_first_of_sequence: is_first.then_some(true),
            ..Packet::default()
        })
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

    /// The uuid of a track, which is described if it is new or gets a `name`.
    fn uuid(&mut self, owner: Owner, name: Option<String>) -> io::Result<u64> {
        let known = self.uuids.get(&owner).copied();
        if let (Some(uuid), None) = (known, &name) {
            return Ok(uuid);
        }
        let name = name.map(Vec::from);
        let mut descriptor = TrackDescriptor::default();
        match &owner {
            Owner::Process(pid) => {
                descriptor.process = Some(Process { pid: Some(*pid as i32), name })
            }
            Owner::Thread(pid, tid) => {
                self.uuid(Owner::Process(*pid), None)?;
                let (pid, tid) = (Some(*pid as i32), Some(*tid as i64));
                descriptor.thread = Some(Thread { pid, tid, name, reference_us: None });
            }
            Owner::Counter(pid, name) => {
                descriptor.parent_uuid = Some(self.uuid(Owner::Process(*pid), None)?);
                descriptor.name = Some(name.clone().into());
                descriptor.counter = Some(Counter::default());
            }
        }
        let uuid = known.unwrap_or(self.uuids.len() as u64 + 1);
        self.uuids.insert(owner, uuid);
        descriptor.uuid = Some(uuid);
        self.push(Packet { track_descriptor: Some(descriptor), ..Packet::default() }).map(|()| uuid)
    }

    fn push_event(&mut self, time: Nanos, event: TrackEvent, args: &[u8]) -> io::Result<()> {
        let mut encoded = event.encode_to_vec();
        let keys = Some(&mut self.keys).filter(|_| args.len() <= LARGE_ARGUMENTS);
        Annotations { keys }.push_members(&mut encoded, field::ANNOTATION, args);
        let fresh = InternedData {
            categories: std::mem::take(&mut self.categories.fresh),
            names: std::mem::take(&mut self.names.fresh),
            keys: std::mem::take(&mut self.keys.fresh),
            ..InternedData::default()
        };
        self.push(Packet {
            timestamp: Some(time.max(0) as u64),
            sequence_flags: Some(flag::NEEDS_STATE),
            interned_data: (fresh != InternedData::default()).then_some(fresh),
            track_event: Some(encoded.into()),
            ..Packet::default()
        })
    }

    fn counter(&mut self, event: &Event) -> io::Result<()> {
        let mut series = Vec::new();
        samples(event, |name, value| series.push((name, value)));
        for (name, value) in series {
            let uuid = self.uuid(Owner::Counter(numbers(event.track).0, name), None)?;
            let sample = TrackEvent {
                double_counter_value: Some(value),
                ..on_track(uuid, Some(kind::COUNTER))
            };
            self.push_event(event.time, sample, b"")?;
        }
        Ok(())
    }
}

/// Encodes the arguments of one event.
struct Annotations<'a> {
    /// `None` if they are [large](LARGE_ARGUMENTS).
    keys: Option<&'a mut Table>,
}

impl Annotations<'_> {
    fn push_members(&mut self, out: &mut Vec<u8>, field: u64, object: &[u8]) {
        members(object, |key, value| {
            push_message(out, field, |out| {
                match &mut self.keys {
                    Some(keys) => push_number(out, annotation::NAME_IID, keys.iid(&key_text(key))),
                    None => push_bytes(out, annotation::NAME, key_text(key).as_bytes()),
                }
                self.push_value(out, value);
            });
        });
    }

    /// Null is no value, since as JSON it stops Perfetto.
    fn push_value(&mut self, out: &mut Vec<u8>, json: &[u8]) {
        match json {
            [b'"', ..] => push_bytes(out, annotation::STRING, &utf8(json)),
            // An empty container has no form of its own.
            [b'{' | b'[', content @ .., _]
                if self.keys.is_none() || content.trim_ascii().is_empty() =>
            {
                push_bytes(out, annotation::JSON, json);
            }
            [b'{', ..] => self.push_members(out, annotation::ENTRY, json),
            [b'[', ..] => items(json, |item| {
                push_message(out, annotation::ITEM, |out| self.push_value(out, item));
            }),
            b"true" | b"false" => push_number(out, annotation::BOOLEAN, u64::from(json == b"true")),
            _ => {
                let word = text(json);
                if let Ok(signed) = word.parse::<i64>() {
                    push_number(out, annotation::SIGNED, signed as u64);
                } else if let Ok(unsigned) = word.parse() {
                    push_number(out, annotation::UNSIGNED, unsigned);
                } else if let Ok(double) = word.parse() {
                    push_double(out, annotation::DOUBLE, double);
                }
            }
        }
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
        if self.categories.bytes + self.names.bytes + self.keys.bytes > INTERNED_BYTES {
            self.start_over(false)?;
        }
        let (pid, tid) = numbers(event.track);
        let uuid = self.uuid(Owner::Thread(pid, tid), None)?;
        if let What::Slice { end, .. } = event.what {
            self.end_until(uuid, event.time)?;
            self.open.entry(uuid).or_default().push(end);
        }
        let category = Some(event.category()).filter(|category| !category.is_empty());
        let written = TrackEvent {
            category_iids: category
                .map(|category| self.categories.iid(category))
                .into_iter()
                .collect(),
            name_iid: Some(self.names.iid(event.name())),
            legacy: legacy(event, phase),
            ..on_track(uuid, kind)
        };
        self.push_event(event.time, written, &args)
    }

    fn describe(&mut self, track: &Track, description: Description) -> io::Result<()> {
        let (pid, tid) = numbers(track);
        match description {
            Description::Process(name) => self.uuid(Owner::Process(pid), Some(name)).map(drop),
            Description::Thread(name) => self.uuid(Owner::Thread(pid, tid), Some(name)).map(drop),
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
