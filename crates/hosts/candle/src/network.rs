//! The one network that all of a program's layers belong to.

use debugcaps::gpu::{self, Network};
use std::sync::LazyLock;

pub(crate) static NETWORK: LazyLock<Network> = LazyLock::new(|| Network::new("the candle model"));

#[inline]
pub(crate) fn is_on() -> bool {
    static HINTS: std::sync::Once = std::sync::Once::new();
    HINTS.call_once(gpu::init);
    gpu::SWITCHES.is_on()
}
