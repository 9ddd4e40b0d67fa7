//! Keeps the program's logs.
//!
//! With its feature `log`, `tracing` sends events to the `log` crate until a subscriber is first set,
//! on any thread and however briefly. Nothing can undo that, and spans can be taken in no other way.

use debugcaps::backend::warn;
use debugcaps::gpu;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static HAS_LEFT_SPANS: AtomicBool = AtomicBool::new(false);

/// Whether a subscriber may be set for a model that is loaded now.
pub(crate) fn allows_a_subscriber() -> bool {
    // These two are hidden, but nothing else tells. With `log-always`, a subscriber ends nothing.
    let writes_to_log = tracing::if_log_enabled!(tracing::Level::ERROR, { true } else { false });
    let is_falling_back = writes_to_log && !tracing::dispatcher::has_been_set();
    let has_a_logger = log::max_level() != log::LevelFilter::Off;
    // With no switch on, nothing may be lost even to a logger that is yet to be set.
    let is_allowed = !is_falling_back || !has_a_logger && gpu::SWITCHES.is_on();
    HAS_LEFT_SPANS.fetch_or(!is_allowed, Relaxed);
    is_allowed
}

/// For when a switch is on.
pub(crate) fn explain_missing_layers() {
    if HAS_LEFT_SPANS.load(Relaxed) {
        warn(
            "the layers of candle-transformers are left out, since taking them would stop `tracing` \
             from writing to `log`. To have both, set a `tracing` subscriber before `load`",
        );
    }
}
