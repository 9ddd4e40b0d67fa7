//! TensorFlow and XLA, which JAX uses too. A process is named for its device.
//!
//! An old timeline has a process for the ops that the host ran on a GPU's behalf, one for each
//! stream, and one that repeats all streams. A new one has a process for the device, in which some
//! tracks are streams and the others are derived from those.

use super::producer::{Producer, device_track, digits_after, host_track};
use crate::catalog::{Catalog, KnownTrack};
use debugcaps_trace::model::{Role, TrackFacts};

const DERIVED_TRACKS: [&str; 14] = [
    "Steps",
    "Sparse Core Steps",
    "XLA Modules",
    "Sparse Core Modules",
    "TensorFlow Name Scope",
    "Framework Name Scope",
    "TensorFlow Ops",
    "Framework Ops",
    "Launch Stats",
    "Source code",
    "Async XLA Ops",
    "XLA TraceMe",
    "Host Offload Ops",
    "Tensor Core Sync Flag",
];

pub(super) struct Xla;

impl Producer for Xla {
    fn name(&self) -> &'static str {
        "xla"
    }

    fn track(&self, catalog: &Catalog, track: &KnownTrack) -> Option<TrackFacts> {
        let process = catalog.process_of(track).name().to_ascii_lowercase();
        if ["/host:", "/device:cpu", "/cpu:"].iter().any(|host| process.contains(host)) {
            return host_track(None);
        }
        let place = process.find("/device:").or(process.find("/gpu:"))?;
        let device = process[place..].split(':').find_map(|part| digits_after(part, ""));
        match process.strip_suffix(" compute") {
            Some(name) => old_track(catalog, name, device),
            None => new_track(catalog, track, device),
        }
    }

    fn step_key(&self) -> Option<&'static str> {
        Some("step_num")
    }

    fn device_step(&self, track: &KnownTrack, name: &str) -> Option<i64> {
        (title(track) == "Steps").then_some(())?;
        name.rsplit(' ').next()?.parse().ok()
    }

    /// A launch is a slice like any other, named for its kernel.
    fn correlation_key(&self, _: Role) -> Option<&'static str> {
        Some("correlation_id")
    }

    fn op_keys(&self) -> &'static [&'static str] {
        &["hlo_op", "tf_op", "op"]
    }
}

fn old_track(catalog: &Catalog, process: &str, device: Option<&str>) -> Option<TrackFacts> {
    if let Some((prefix, _)) = process.split_once("/stream:all") {
        let is_a_stream = |other: &str| {
            let other = other.to_ascii_lowercase();
            other.starts_with(prefix) && digits_after(&other, "/stream:").is_some()
        };
        return device_track(
            catalog.has_process(is_a_stream).then_some(Role::Summary),
            device,
            None,
        );
    }
    if process.contains("/stream:") {
        return device_track(None, device, None);
    }
    // Copies are in their streams too.
    if process.ends_with("/memcpy") {
        device_track(Some(Role::Summary), device, None)
    } else {
        host_track(None)
    }
}

fn new_track(catalog: &Catalog, track: &KnownTrack, device: Option<&str>) -> Option<TrackFacts> {
    let is_stream = |track: &KnownTrack| track.name().starts_with("Stream #");
    let siblings = &catalog.process_of(track).tracks;
    let has_streams = || siblings.iter().any(|sibling| is_stream(&catalog[*sibling]));
    let role = match title(track) {
        name if is_stream(track) => {
            let is_copy = name.contains("Memcpy") && !name.contains("Compute");
            return device_track(is_copy.then_some(Role::Copy), device, digits_after(name, "#"));
        }
        name if DERIVED_TRACKS.contains(&name) => Some(Role::Summary),
        "XLA Ops" | "Sparse Core Ops" if has_streams() => Some(Role::Summary),
        // A TPU has no streams. Its ops are its work, and a loop holds those of its body.
        "XLA Ops" | "Sparse Core Ops" => Some(Role::Range),
        _ => None,
    };
    device_track(role, device, None)
}

/// A derived track may be named for the stream that it repeats, as in `XLA Ops - from #19`.
fn title(track: &KnownTrack) -> &str {
    track.name().split(" - from #").next().unwrap_or_default()
}
