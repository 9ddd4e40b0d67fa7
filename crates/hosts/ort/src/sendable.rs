//! Keeps our session as free to move between threads as `ort`'s.
#![allow(unsafe_code)]

use ort::session::RunOptions;
use ort::session::builder::SessionBuilder;

/// What `ort` does not mark as fit for other threads.
pub(crate) struct Sendable {
    /// Taken to make the twin.
    pub(crate) builder: Option<SessionBuilder>,
    /// A run's outputs borrow its options.
    pub(crate) options: Option<RunOptions>,
}

// SAFETY: ONNX Runtime ties no options to a thread. The builder's other parts are counted references
// to what the session beside it holds too, and `ort` makes that `Send`.
unsafe impl Send for Sendable {}
// SAFETY: it is used only through `&mut`.
unsafe impl Sync for Sendable {}
