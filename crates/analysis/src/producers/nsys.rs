//! Nsight Systems. Its reader gives CUDA's events PyTorch's categories; these are the others.

use super::{Claim, Producer};
use debugcaps_trace::model::{Label, Role};

pub(super) struct Nsys;

impl Producer for Nsys {
    fn claim(&self, label: &Label) -> Option<Claim> {
        matches!(label.category(), "cublas_api" | "cudnn_api" | "osrt_api").then_some(())?;
        Claim::of(Role::Call)
    }
}
