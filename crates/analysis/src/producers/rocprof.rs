//! AMD's profilers. rocprof gives each device and each API a process; rocprofv3 has categories.

use super::producer::{Claim, Producer, device_row, digits_after, host_row};
use crate::intake::catalog::{Catalog, Row};
use debugcaps_trace::model::{Label, Role, TrackFacts};

pub(super) struct Rocprof;

impl Producer for Rocprof {
    fn claim(&self, label: &Label) -> Option<Claim> {
        match label.category() {
            "kernel_dispatch" => Claim::of(Role::Kernel),
            "memory_copy" => Claim::given(Role::Copy, &["correlation", "corr_id"]),
            "hip_api" | "hsa_api" | "rccl_api" => Claim::of(Role::Call),
            _ if label.name() == "<barrier packet>" => Claim::of(Role::Wait),
            _ => None,
        }
    }

    fn row(&self, catalog: &Catalog, row: &Row) -> Option<TrackFacts> {
        let is_api = |name: &str| matches!(name, "CPU HIP API" | "CPU HSA API" | "CPU KFD API");
        let name = catalog.process_of(row).name();
        if let Some(device) = gpu(name, "GPU") {
            return device_row(None, Some(device), None);
        }
        if let Some(device) = gpu(name, "GPU Barriers") {
            return device_row(Some(Role::Wait), Some(device), None);
        }
        match name {
            "COPY" if catalog.has_process(|it| is_api(it) || gpu(it, "GPU").is_some()) => {
                device_row(Some(Role::Copy), None, None)
            }
            _ if is_api(name) => host_row(Some(Role::Call)),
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
