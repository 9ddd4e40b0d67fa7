//! The observer of a build with `gpu-debug`.
//!
//! The types here are the gates: each holds nothing unless a switch is on. A `Model` lasts as long
//! as its network, an `Inference` reads the switches once, and a `Running` layer does the work.

mod checks;
mod common;
mod current;
mod dump;
mod filter;
mod formats;
mod inference;
mod inspection;
mod layer;
mod log;
mod model;
mod names;
mod profile;
mod scan;
mod slices;
mod unscanned;
mod values;
mod vector;

pub(crate) use checks::check;
pub(crate) use names::Graph;

use crate::switches::{SWITCHES, Switches};
use crate::tensor::Tensor;
use checks::Checks;
use common::lock;
use current::{Entered, Scope};
use debugcaps_core::backend;
use inference::Inference;
use layer::Running;
use model::Model;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Once};
use std::time::Instant;

/// Empty if the feature of the library that declared the switches is off.
pub(crate) struct Network(Option<Arc<Model>>);

impl Network {
    #[inline(always)]
    pub(crate) fn new<const COMPILED_IN: bool>(
        switches: &'static Switches<COMPILED_IN>,
        name: &dyn std::fmt::Display,
    ) -> Self {
        let compiled_in = (switches as &dyn std::any::Any).downcast_ref::<Switches<true>>();
        Self(compiled_in.filter(|_| COMPILED_IN).map(|switches| Model::new(switches, name)))
    }

    #[inline(always)]
    pub(crate) fn is_compiled_in(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn declare(&self, graph: Graph) {
        if let Some(model) = &self.0 {
            *lock(&model.graph) = Some(graph);
        }
    }

    #[inline(always)]
    pub(crate) fn step(&self) -> Step {
        Step(self.0.as_ref().and_then(|model| {
            let (iteration, checks) = (model.next_iteration(), Checks::of_a_new_inference());
            let inference =
                model.switches.is_on().then(|| Inference::begin(model, iteration, checks))?;
            Some(Scope { inference, depth: 0, bad_input: None })
        }))
    }
}

pub(crate) struct Step(Option<Scope>);

impl Step {
    #[inline(always)]
    pub(crate) fn is_on(&self) -> bool {
        self.0.is_some()
    }

    #[inline(always)]
    pub(crate) fn reads_tensors(&self) -> bool {
        self.0.as_ref().is_some_and(|scope| scope.inference.reads_tensors())
    }

    pub(crate) fn missed_tensors(&self) {
        if let Some(scope) = &self.0 {
            scope.inference.has_missed.store(true, Relaxed);
        }
    }

    #[inline(always)]
    pub(crate) fn times_layers(&self) -> bool {
        self.0.as_ref().is_some_and(|scope| scope.inference.marks || scope.inference.profiles)
    }

    #[inline(always)]
    pub(crate) fn past_layer(
        &self,
        kind: &str,
        name: &str,
        tensors: [&[Tensor<'_>]; 2],
        ran: Option<(&str, Range<Instant>)>,
    ) {
        if let Some(scope) = &self.0 {
            layer::report_past(scope, kind, name, tensors, ran);
        }
    }

    #[inline(always)]
    pub(crate) fn note_input(&self, name: &str, tensor: &Tensor<'_>) {
        if let Some(scope) = &self.0 {
            scope.inference.note_input(name, tensor);
        }
    }

    #[inline(always)]
    pub(crate) fn enter(&self) -> Entered {
        Entered::new(self.0.clone())
    }

    #[inline(always)]
    pub(crate) fn layer<'t>(
        &self,
        kind: &str,
        name: &str,
        inputs: impl IntoIterator<Item = Tensor<'t>>,
    ) -> Layer<'_> {
        Layer::within(self.0.as_ref(), kind, name, inputs)
    }
}

/// `finish` or `drop` takes its content, so one that is off needs no call to be dropped.
pub(crate) struct Layer<'s>(ManuallyDrop<Option<Running>>, PhantomData<&'s Step>);

impl Layer<'_> {
    #[inline(always)]
    fn within<'t>(
        scope: Option<&Scope>,
        kind: &str,
        name: &str,
        inputs: impl IntoIterator<Item = Tensor<'t>>,
    ) -> Self {
        let running = scope.map(|it| Running::begin(it, kind, name, &mut inputs.into_iter()));
        Self(ManuallyDrop::new(running), PhantomData)
    }

    #[inline(always)]
    pub(crate) fn in_current<'t>(
        kind: &str,
        name: &str,
        inputs: impl IntoIterator<Item = Tensor<'t>>,
    ) -> Self {
        let scope = current::scope().unwrap_or_else(|| {
            warn_of_no_inference(name);
            None
        });
        let mut layer = Self::within(scope.as_ref(), kind, name, inputs);
        if let Some(running) = &mut *layer.0 {
            running.entered = Some(Entered::new(Some(running.inside.clone())));
        }
        layer
    }

    #[inline(always)]
    fn inside(&self) -> Option<&Scope> {
        self.0.as_ref().map(|running| &running.inside)
    }

    #[inline(always)]
    pub(crate) fn layer<'t>(
        &self,
        kind: &str,
        name: &str,
        inputs: impl IntoIterator<Item = Tensor<'t>>,
    ) -> Layer<'_> {
        Layer::within(self.inside(), kind, name, inputs)
    }

    #[inline(always)]
    pub(crate) fn set_kernel(&mut self, kernel: &str) {
        if let Some(running) = &mut *self.0 {
            running.set_kernel(kernel);
        }
    }

    #[inline(always)]
    pub(crate) fn finish<'t>(&mut self, outputs: impl IntoIterator<Item = Tensor<'t>>) {
        if let Some(running) = self.0.take() {
            running.finish(&mut outputs.into_iter());
        }
    }
}

impl Drop for Layer<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(running) = self.0.take() {
            running.fail();
        }
    }
}

#[inline]
pub(crate) fn is_in_step() -> bool {
    current::scope().is_some()
}

fn warn_of_no_inference(name: &str) {
    static WARNED: Once = Once::new();
    if SWITCHES.is_on() {
        WARNED.call_once(|| {
            backend::warn(format_args!(
                "the layer {} ran outside any inference, and is not reported. On each thread, \
                 run the model inside `step.run(|| …)`",
                backend::printable(name)
            ));
        });
    }
}
