//! PyTorch's profiler, Kineto. A vendor's device gets categories of the same form under its own
//! prefix, as in `musa_runtime` and `GCU_MEMCPY`. Huawei's has processes of its own instead.
//! Our reader of Nsight Systems' exports writes these categories too.

use super::producer::{Claim, Producer, Standing, device_track, digits_after, host_track};
use crate::catalog::{Catalog, KnownTrack};
use crate::conventions::steps::StepName;
use crate::json::members;
use debugcaps_trace::model::{Id, Label, Role, TrackFacts};
use memchr::memmem::Finder;
use std::sync::LazyLock;

/// The family of the steps that the profiler marks. The last of them ends only when that stops.
pub(crate) const PROFILER_STEP: &str = "ProfilerStep";

const OF_A_DEVICE: &[&str] = &["stream", "device", "correlation"];

/// What CUPTI does for itself. Its other overheads, such as loading a module, are the program's.
const OVERHEADS: [&str; 4] =
    ["Buffer Flush", "Instrumentation", "Resource", "Activity Buffer Request"];

const MTIA_WAITS: [&str; 3] = ["synchronize", "event_wait", "event_record"];

pub(super) struct PyTorch;

impl Producer for PyTorch {
    fn name(&self) -> &'static str {
        "kineto"
    }

    fn claim(&self, label: &Label) -> Option<Claim> {
        let category = label.category().to_ascii_lowercase();
        let suffix = category.split_once('_').map(|(_, suffix)| suffix);
        match (category.as_str(), suffix) {
            ("cpu_op" | "user_annotation" | "operator", _) => Claim::of(Role::Range),
            ("python_function", _) => Claim::of(Role::Frame),
            ("trace", _) if label.name().starts_with("PyTorch Profiler") => Claim::of(Role::Window),
            ("overhead", _) if OVERHEADS.contains(&label.name()) => Claim::of(Role::Overhead),
            ("gpu_memcpy" | "gpu_memset", _) => Claim::of(Role::Copy),
            ("cuda_runtime" | "cuda_driver", _) => Claim::of(Role::Call),
            ("osrt_api" | "cublas_api" | "cudnn_api" | "mpi_api", _) => Claim::of(Role::Call),
            // A callback on the host, during which its stream waits.
            ("graph_host_node", _) => Claim::given(Role::Wait, OF_A_DEVICE),
            ("mtia_ccp_events" | "mtia_runtime", _) if MTIA_WAITS.contains(&label.name()) => {
                Claim::given(Role::Wait, OF_A_DEVICE)
            }
            ("mtia_ccp_events", _) if label.name() == "dma_request" => {
                Claim::given(Role::Copy, OF_A_DEVICE)
            }
            // Early releases share this spelling with ONNX Runtime, whose kernels have only a stream.
            _ if label.category() == "Kernel" => {
                Claim::given(Role::Kernel, &["device", "correlation"])
            }
            ("kernel" | "mtia_ccp_events" | "hpu_op", _) => Claim::given(Role::Kernel, OF_A_DEVICE),
            ("memcpy" | "memset", _) | (_, Some("memcpy" | "memset")) => {
                Claim::given(Role::Copy, OF_A_DEVICE)
            }
            ("runtime", _) | (_, Some("runtime" | "driver")) => {
                Claim::given(Role::Call, &["correlation"])
            }
            (_, Some("user_annotation" | "profiler_range")) => Claim::of(Role::Annotation),
            (_, Some("sync" | "event")) => Claim::given(Role::Wait, OF_A_DEVICE),
            _ if is_ascend_wait(label.name()) => Claim::given(Role::Wait, &["Task Type"]),
            _ => None,
        }
    }

    fn track(&self, catalog: &Catalog, track: &KnownTrack) -> Option<TrackFacts> {
        let process = catalog.process_of(track);
        let thread = track.name().to_ascii_lowercase();
        let stream = digits_after(&thread, "stream ").filter(|_| thread.starts_with("stream"));
        let is_ascend = || catalog.has_process(|name| name == "Ascend Hardware");
        // The autograd profiler, before Kineto, gives each op's time on a device.
        if matches!(&track.ids.pid, Id::Text(pid) if &**pid == "CUDA functions") {
            return device_track(Some(Role::Range), Some(&track.ids.tid.to_string()), None);
        }
        match process.name() {
            "Ascend Hardware" => device_track(None, digits_after(&process.labels, " "), stream),
            "CANN" if is_ascend() => host_track(Some(Role::Call)),
            // These show the hardware's tasks again, by kind.
            "Overlap Analysis" | "HCCL" | "Communication" if is_ascend() => {
                device_track(Some(Role::Summary), None, None)
            }
            // A label is `GPU 0` or `XPU 0`. Python's threads are filed under the first device too.
            _ => {
                let (kind, device) = process.labels.split_once(' ')?;
                (kind != "CPU" && device.parse::<u32>().is_ok()).then_some(())?;
                device_track(None, Some(device), Some(stream?))
            }
        }
    }

    fn step(&self, label: &Label) -> Option<StepName> {
        let number = label.name().strip_prefix("ProfilerStep#")?.parse().ok()?;
        Some(StepName { family: PROFILER_STEP, number: Some(number) })
    }

    fn standing(&self, label: &Label) -> Standing {
        match label.category() {
            _ if label.name() == "record_param_comms" => Standing::Bookkeeping,
            "cpu_op" => Standing::Operator,
            "user_annotation" => Standing::Remark,
            _ => Standing::Plain,
        }
    }

    /// These are most of a trace.
    fn has_plain_arguments(&self, label: &Label) -> bool {
        label.category() == "python_function" || label.name().starts_with("aten::")
    }

    fn correlation_key(&self, role: Role) -> Option<&'static str> {
        (role == Role::Call || role.is_device_work()).then_some("correlation")
    }
}

/// Whether a kernel with these arguments is a node of a CUDA graph. Other kernels have zeros here.
pub(crate) fn is_in_a_graph(args: &[u8]) -> bool {
    static KEY_START: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"\"graph "));
    let mut has_an_id = false;
    if KEY_START.find(args).is_some() {
        members(args, |key, id| {
            has_an_id |= matches!(key, b"graph id" | b"graph node id") && id != b"0";
        });
    }
    has_an_id
}

fn is_ascend_wait(name: &str) -> bool {
    matches!(name, "EVENT_WAIT" | "NOTIFY_WAIT" | "Notify_Wait")
}
