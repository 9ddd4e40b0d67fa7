//! ONNX Runtime's profiler. It files the kernels of all streams under the pid and tid -1, and
//! records no launches. Early PyTorch has the same category.

use super::producer::{Claim, Producer, Step};
use crate::intake::catalog::Row;
use debugcaps_trace::model::{Event, Label, Role};

pub(super) struct OnnxRuntime;

impl Producer for OnnxRuntime {
    fn claim(&self, label: &Label) -> Option<Claim> {
        let role = if label.name().starts_with("Memcpy") { Role::Copy } else { Role::Kernel };
        match label.category() {
            "Kernel" => Some(Claim { role, evidence: &["stream"], shares_a_row: true }),
            "Session" => Claim::of(Role::Range),
            _ => None,
        }
    }

    fn step(&self, event: &Event, _: &Row) -> Option<Step> {
        (event.category() == "Session" && event.name() == "model_run").then_some(Step::IsNext)
    }

    fn op_keys(&self) -> &'static [&'static str] {
        &["op_name"]
    }
}
