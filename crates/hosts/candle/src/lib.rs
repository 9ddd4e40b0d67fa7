//! Debug capabilities for models that run on [candle](https://github.com/huggingface/candle).
//!
//! With the feature `gpu-debug`, these make a program answer `OV_GPU_ENABLE_MARKER`,
//! `OV_GPU_VALIDATE_OUTPUT_BUFFER` and the other variables of [`debugcaps::gpu`]. Without it, each
//! only passes its argument on.
//!
//! | Call | Reports |
//! |---|---|
//! | [`load`] | A model's weights, and the layers of candle-transformers under their weights' names |
//! | [`infer`] | One inference |
//! | [`Observe::observe`] | One tensor |
//! | [`output`] | A result of the model |
//! | [`Observed`] | The input and the output of a module |
//!
//! ```
//! use candle_core::{DType, Device, Module, Tensor};
//! use debugcaps_candle::{Observe, Observed};
//!
//! let weights = candle_nn::VarBuilder::zeros(DType::F32, &Device::Cpu);
//! let head = debugcaps_candle::load(weights, |weights| candle_nn::linear(4, 2, weights.pp("head")))?;
//! let head = Observed::new("head", head);
//!
//! let x = Tensor::ones((1, 4), DType::F32, &Device::Cpu)?;
//! let y = debugcaps_candle::infer(|| head.forward(&x.relu()?.observe("relu")))?;
//! # candle_core::Result::Ok(())
//! ```

mod log_fallback;
mod naming;
mod network;
mod spans;
mod view;
mod weights;

pub use weights::load;

use candle_core::{Module, Result, Tensor};
use network::{NETWORK, is_on};
use std::ops::{Deref, DerefMut};
use view::View;

debugcaps::forward_features!("gpu-debug");

/// Runs `forward` as one inference. A layer that runs outside any is an inference by itself.
#[inline]
pub fn infer<T>(forward: impl FnOnce() -> T) -> T {
    if !is_on() {
        return forward();
    }
    log_fallback::explain_missing_layers();
    NETWORK.step().run(forward)
}

/// Reports `tensor` as the model's result `result:<name>`, and gives it back. `debugcaps diff` pairs
/// it by that name.
#[inline]
pub fn output(name: &str, tensor: Tensor) -> Tensor {
    if is_on() {
        network::in_a_step(|| debugcaps::gpu::output(name, View(&tensor).tensor()));
    }
    tensor
}

/// Lets a tensor be checked and dumped.
pub trait Observe: Sized {
    /// Reports the tensor as the output of the layer `tensor:<name>`, and gives it back.
    fn observe(self, name: &str) -> Self;
}

impl Observe for &Tensor {
    #[inline]
    fn observe(self, name: &str) -> Self {
        if is_on() {
            network::layer("Tensor", name, []).finish([View(self).tensor()]);
        }
        self
    }
}

impl Observe for Tensor {
    #[inline]
    fn observe(self, name: &str) -> Self {
        (&self).observe(name);
        self
    }
}

/// A module that reports each `forward` as the layer `<its type>:<name>`. It dereferences to that module.
#[derive(Clone, Debug)]
pub struct Observed<M> {
    name: String,
    module: M,
}

impl<M> Observed<M> {
    /// `name` is usually the `prefix()` of the module's `VarBuilder`.
    pub fn new(name: impl Into<String>, module: M) -> Self {
        Self { name: name.into(), module }
    }
}

impl<M: Module> Module for Observed<M> {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        if !is_on() {
            return self.module.forward(input);
        }
        let path = std::any::type_name::<M>().split('<').next().unwrap_or_default();
        let kind = path.rsplit("::").next().filter(|it| !it.starts_with('{')).unwrap_or("Module");
        let layer = network::layer(kind, &self.name, [View(input).tensor()]);
        let output = self.module.forward(input)?;
        layer.finish([View(&output).tensor()]);
        Ok(output)
    }
}

impl<M> Deref for Observed<M> {
    type Target = M;

    fn deref(&self) -> &M {
        &self.module
    }
}

impl<M> DerefMut for Observed<M> {
    fn deref_mut(&mut self) -> &mut M {
        &mut self.module
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/reference/candle.md")]
mod manual {}
