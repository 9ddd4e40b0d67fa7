//! Our own recorders. They describe their tracks themselves.

use super::producer::{Producer, device_track};
use crate::catalog::{Catalog, KnownTrack};
use debugcaps_trace::model::{Kind, Label, Role, TrackFacts};
use debugcaps_trace::schema::{category, event};

pub(super) struct Debugcaps;

impl Producer for Debugcaps {
    fn name(&self) -> &'static str {
        "debugcaps"
    }

    /// The collector names its tracks as in `GPU 0 stream 7` and `pthread queue 2`.
    fn track(&self, _: &Catalog, track: &KnownTrack) -> Option<TrackFacts> {
        (track.facts.kind == Kind::Device).then_some(())?;
        let name = track.name();
        let stream = name.rsplit_once(" stream ");
        let device = stream.or(name.rsplit_once(" queue ")).map_or(name, |(device, _)| device);
        let device = device.strip_prefix("GPU ").unwrap_or(device);
        device_track(None, Some(device), None)
    }
}

/// The role of a slice that one of our backends or an export has written.
pub(super) fn role(label: &Label) -> Option<Role> {
    match label.category() {
        category::UNTIMED => Some(Role::Untimed),
        category::COPY => Some(Role::Copy),
        category::LEVEL_ZERO | category::OPENCL | category::CUDA | category::WGPU => {
            Some(Role::Call)
        }
        category::CUBECL if label.name() == event::LAUNCH => Some(Role::Call),
        _ => None,
    }
}
