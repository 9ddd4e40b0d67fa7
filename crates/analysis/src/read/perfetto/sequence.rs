//! What a writer's later packets take for granted: its texts, clocks and defaults.

use super::clocks::{Clocks, OwnClock};
use crate::json::scan::Scanner;
use crate::json::strict;
use crate::perfetto::{Annotation, Packet, TrackEvent, clock, flag};
use crate::units::Nanos;
use debugcaps_trace::Value;
use debugcaps_trace::model::{push_json, push_text};
use rustc_hash::FxHashMap;

type Texts = FxHashMap<u64, Vec<u8>>;

#[derive(Default)]
pub(super) struct Sequence {
    categories: Texts,
    names: Texts,
    keys: Texts,
    strings: Texts,
    clocks: FxHashMap<u32, OwnClock>,
    default_clock: Option<u32>,
    pub(super) default_track: Option<u64>,
    /// Of a writer from before there were tracks: its pid and tid, and its last time.
    pub(super) thread: Option<[u64; 2]>,
    last_us: i64,
    /// Whether packets were lost that later ones depend on.
    pub(super) is_broken: bool,
}

impl Sequence {
    /// Takes in what `packet` says of later ones, and returns its time.
    pub(super) fn update(&mut self, packet: &mut Packet, shared: &Clocks) -> Option<Nanos> {
        self.is_broken |= packet.previous_dropped() != 0;
        if packet.state_cleared() || packet.sequence_flags() & flag::STATE_CLEARED != 0 {
            *self = Self { clocks: std::mem::take(&mut self.clocks), ..Self::default() };
        }
        if let Some(defaults) = &packet.defaults {
            self.default_clock = defaults.clock;
            self.default_track = defaults.track_event.as_ref().and_then(|it| it.track_uuid);
        }
        if let Some(thread) = &packet.thread_descriptor {
            self.thread = Some([thread.pid() as u32 as u64, thread.tid() as u64]);
            self.last_us = thread.reference_us();
        }
        if let Some(new) = packet.interned_data.take() {
            let tables = [&mut self.categories, &mut self.names, &mut self.keys, &mut self.strings];
            for (table, new) in
                tables.into_iter().zip([new.categories, new.names, new.keys, new.strings])
            {
                table.extend(new.into_iter().map(|it| (it.iid(), it.text.unwrap_or_default())));
            }
        }
        if let Some(snapshot) = &packet.clock_snapshot {
            self.clocks.extend(shared.own(snapshot));
            return None;
        }
        if let Some(TrackEvent { delta_us, absolute_us, .. }) = packet.track_event
            && (delta_us.is_some() || absolute_us.is_some())
        {
            self.last_us = self.last_us.wrapping_add(delta_us.unwrap_or(0));
            return Some(shared.convert(
                clock::MONOTONIC,
                absolute_us.unwrap_or(self.last_us).wrapping_mul(1000),
            ));
        }
        let (reading, clock) = (packet.timestamp?, packet.clock.or(self.default_clock));
        Some(match clock.and_then(|clock| self.clocks.get_mut(&clock)) {
            Some(own) => own.read(reading),
            None => shared.convert(clock.unwrap_or(clock::BOOTTIME), reading as Nanos),
        })
    }

    pub(super) fn name<'a>(&'a self, event: &'a TrackEvent) -> &'a [u8] {
        let iid = event.name_iid.or(event.legacy.as_ref().and_then(|it| it.name_iid));
        pick(&event.name, iid, &self.names)
    }

    pub(super) fn category(&self, event: &TrackEvent) -> Vec<u8> {
        let interned = event.category_iids.iter().filter_map(|iid| self.categories.get(iid));
        interned.chain(&event.categories).map(Vec::as_slice).collect::<Vec<_>>().join(&b',')
    }

    /// Appends `entries` as a JSON object.
    pub(super) fn push_object(&self, out: &mut Vec<u8>, entries: &[Annotation]) {
        for (place, entry) in entries.iter().enumerate() {
            out.push(if place == 0 { b'{' } else { b',' });
            push_text(out, &String::from_utf8_lossy(pick(&entry.name, entry.name_iid, &self.keys)));
            out.push(b':');
            self.push_value(out, entry);
        }
        out.extend((!entries.is_empty()).then_some(b'}'));
    }

    fn push_value(&self, out: &mut Vec<u8>, it: &Annotation) {
        if !it.entries.is_empty() {
            return self.push_object(out, &it.entries);
        }
        if !it.items.is_empty() {
            for (place, item) in it.items.iter().enumerate() {
                out.push(if place == 0 { b'[' } else { b',' });
                self.push_value(out, item);
            }
            return out.push(b']');
        }
        if let Some(json) = &it.json {
            return push_as_json(out, json);
        }
        let text = String::from_utf8_lossy(pick(&it.string, it.string_iid, &self.strings));
        let value = (it.boolean.map(Value::Bool))
            .or(it.unsigned.map(Value::Unsigned))
            .or(it.signed.map(Value::Signed))
            .or(it.double.map(Value::F64))
            .or(it.pointer.map(Value::Address))
            .or((it.string.is_some() || it.string_iid.is_some()).then_some(Value::Text(&text)));
        push_json(out, value.unwrap_or(Value::Absent));
    }
}

/// Appends what claims to be JSON: as it is if that is true, and else as a string.
pub(super) fn push_as_json(out: &mut Vec<u8>, claimed: &[u8]) {
    // The scanner wants to see what follows a number.
    let closed = [claimed, b","].concat();
    match Scanner::new(&closed).value(1) {
        Ok(value) if closed[value.end..].trim_ascii() == b"," => {
            strict::rewrite(&closed[value], out)
        }
        _ => push_text(out, &String::from_utf8_lossy(claimed)),
    }
}

fn pick<'a>(inline: &'a Option<Vec<u8>>, iid: Option<u64>, table: &'a Texts) -> &'a [u8] {
    inline.as_ref().or_else(|| table.get(&iid?)).map_or(&[], Vec::as_slice)
}
