//! One layer, from its inputs to its outputs.

use super::common::lock;
use super::current::{Entered, Scope};
use super::inference::{Inference, State};
use super::inspection::{Inspection, Notes};
use super::model::Scratch;
use super::names::Named;
use super::slices::{self, Heading, PAST_LAYER, Tensors};
use super::values;
use crate::blame::{BadInput, Call};
use crate::tensor::Tensor;
use debugcaps_core::backend;
use debugcaps_core::{Range, ToValue};
use std::sync::Arc;
use std::time::Instant;

pub(super) struct Running {
    slice: Range,
    /// Its place in its inference.
    order: u64,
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
            return Self::inspect(scope, kind, name, inputs);
        }
        let mut state = lock(&inference.state);
        let order = count(&mut state, scope.depth, kind, name);
        let Scratch { namer, slices } = &mut state.scratch;
        let Named { id, identity } = namer.next(kind, name);
        let slice = match inference.marks {
            true => {
                slices.begin(order, identity, &heading(inference, id, kind, identity.call), inputs)
            }
            false => Range::default(),
        };
        drop(state);
        Self {
            slice,
            order,
            inspection: None,
            entered: None,
            inside: Scope { depth: scope.depth + 1, ..scope.clone() },
        }
    }

    #[inline(never)]
    fn inspect(scope: &Scope, kind: &str, name: &str, inputs: Tensors<'_, '_>) -> Self {
        let inputs: Vec<_> = inputs.collect();
        let inspection = Inspection::begin(scope, next_call(scope, kind, name), &inputs);
        let Call { id, number, order, .. } = &inspection.call;
        let Scope { inference, depth, bad_input } = scope.clone();
        let bad_input = bad_input.or_else(|| BadInput::among(id, &inspection.inputs).map(Arc::new));
        let slice = match inference.marks {
            true => slices::begin_in_full(
                &heading(&inference, id, kind, *number),
                &values::describe(&inputs),
            ),
            false => Range::default(),
        };
        Self {
            slice,
            order: *order,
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
        if let Some(inspection) = self.inspection.take() {
            self.finish_inspection(inspection, outputs);
        } else if self.slice.is_on() {
            let slices = &mut lock(&self.inside.inference.state).scratch.slices;
            slices.end(self.order, self.slice, outputs);
        }
    }

    #[inline(never)]
    fn finish_inspection(&self, begun: Box<(Inspection, Instant)>, outputs: Tensors<'_, '_>) {
        let (inspection, start) = *begun;
        let (inference, time) = (&*self.inside.inference, start.elapsed());
        let outputs: Vec<_> = outputs.collect();
        if self.slice.is_on() {
            self.slice.record("outputs", values::describe(&outputs));
        }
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
        let [inputs, outputs] = [inputs, outputs].map(values::describe);
        let last = [outputs.to_value(), notes.dumps.to_value(), notes.bad_values.to_value()];
        let values = [&heading(inference, &id, kind, number).values(&inputs)[..], &last].concat();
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
    let Named { id, identity } = state.scratch.namer.next(kind, name);
    let number = identity.call;
    Call { id: id.into(), kind: kind.into(), name: name.into(), number, order, depth: *depth }
}

#[inline(always)]
fn heading<'a>(inference: &Inference, id: &'a str, kind: &'a str, call: u64) -> Heading<'a> {
    Heading { id, kind, network: inference.network, call, iteration: inference.iteration }
}
