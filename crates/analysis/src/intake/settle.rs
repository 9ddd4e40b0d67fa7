//! Settles who wrote each process and what each track holds, once a file has been read.

use crate::catalog::{Catalog, KnownTrack, ProducerId, TrackIndex};
use debugcaps_trace::model::{Id, Kind, Role, Track, TrackFacts};
use regex::Regex;

/// Slices of these roles lie only on a device's tracks.
const OF_A_DEVICE: [Role; 4] = [Role::Kernel, Role::Copy, Role::Wait, Role::Annotation];

/// Returns whether `device_tracks` matched any track.
pub(super) fn settle(catalog: &mut Catalog, device_tracks: Option<&Regex>) -> bool {
    let settled = catalog.processes.values().map(|process| ProducerId::settle(catalog, process));
    let settled: Vec<_> = settled.collect();
    for (process, producer) in catalog.processes.values_mut().zip(settled) {
        process.producer = producer;
        for index in &process.tracks {
            let track = &mut catalog.tracks[index.0 as usize];
            track.producer = producer;
            track.kept = process.source.kept;
        }
    }
    let mut has_matched = false;
    for index in catalog.indexes() {
        let track = &catalog[index];
        if track.extent.is_empty() || is_for_frames(track) {
            continue;
        }
        let matches = |pattern: &Regex| catalog.names_of(track).iter().any(|n| pattern.is_match(n));
        let is_asked_for = device_tracks.is_some_and(matches);
        has_matched |= is_asked_for;
        catalog[index].facts = facts(catalog, track, is_asked_for);
    }
    fold_lanes(catalog);
    has_matched
}

fn is_for_frames(track: &KnownTrack) -> bool {
    track.is_part && track.has_shown(track.producer, Role::Frame)
}

/// What the file says outright comes first, then its slices' arguments, then its producer's rules.
fn facts(catalog: &Catalog, track: &KnownTrack, is_asked_for: bool) -> TrackFacts {
    let mut facts = track.facts.clone();
    let holds_device_slices = OF_A_DEVICE.iter().any(|role| track.has_shown(track.producer, *role));
    if holds_device_slices && !track.is_described {
        facts.device = track.named_device.clone();
        facts.stream = track.named_stream.clone();
    }
    // Our own tracks may lie in a process that another profiler watched too.
    let is_ours = track.is_described && catalog.process_of(track).run.is_some();
    let producer = if is_ours { ProducerId::OURS } else { track.producer };
    if let Some(ruled) = producer.rules().track(catalog, track) {
        if !track.is_described {
            facts.kind = ruled.kind;
            facts.role = ruled.role;
            facts.stream = facts.stream.or(ruled.stream);
        }
        facts.device = facts.device.or(ruled.device);
    }
    if (is_asked_for || holds_device_slices) && facts.kind != Kind::Device {
        facts.kind = Kind::Device;
        facts.role = None;
    }
    facts
}

/// Puts slices that were moved for a viewer's sake back among those that they hold, whose time would
/// otherwise count twice.
fn fold_lanes(catalog: &mut Catalog) {
    let homes: Vec<_> = catalog.indexes().map(|index| home(catalog, index)).collect();
    for (index, home) in catalog.indexes().zip(homes) {
        let lane = &mut catalog[index];
        lane.home = home;
        lane.facts.thread = None;
        if home == index {
            continue;
        }
        let extent = std::mem::take(&mut lane.extent);
        let lane = lane.clone();
        let home = &mut catalog[home];
        // A thread whose slices have all been moved has had nothing to be judged by.
        if home.extent.is_empty() && lane.facts.kind == Kind::Device {
            home.facts.kind = Kind::Device;
        }
        home.extent.add(extent);
        for (own, more) in home.evidence.iter_mut().zip(lane.evidence) {
            *own |= more;
        }
    }
}

fn home(catalog: &Catalog, index: TrackIndex) -> TrackIndex {
    let track = &catalog[index];
    let whole = catalog.find(&track.ids).unwrap_or(index);
    // A part was set aside in case it was not of the same kind as the rest.
    let stays_apart = track.facts.kind == Kind::Device || catalog[whole].facts.kind == Kind::Device;
    if track.is_part && stays_apart {
        return index;
    }
    let thread = catalog[whole].facts.thread;
    let thread = thread.map(|tid| Track { tid: Id::Number(tid), ..track.ids.clone() });
    let thread = thread.and_then(|thread| catalog.find(&thread));
    thread.filter(|thread| catalog[*thread].facts.thread.is_none()).unwrap_or(whole)
}
