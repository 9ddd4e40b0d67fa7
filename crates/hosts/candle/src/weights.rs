//! Loading a model, during which its weights and its spans go by in order.

use crate::log_fallback;
use crate::spans::Spans;
use crate::view::View;
use candle_core::{DType, Device, Result, Shape, Tensor};
use candle_nn::var_builder::SimpleBackend;
use candle_nn::{Init, VarBuilder};
use debugcaps::gpu::{self, Network, Step};
use std::sync::{Arc, Weak};

/// Runs `build`, which makes a model from `weights`.
///
/// The `tracing` spans that candle-transformers makes in it become layers that are named
/// for their weights. They still reach the program's own subscriber. Each weight is checked and dumped
/// as the layer `weight:<name>`.
pub fn load<'a, T>(weights: VarBuilder<'a>, build: impl FnOnce(VarBuilder<'a>) -> T) -> T {
    gpu::init();
    if !cfg!(feature = "gpu-debug") {
        return build(weights);
    }
    let step =
        gpu::SWITCHES.reads_tensors().then(|| Network::new("the candle model's weights").step());
    let (step, spans) = (step.map(Arc::new), Arc::new(Spans::new()));
    let watched = Watched {
        weights: weights.root(),
        spans: Arc::clone(&spans),
        step: step.as_ref().map(Arc::downgrade).unwrap_or_default(),
    };
    let watched =
        VarBuilder::from_backend(Box::new(watched), weights.dtype(), weights.device().clone());
    let prefix = weights.prefix();
    let build = || build(if prefix.is_empty() { watched } else { watched.set_prefix(prefix) });
    if log_fallback::allows_a_subscriber() { spans.gather(build) } else { build() }
}

struct Watched<'a> {
    weights: VarBuilder<'a>,
    spans: Arc<Spans>,
    /// It ends with the loading, though the model may keep its builder.
    step: Weak<Step>,
}

impl Watched<'_> {
    fn note(&self, name: &str, weight: &Tensor) {
        self.spans.weight_was_read(name, weight.rank());
        if let Some(step) = self.step.upgrade() {
            step.past_layer("Weight", name, &[], &[View(weight).tensor()], None);
        }
    }
}

impl SimpleBackend for Watched<'_> {
    fn get(
        &self,
        shape: Shape,
        name: &str,
        init: Init,
        dtype: DType,
        device: &Device,
    ) -> Result<Tensor> {
        let weights = self.weights.clone().set_device(device.clone());
        weights.get_with_hints_dtype(shape, name, init, dtype).inspect(|it| self.note(name, it))
    }

    fn get_unchecked(&self, name: &str, dtype: DType, device: &Device) -> Result<Tensor> {
        let weights = self.weights.clone().set_device(device.clone());
        weights.get_unchecked_dtype(name, dtype).inspect(|it| self.note(name, it))
    }

    fn contains_tensor(&self, name: &str) -> bool {
        self.weights.contains_tensor(name)
    }
}
