//! TensorFlow and XLA, which JAX uses too. A process is named for its device.
//!
//! An old timeline has a process for the ops that the host ran on a GPU's behalf, one for each
//! stream, and one that repeats all streams. A new one has a process for the device, in which some
//! rows are streams and the others are derived from those.

use super::producer::{Producer, Step, device_row, digits_after, host_row};
use crate::intake::catalog::{Catalog, Row};
use crate::json::integer;
use debugcaps_trace::model::{Event, Kind, Role, TrackFacts};

const DERIVED_ROWS: [&str; 14] = [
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
    fn row(&self, catalog: &Catalog, row: &Row) -> Option<TrackFacts> {
        let process = catalog.process_of(row).name().to_ascii_lowercase();
        if ["/host:", "/device:cpu", "/cpu:"].iter().any(|it| process.contains(it)) {
            return host_row(None);
        }
        let place = process.find("/device:").or(process.find("/gpu:"))?;
        let device = process[place..].split(':').find_map(|part| digits_after(part, ""));
        match process.strip_suffix(" compute") {
            Some(name) => old_row(catalog, name, device),
            None => new_row(catalog, row, device),
        }
    }

    fn step(&self, event: &Event, row: &Row) -> Option<Step> {
        if row.facts.kind == Kind::Host {
            return integer(&event.args.json(), "step_num").map(Step::Is);
        }
        (row.name() == "Steps").then_some(())?;
        event.name().rsplit(' ').next()?.parse().ok().map(Step::Is)
    }

    /// A launch is a slice like any other, named for its kernel.
    fn correlation_key(&self, _: Role) -> Option<&'static str> {
        Some("correlation_id")
    }

    fn op_keys(&self) -> &'static [&'static str] {
        &["hlo_op", "tf_op", "op"]
    }
}

fn old_row(catalog: &Catalog, process: &str, device: Option<&str>) -> Option<TrackFacts> {
    if let Some((prefix, _)) = process.split_once("/stream:all") {
        let is_a_stream = |other: &str| {
            let other = other.to_ascii_lowercase();
            other.starts_with(prefix) && digits_after(&other, "/stream:").is_some()
        };
        return device_row(catalog.has_process(is_a_stream).then_some(Role::Summary), device, None);
    }
    if process.contains("/stream:") {
        return device_row(None, device, None);
    }
    // Copies are in their streams too.
    if process.ends_with("/memcpy") {
        device_row(Some(Role::Summary), device, None)
    } else {
        host_row(None)
    }
}

fn new_row(catalog: &Catalog, row: &Row, device: Option<&str>) -> Option<TrackFacts> {
    let is_stream = |row: &Row| row.name().starts_with("Stream #");
    let has_streams =
        || catalog.rows.iter().any(|it| it.track.pid == row.track.pid && is_stream(it));
    let role = match row.name() {
        name if is_stream(row) => {
            let is_copy = name.contains("Memcpy") && !name.contains("Compute");
            return device_row(is_copy.then_some(Role::Copy), device, digits_after(name, "#"));
        }
        name if DERIVED_ROWS.contains(&name) => Some(Role::Summary),
        "XLA Ops" | "Sparse Core Ops" if has_streams() => Some(Role::Summary),
        // A TPU has no streams. Its ops are its work, and a loop holds those of its body.
        "XLA Ops" | "Sparse Core Ops" => Some(Role::Range),
        _ => None,
    };
    device_row(role, device, None)
}
