//! Intel's intercept layer for OpenCL. A thread's tid is a whole number. A queue's is `N.1`, or in
//! other modes the kernel's name, or a count and the queue's number.

use super::producer::{Claim, Producer, device_track, host_track};
use crate::catalog::{Catalog, KnownTrack};
use debugcaps_trace::model::{Id, Label, Role, TrackFacts};

pub(super) struct Intercept;

impl Producer for Intercept {
    fn name(&self) -> &'static str {
        "opencl-intercept"
    }

    fn claim(&self, label: &Label) -> Option<Claim> {
        let stages = [" (Queued)", " (Submitted)"];
        stages.iter().any(|stage| label.name().ends_with(stage)).then_some(())?;
        Claim::given(Role::Wait, &["id"])
    }

    fn track(&self, catalog: &Catalog, track: &KnownTrack) -> Option<TrackFacts> {
        let is_queue = track.name().starts_with("IOQ ") || track.name().starts_with("OOQ ");
        let metadata = &catalog.process_of(track).metadata;
        if !is_queue && !metadata.iter().any(|name| name.starts_with("clintercept_")) {
            return None;
        }
        match &track.ids.tid {
            Id::Text(tid) if track.name().starts_with("IOQ") => device_track(None, None, Some(tid)),
            // A thread's id may be too large for a number of ours.
            Id::Text(tid) if tid.parse::<u64>().is_err() => device_track(None, None, None),
            _ if is_queue => device_track(None, None, None),
            _ => host_track(Some(Role::Call)),
        }
    }

    fn correlation_key(&self, _: Role) -> Option<&'static str> {
        Some("id")
    }
}
