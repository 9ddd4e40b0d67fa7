//! PyTorch's profiler, Kineto. A vendor's device gets categories of the same form under its own
//! prefix, as in `musa_runtime` and `GCU_MEMCPY`. Huawei's has processes of its own instead.

use super::producer::{Claim, Producer, Step, device_row, digits_after, host_row, marked_step};
use crate::intake::catalog::{Catalog, Row};
use crate::json::member;
use debugcaps_trace::model::{Event, Id, Label, Role, TrackFacts};
use serde_json::Value;

const OF_A_DEVICE: &[&str] = &["stream", "device", "correlation"];

/// What CUPTI does for itself. Its other overheads, such as loading a module, are the program's.
const OVERHEADS: [&str; 4] =
    ["Buffer Flush", "Instrumentation", "Resource", "Activity Buffer Request"];

pub(super) struct PyTorch;

impl Producer for PyTorch {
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

    fn row(&self, catalog: &Catalog, row: &Row) -> Option<TrackFacts> {
        let (process, thread) = (catalog.process_of(row), row.name().to_ascii_lowercase());
        let stream = digits_after(&thread, "stream ").filter(|_| thread.starts_with("stream"));
        let is_ascend = || catalog.has_process(|name| name == "Ascend Hardware");
        // The autograd profiler, before Kineto, gives each op's time on a device.
        if matches!(&row.track.pid, Id::Text(pid) if &**pid == "CUDA functions") {
            return device_row(Some(Role::Range), Some(&row.track.tid.to_string()), None);
        }
        match process.name() {
            "Ascend Hardware" => device_row(None, digits_after(&process.labels, " "), stream),
            "CANN" if is_ascend() => host_row(Some(Role::Call)),
            // These show the hardware's tasks again, by kind.
            "Overlap Analysis" | "HCCL" | "Communication" if is_ascend() => {
                device_row(Some(Role::Summary), None, None)
            }
            // A label is `GPU 0` or `XPU 0`. Python's threads are filed under the first device too.
            _ => {
                let (kind, device) = process.labels.split_once(' ')?;
                (kind != "CPU" && device.parse::<u32>().is_ok()).then_some(())?;
                device_row(None, Some(device), Some(stream?))
            }
        }
    }

    fn step(&self, event: &Event, _: &Row) -> Option<Step> {
        match event.name().strip_prefix("ProfilerStep#") {
            Some(number) => number.parse().ok().map(Step::Is),
            // A number of its own would clash with that of a `ProfilerStep` around it.
            None if event.category() == "user_annotation" => {
                marked_step(event.name()).filter(|it| matches!(it, Step::IsNext))
            }
            None => None,
        }
    }

    fn correlation_key(&self, role: Role) -> Option<&'static str> {
        (role == Role::Call || role.is_device_work()).then_some("correlation")
    }

    /// As `nccl:all_reduce` does inside `record_param_comms`.
    fn remarks_on(&self, inner: &str, outer: &str) -> bool {
        inner == "user_annotation" && outer == "cpu_op"
    }

    fn counters(&self) -> &'static [&'static str] {
        &["( at 0x)[0-9a-fA-F]{6,}", r"(\.py[(:]|^ProfilerStep#|, seq = |, op_id = )[0-9]+"]
    }
}

/// Whether a kernel with these arguments is a node of a CUDA graph. Other kernels have zeros here.
pub(crate) fn is_in_a_graph(args: &[u8]) -> bool {
    let has = |key| member(args, key).is_some_and(|id| id != b"0");
    memchr::memmem::find(args, b"\"graph ").is_some() && (has("graph id") || has("graph node id"))
}

fn is_ascend_wait(name: &str) -> bool {
    matches!(name, "EVENT_WAIT" | "NOTIFY_WAIT" | "Notify_Wait")
}

/// Splits what `emit_nvtx` calls a range, as in `aten::mm, seq = 4, op_id = 9`, into the op's name
/// and its arguments.
pub(crate) fn split_nvtx_name(text: &str) -> (&str, Vec<(String, Value)>) {
    let keys = ["seq", "op_id", "stashed seq", "sizes", "input_op_ids"];
    let find = |key| Some((text.find(&format!(", {key} = "))?, key));
    let mut places: Vec<_> = keys.into_iter().filter_map(find).collect();
    places.sort_unstable();
    let ends = places.iter().skip(1).map(|(at, _)| *at).chain([text.len()]);
    let argument = |(&(at, key), end): (&(usize, &str), usize)| {
        let value = text.get(at + key.len() + 5..end).unwrap_or_default();
        (key.to_owned(), serde_json::from_str(value).unwrap_or_else(|_| value.into()))
    };
    let name = &text[..places.first().map_or(text.len(), |(at, _)| *at)];
    (name, places.iter().zip(ends).map(argument).collect())
}
