//! The observer of a build without `gpu-debug`: no data and no code.

use crate::switches::Switches;
use crate::tensor::Tensor;
use crate::verdict::Verdict;
use std::marker::PhantomData;

#[inline(always)]
pub(crate) fn check<T>(work: impl FnOnce() -> T) -> (T, Verdict) {
    (work(), Verdict::NotChecked)
}

#[inline(always)]
pub(crate) fn is_in_step() -> bool {
    false
}

pub(crate) struct Entered;

pub(crate) struct Network;

impl Network {
    #[inline(always)]
    pub(crate) fn new<const COMPILED_IN: bool>(
        _: &'static Switches<COMPILED_IN>,
        _: &dyn std::fmt::Display,
    ) -> Self {
        Self
    }

    #[inline(always)]
    pub(crate) fn is_compiled_in(&self) -> bool {
        false
    }

    #[inline(always)]
    pub(crate) fn declare(&self, _: Graph) {}

    #[inline(always)]
    pub(crate) fn step(&self) -> Step {
        Step
    }
}

#[derive(Default)]
pub(crate) struct Graph(());

impl Graph {
    #[inline(always)]
    pub(crate) fn layer(&mut self, _: &str, _: &str) {}

    #[inline(always)]
    pub(crate) fn heading(&mut self, _: &str) {}

    #[inline(always)]
    pub(crate) fn enter(&mut self) {}

    #[inline(always)]
    pub(crate) fn leave(&mut self) {}
}

pub(crate) struct Step;

impl Step {
    #[inline(always)]
    pub(crate) fn is_on(&self) -> bool {
        false
    }

    #[inline(always)]
    pub(crate) fn reads_tensors(&self) -> bool {
        false
    }

    #[inline(always)]
    pub(crate) fn missed_tensors(&self) {}

    #[inline(always)]
    pub(crate) fn times_layers(&self) -> bool {
        false
    }

    #[inline(always)]
    pub(crate) fn past_layer<T>(&self, _: &str, _: &str, _: [&[Tensor<'_>]; 2], _: T) {}

    #[inline(always)]
    pub(crate) fn note_input(&self, _: &str, _: &Tensor<'_>) {}

    #[inline(always)]
    pub(crate) fn enter(&self) -> Entered {
        Entered
    }

    #[inline(always)]
    pub(crate) fn layer<I>(&self, _: &str, _: &str, _: I) -> Layer<'_> {
        Layer(PhantomData)
    }
}

pub(crate) struct Layer<'s>(PhantomData<(&'s Step, debugcaps_core::Range)>);

impl Layer<'_> {
    #[inline(always)]
    pub(crate) fn layer<I>(&self, _: &str, _: &str, _: I) -> Layer<'_> {
        Layer(PhantomData)
    }

    #[inline(always)]
    pub(crate) fn in_current<I>(_: &str, _: &str, _: I) -> Self {
        Self(PhantomData)
    }

    #[inline(always)]
    pub(crate) fn set_kernel(&mut self, _: &str) {}

    #[inline(always)]
    pub(crate) fn finish<I>(&mut self, _: I) {}
}

/// So that a layer borrows its step for as long as the real one does.
impl Drop for Layer<'_> {
    #[inline(always)]
    fn drop(&mut self) {}
}
