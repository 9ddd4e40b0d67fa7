//! ONNX Runtime's profiler. It files the kernels of all streams under the pid and tid -1, and
//! records no launches. Early PyTorch has the same category.

use super::producer::{Claim, Producer};
use crate::conventions::steps::StepName;
use debugcaps_trace::model::{Label, Role};

pub(super) struct OnnxRuntime;

impl Producer for OnnxRuntime {
    fn name(&self) -> &'static str {
        "onnxruntime"
    }

    fn claim(&self, label: &Label) -> Option<Claim> {
        let role = if label.name().starts_with("Memcpy") { Role::Copy } else { Role::Kernel };
        match label.category() {
            "Kernel" => Some(Claim { role, evidence: &["stream"], shares_a_track: true }),
            "Session" => Claim::of(Role::Range),
            _ => None,
        }
    }

    fn step(&self, label: &Label) -> Option<StepName> {
        let is_run = label.category() == "Session" && label.name() == "model_run";
        is_run.then_some(StepName { family: "model_run", number: None })
    }

    fn op_keys(&self) -> &'static [&'static str] {
        &["op_name"]
    }
}
