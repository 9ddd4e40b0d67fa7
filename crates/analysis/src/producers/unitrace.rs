//! Intel's unitrace. Each device is a process, and arrows join its work to the calls.

use super::producer::{Claim, Producer, device_track};
use crate::catalog::{Catalog, KnownTrack};
use debugcaps_trace::model::{Label, Role, TrackFacts};

pub(super) struct Unitrace;

impl Producer for Unitrace {
    fn name(&self) -> &'static str {
        "unitrace"
    }

    fn claim(&self, label: &Label) -> Option<Claim> {
        let name = label.name();
        let rest = ["zes", "zet", "ze", "cl"].into_iter().find_map(|api| name.strip_prefix(api));
        let is_function = rest.is_some_and(|rest| rest.starts_with(char::is_uppercase));
        let has = |words: &[&str]| is_function && words.iter().any(|word| name.contains(word));
        match label.category() {
            "gpu_op" if has(&["Barrier", "WaitOnEvents", "Marker"]) => Claim::of(Role::Wait),
            "gpu_op" if has(&["Copy", "Fill", "Read", "Write", "Map", "Memcpy"]) => {
                Claim::of(Role::Copy)
            }
            "gpu_op" => Claim::of(Role::Kernel),
            "cpu_op" if is_function => Claim::of(Role::Call),
            _ => None,
        }
    }

    fn track(&self, catalog: &Catalog, track: &KnownTrack) -> Option<TrackFacts> {
        let (_, device) = catalog.process_of(track).name().split_once("DEVICE<")?;
        device_track(None, Some(device.split_once('>')?.1.trim()), None)
    }
}
