//! The one network that all of a program's layers belong to.

use debugcaps::gpu::{self, Layer, Network, Tensor};
use std::sync::LazyLock;

pub(crate) static NETWORK: LazyLock<Network> = LazyLock::new(|| Network::new("the candle model"));

#[inline]
pub(crate) fn is_on() -> bool {
    static HINTS: std::sync::Once = std::sync::Once::new();
    HINTS.call_once(gpu::init);
    gpu::SWITCHES.is_on()
}

/// Runs `report` in this thread's inference, or else in a new one. A layer keeps that open.
pub(crate) fn in_a_step<T>(report: impl FnOnce() -> T) -> T {
    if gpu::is_in_step() { report() } else { NETWORK.step().run(report) }
}

pub(crate) fn layer<const N: usize>(
    kind: &str,
    name: &str,
    inputs: [Tensor<'_>; N],
) -> Layer<'static> {
    in_a_step(|| gpu::layer(kind, name, inputs))
}
