//! AMD's profilers. rocprof gives each device and each API a process; rocprofv3 has categories.

use super::producer::{Claim, Producer, device_track, digits_after, host_track};
use crate::catalog::{Catalog, KnownTrack};
use debugcaps_trace::model::{Label, Role, TrackFacts};

pub(super) struct Rocprof;

impl Producer for Rocprof {
    fn name(&self) -> &'static str {
        "rocprof"
    }

    fn claim(&self, label: &Label) -> Option<Claim> {
        match label.category() {
            "kernel_dispatch" => Claim::of(Role::Kernel),
            "memory_copy" => Claim::given(Role::Copy, &["correlation", "corr_id"]),
            "hip_api" | "hsa_api" | "rccl_api" => Claim::of(Role::Call),
            _ if label.name() == "<barrier packet>" => Claim::of(Role::Wait),
            _ => None,
        }
    }

    fn track(&self, catalog: &Catalog, track: &KnownTrack) -> Option<TrackFacts> {
        let is_api = |name: &str| matches!(name, "CPU HIP API" | "CPU HSA API" | "CPU KFD API");
        let name = catalog.process_of(track).name();
        if let Some(device) = gpu(name, "GPU") {
            return device_track(None, Some(device), None);
        }
        if let Some(device) = gpu(name, "GPU Barriers") {
            return device_track(Some(Role::Wait), Some(device), None);
        }
        match name {
            "COPY" if catalog.has_process(|other| is_api(other) || gpu(other, "GPU").is_some()) => {
                device_track(Some(Role::Copy), None, None)
            }
            _ if is_api(name) => host_track(Some(Role::Call)),
            _ => None,
        }
    }

    fn correlation_key(&self, role: Role) -> Option<&'static str> {
        (role == Role::Call || role.is_device_work()).then_some("correlation")
    }
}

/// The number in a name that is `prefix` and a number.
fn gpu<'a>(name: &'a str, prefix: &str) -> Option<&'a str> {
    digits_after(name, prefix).filter(|digits| name.strip_prefix(prefix) == Some(digits))
}
