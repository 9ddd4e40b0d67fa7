//! The observer of a build with `gpu-debug`.
//!
//! The types here are the gates: each holds nothing unless a switch is on. A `Model` lasts as long
//! as its network, an `Inference` reads the switches once, and a `Running` layer does the work.

mod blame;
mod dump;
mod filter;
mod formats;
mod inference;
mod layer;
mod log;
mod model;
mod names;
mod profile;
mod scan;
mod values;
mod vector;

pub(crate) use names::Graph;

use crate::{Switches, Tensor};
use inference::Inference;
use layer::Running;
use model::Model;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The category of every event.
const CATEGORY: &str = "debugcaps_gpu";

#[inline(always)]
pub(crate) fn bytes_of<T: bytemuck::NoUninit>(values: &[T]) -> &[u8] {
    bytemuck::cast_slice(values)
}

/// A poisoned lock is still usable: we must not pass on another thread's panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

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
            let iteration = model.next_iteration();
            model.switches.is_on().then(|| Inference::begin(model, iteration))
        }))
    }
}

pub(crate) struct Step(Option<Box<Inference>>);

impl Step {
    #[inline(always)]
    pub(crate) fn is_on(&self) -> bool {
        self.0.is_some()
    }

    #[inline(always)]
    pub(crate) fn reads_tensors(&self) -> bool {
        self.0.as_ref().is_some_and(|inference| inference.reads_tensors())
    }

    #[inline(always)]
    pub(crate) fn note_input(&self, name: &str, tensor: &Tensor<'_>) {
        if let Some(inference) = &self.0 {
            inference.note_input(name, tensor);
        }
    }

    #[inline(always)]
    pub(crate) fn layer<'t>(
        &self,
        kind: &str,
        name: &str,
        inputs: impl IntoIterator<Item = Tensor<'t>>,
    ) -> Layer<'_> {
        let begin = |inference| Running::begin(inference, 0, kind, name, &mut inputs.into_iter());
        Layer(self.0.as_deref().map(begin))
    }
}

pub(crate) struct Layer<'s>(Option<Running<'s>>);

impl Layer<'_> {
    #[inline(always)]
    pub(crate) fn layer<'t>(
        &self,
        kind: &str,
        name: &str,
        inputs: impl IntoIterator<Item = Tensor<'t>>,
    ) -> Layer<'_> {
        Layer(self.0.as_ref().map(|outer| {
            Running::begin(outer.inference, outer.depth + 1, kind, name, &mut inputs.into_iter())
        }))
    }

    #[inline(always)]
    pub(crate) fn set_kernel(&mut self, kernel: &str) {
        if let Some(running) = &mut self.0 {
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
        if let Some(running) = &self.0 {
            running.fail();
        }
    }
}
