//! What a writer's later packets take for granted: its texts, clocks and defaults.

use super::clocks::{Clocks, OwnClock};
use crate::perfetto::gpu::{Kernel, Specification};
use crate::perfetto::{Interned, InternedData, Packet, TrackEvent, clock, flag};
use crate::read::output::Ids;
use crate::units::Nanos;
use rustc_hash::FxHashMap;

/// Texts by their interned ids.
#[derive(Default)]
pub(super) struct Texts(FxHashMap<u64, Vec<u8>>);

impl Texts {
    pub(super) fn get(&self, iid: u64) -> &[u8] {
        self.0.get(&iid).map_or(&[], Vec::as_slice)
    }

    fn extend(&mut self, new: Vec<Interned>) {
        self.0.extend(new.into_iter().map(|entry| (entry.iid(), entry.text.unwrap_or_default())));
    }
}

#[derive(Default)]
pub(super) struct Sequence {
    categories: Texts,
    pub(super) names: Texts,
    pub(super) keys: Texts,
    pub(super) strings: Texts,
    /// A GPU's queues and stages.
    pub(super) specifications: FxHashMap<u64, Specification>,
    pub(super) kernels: FxHashMap<u64, Kernel>,
    /// The pid of each graphics context.
    pub(super) contexts: FxHashMap<u64, u64>,
    clocks: FxHashMap<u32, OwnClock>,
    default_clock: Option<u32>,
    pub(super) default_track: Option<u64>,
    /// Of a writer from before there were tracks: its thread, and its last time.
    pub(super) thread: Option<Ids>,
    last_us: i64,
    /// Whether packets were lost that later ones depend on.
    pub(super) is_broken: bool,
}

impl Sequence {
    /// Takes in what `packet` says of later ones, and returns its time. `event` is its own.
    pub(super) fn update(
        &mut self,
        packet: &mut Packet,
        event: Option<&TrackEvent>,
        shared: &Clocks,
    ) -> Option<Nanos> {
        self.is_broken |= packet.previous_dropped() != 0;
        if packet.state_cleared() || packet.sequence_flags() & flag::STATE_CLEARED != 0 {
            *self = Self { clocks: std::mem::take(&mut self.clocks), ..Self::default() };
        }
        if let Some(defaults) = &packet.defaults {
            self.default_clock = defaults.clock;
            self.default_track = defaults.track_event.as_ref().and_then(|event| event.track_uuid);
        }
        if let Some(thread) = &packet.thread_descriptor {
            self.thread = Some(thread.ids());
            self.last_us = thread.reference_us();
        }
        if let Some(new) = packet.interned_data.take() {
            self.intern(new);
        }
        if let Some(snapshot) = &packet.clock_snapshot {
            self.clocks.extend(shared.own(snapshot));
            return None;
        }
        if let Some(&TrackEvent { delta_us, absolute_us, .. }) = event
            && (delta_us.is_some() || absolute_us.is_some())
        {
            self.last_us = self.last_us.wrapping_add(delta_us.unwrap_or(0));
            let micros = absolute_us.unwrap_or(self.last_us);
            return Some(shared.convert(clock::MONOTONIC, micros.wrapping_mul(1000)));
        }
        let reading = packet.timestamp?;
        let clock = packet.clock.or(self.default_clock).unwrap_or(clock::BOOTTIME);
        Some(match self.clocks.get_mut(&clock) {
            Some(own) => own.read(reading),
            None => shared.convert(clock, reading as Nanos),
        })
    }

    fn intern(&mut self, new: InternedData) {
        self.categories.extend(new.categories);
        self.names.extend(new.names);
        self.keys.extend(new.keys);
        self.strings.extend(new.strings);
        self.specifications.extend(new.specifications.into_iter().map(|entry| (entry.iid, entry)));
        self.kernels.extend(new.kernels.into_iter().map(|kernel| (kernel.iid, kernel)));
        self.contexts.extend(new.contexts.iter().map(|context| (context.iid, context.pid.into())));
    }

    pub(super) fn name<'a>(&'a self, event: &'a TrackEvent) -> &'a [u8] {
        let iid = event.name_iid.or(event.legacy.as_ref().and_then(|legacy| legacy.name_iid));
        event.name.as_deref().or(iid.map(|iid| self.names.get(iid))).unwrap_or_default()
    }

    pub(super) fn category(&self, event: &TrackEvent) -> Vec<u8> {
        let interned = event.category_iids.iter().filter_map(|iid| self.categories.0.get(iid));
        interned.chain(&event.categories).map(Vec::as_slice).collect::<Vec<_>>().join(&b',')
    }
}
