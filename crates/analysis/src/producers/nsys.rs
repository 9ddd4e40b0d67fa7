//! Nsight Systems. Its reader gives CUDA's events PyTorch's categories; these are the others.

use super::producer::{Claim, Producer, Step, marked_step};
use crate::intake::catalog::Row;
use debugcaps_trace::model::{Event, Label, Role};

pub(super) struct Nsys;

impl Producer for Nsys {
    fn claim(&self, label: &Label) -> Option<Claim> {
        match label.category() {
            "cublas_api" | "cudnn_api" | "osrt_api" => Claim::of(Role::Call),
            "nvtx" => Claim::of(Role::Range),
            _ => None,
        }
    }

    fn step(&self, event: &Event, _: &Row) -> Option<Step> {
        marked_step(event.name())
    }
}
