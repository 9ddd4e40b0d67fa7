//! `--check-values`: the `gpu` backend judges the ops that a bad value has come through.

use super::tensor::{Passed, slice};
use crate::text::{Foreign, Narrow};
use debugcaps::Value;
use debugcaps::backend::{self, Site};
use debugcaps::gpu::blame::{Blame, Call, Seen, Source};
use debugcaps_trace::schema::{category, event};

/// A process is taken to have one model.
const NETWORK: u64 = 1;

#[derive(Default)]
struct Trail {
    blame: Blame,
    ops: u64,
}

#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_begin_blame() -> Box<Trail> {
    Box::default()
}

/// `label` names the op with its module and line.
///
/// # Safety
///
/// `inputs` and `outputs` must point to that many tensors.
#[unsafe(no_mangle)]
unsafe extern "C" fn debugcaps_python_blame_op(
    trail: &mut Trail,
    op: Narrow,
    label: Narrow,
    inputs: *const Passed,
    input_count: usize,
    outputs: *const Passed,
    output_count: usize,
) {
    let scanned = |tensors: &[Passed]| -> Vec<Seen> {
        tensors.iter().map(|tensor| Seen::of(&tensor.view())).collect()
    };
    // SAFETY: the caller promises it.
    let inputs = scanned(unsafe { slice(inputs, input_count) });
    // SAFETY: the same.
    let outputs = scanned(unsafe { slice(outputs, output_count) });
    let call = Call {
        id: label.name().into(),
        kind: op.name().into(),
        name: label.name().into(),
        number: 1,
        order: trail.ops,
        depth: 0,
    };
    trail.ops += 1;
    trail.blame.judge(&call, inputs, &outputs, None);
}

/// Announces the op that is to blame, and returns false if the value is only a mask.
#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_end_blame(mut trail: Box<Trail>, step: u64) -> bool {
    trail.blame.conclude();
    let Some(source) = trail.blame.convicted.first() else { return false };
    source.mark(NETWORK, step);
    backend::say(announcement(source, step));
    true
}

/// The totals of this process so far.
#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_values_checked(tensors: u64, steps: u64, outcome: Narrow) {
    static CHECKED: Site =
        Site::new(category::TORCH, event::VALUES_CHECKED, &["tensors", "steps", "outcome"]);
    let outcome = outcome.name();
    let values = [Value::Unsigned(tensors), Value::Unsigned(steps), Value::Text(&outcome)];
    backend::mark(&CHECKED, None, &values);
}

fn announcement(source: &Source, step: u64) -> String {
    let what = if source.summary.nan.count > 0 { "NaN" } else { "infinity" };
    let inputs: String = source.input_lines().map(|line| format!("\n  {line}")).collect();
    format!(
        "step {step}: {} {} the first {what}\n  output: {}; the first is at {}{inputs}",
        backend::printable(&source.call.id),
        source.verdict(),
        source.output.describe(),
        source.first_index(),
    )
}
