//! One layer, from its inputs to its outputs.

use super::common::lock;
use super::current::{Entered, Scope};
use super::inference::{Inference, State};
use super::inspection::{Inspection, Notes};
use super::values;
use crate::blame::{BadInput, Call};
use crate::tensor::Tensor;
use debugcaps_core::backend::schema::category::GPU as CATEGORY;
use debugcaps_core::backend::{self, Site};
use debugcaps_core::{Range, ToValue, Value};
use std::sync::Arc;
use std::time::Instant;

type Tensors<'a, 't> = &'a mut dyn Iterator<Item = Tensor<'t>>;

/// A running layer is given the last three as notes.
const KEYS: &[&str] =
    &["type", "network", "iteration", "call", "inputs", "outputs", "dumps", "bad_values"];
static LAYER: Site = Site::new(CATEGORY, "layer", KEYS.split_at(5).0);
static PAST_LAYER: Site = Site::new(CATEGORY, "layer", KEYS);

pub(super) struct Running {
    slice: Range,
    /// With the layer's start. Absent if there is only the slice to record, which allocates nothing.
    inspection: Option<Box<(Inspection, Instant)>>,
    /// Present if it has made itself current.
    pub(super) entered: Option<Entered>,
    /// What the layers inside this one are begun in. It comes last, as it may end the inference.
    pub(super) inside: Scope,
}

impl Running {
    pub(super) fn begin(scope: &Scope, kind: &str, name: &str, inputs: Tensors<'_, '_>) -> Self {
        let inference = &*scope.inference;
        if inference.reads_tensors() || inference.profiles {
            return Self::inspect(scope.clone(), kind, name, &inputs.collect::<Vec<_>>());
        }
        let mut state = lock(&inference.state);
        count(&mut state, scope.depth, kind, name);
        let scratch = &mut state.scratch;
        let (id, number) = scratch.namer.next(kind, name);
        let slice = open_slice(inference, id, kind, number, &mut scratch.shapes, inputs);
        drop(state);
        Self {
            slice,
            inspection: None,
            entered: None,
            inside: Scope { depth: scope.depth + 1, ..scope.clone() },
        }
    }

    #[inline(never)]
    fn inspect(scope: Scope, kind: &str, name: &str, inputs: &[Tensor<'_>]) -> Self {
        let inspection = Inspection::begin(&scope, next_call(&scope, kind, name), inputs);
        let (Call { id, number, .. }, shapes) = (&inspection.call, &mut String::new());
        let Scope { inference, depth, bad_input } = scope;
        let bad_input = bad_input.or_else(|| BadInput::among(id, &inspection.inputs).map(Arc::new));
        Self {
            slice: open_slice(&inference, id, kind, *number, shapes, &mut inputs.iter().copied()),
            inspection: Some(Box::new((inspection, Instant::now()))),
            entered: None,
            inside: Scope { inference, depth: depth + 1, bad_input },
        }
    }

    pub(super) fn set_kernel(&mut self, kernel: &str) {
        self.slice.record("kernel", kernel);
        if let Some(inspection) = &mut self.inspection {
            inspection.0.kernel = Some(kernel.to_owned());
        }
    }

    pub(super) fn finish(mut self, outputs: Tensors<'_, '_>) {
        let Some((inspection, start)) = self.inspection.take().map(|boxed| *boxed) else {
            return self.record_outputs(outputs);
        };
        let (inference, time) = (&*self.inside.inference, start.elapsed());
        let outputs: Vec<_> = outputs.collect();
        self.record_outputs(&mut outputs.iter().copied());
        let Notes { dumps, bad_values } = inspection.finish(inference, &outputs, Some(time));
        for (key, text) in [("dumps", dumps.as_deref()), ("bad_values", bad_values)] {
            if let Some(text) = text {
                self.slice.record(key, text);
            }
        }
        inference.announce_bad_values();
    }

    #[cold]
    pub(super) fn fail(self) {
        self.slice.record("failed", true);
        lock(&self.inside.inference.state).has_failed = true;
    }

    fn record_outputs(&self, outputs: Tensors<'_, '_>) {
        if self.slice.is_on() {
            let shapes = &mut lock(&self.inside.inference.state).scratch.shapes;
            self.slice.record("outputs", values::describe(shapes, outputs));
        }
    }
}

pub(super) fn report_past(
    scope: &Scope,
    kind: &str,
    name: &str,
    [inputs, outputs]: [&[Tensor<'_>]; 2],
    ran: Option<(&str, std::ops::Range<Instant>)>,
) {
    let (inference, call) = (&*scope.inference, next_call(scope, kind, name));
    let (id, number) = (call.id.clone(), call.number);
    let time = ran.as_ref().map(|(_, when)| when.end.saturating_duration_since(when.start));
    let notes = Inspection::begin(scope, call, inputs).finish(inference, outputs, time);
    if let Some((track, when)) = ran.filter(|_| inference.marks) {
        let [inputs, outputs] = [inputs, outputs]
            .map(|side| values::describe(&mut String::new(), &mut side.iter().copied()).to_owned());
        let last = [outputs.to_value(), notes.dumps.to_value(), notes.bad_values.to_value()];
        let values = [&first_values(inference, kind, number, &inputs)[..], &last].concat();
        backend::device_range(&PAST_LAYER, Some(&id), &values).finish(track, when);
    }
    inference.announce_bad_values();
}

/// Returns the layer's place in its inference.
#[inline(always)]
fn count(state: &mut State, depth: usize, kind: &str, name: &str) -> u64 {
    if let Some((_, list)) = &mut state.list {
        list.layer_at(depth, kind, name);
    }
    state.layers_begun += 1;
    state.layers_begun - 1
}

fn next_call(Scope { inference, depth, .. }: &Scope, kind: &str, name: &str) -> Call {
    let mut state = lock(&inference.state);
    let order = count(&mut state, *depth, kind, name);
    let (id, number) = state.scratch.namer.next(kind, name);
    Call { id: id.into(), kind: kind.into(), name: name.into(), number, order, depth: *depth }
}

#[inline(always)]
fn open_slice(
    inference: &Inference,
    id: &str,
    kind: &str,
    call: u64,
    shapes: &mut String,
    inputs: Tensors<'_, '_>,
) -> Range {
    if !inference.marks {
        return Range::default();
    }
    let values = first_values(inference, kind, call, values::describe(shapes, inputs));
    backend::range(&LAYER, Some(id), &values)
}

#[inline(always)]
fn first_values<'a>(
    inference: &Inference,
    kind: &'a str,
    call: u64,
    inputs: &'a str,
) -> [Value<'a>; 5] {
    [
        Value::Text(kind),
        Value::Unsigned(inference.model.number),
        Value::Unsigned(inference.iteration),
        if call > 1 { Value::Unsigned(call) } else { Value::Absent },
        Value::Text(inputs),
    ]
}
