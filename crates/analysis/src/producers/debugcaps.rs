//! Our own recorders and exports. They describe their rows themselves.

use super::producer::{Claim, Producer, Step, marked_step};
use crate::intake::catalog::Row;
use crate::json::integer;
use debugcaps_trace::model::{Event, Label, Role};

/// The category that an export gives to a slice whose times were lost.
pub(crate) const UNTIMED: &str = "debugcaps_untimed";

pub(super) struct Debugcaps;

impl Producer for Debugcaps {
    fn claim(&self, label: &Label) -> Option<Claim> {
        match label.category() {
            UNTIMED => Claim::of(Role::Untimed),
            "debugcaps_l0" | "debugcaps_opencl" | "debugcaps_cuda" | "debugcaps_wgpu" => {
                Claim::of(Role::Call)
            }
            "debugcaps_copy" => Claim::of(Role::Copy),
            "debugcaps_cubecl" if label.name() == "launch" => Claim::of(Role::Call),
            "debugcaps_gpu" => Claim::of(Role::Range),
            _ => None,
        }
    }

    fn step(&self, event: &Event, _: &Row) -> Option<Step> {
        if event.category() != "debugcaps_gpu" {
            return marked_step(event.name());
        }
        let iteration = integer(&event.args.json(), "iteration")?;
        Some(if event.name() == "inference" {
            Step::Is(iteration)
        } else {
            Step::Within(iteration)
        })
    }

    /// What programs number their own ranges by.
    fn counters(&self) -> &'static [&'static str] {
        &[r"(?i)((?:^|[^a-z])(?:step|iter|iteration|epoch|request|frame|token)[ _#:=-]*)[0-9]+$"]
    }

    fn loop_key(&self) -> Option<&'static str> {
        Some("network")
    }
}

/// The collector names its tracks as in `GPU 0 stream 7` and `pthread queue 2`.
pub(super) fn device_of_track(track: &str) -> &str {
    let split = track.rsplit_once(" stream ").or(track.rsplit_once(" queue "));
    let device = split.map_or(track, |(device, _)| device);
    device.strip_prefix("GPU ").unwrap_or(device)
}
