//! Debug capabilities for GPU, ML and compiler libraries: compiled in by a Cargo feature, switched
//! on by an environment variable, seen in one Chrome trace.
//!
//! ```toml
//! [dependencies]
//! debugcaps = "0.1"
//! [features]
//! marker = ["debugcaps/record"]
//! ```
//! ```
//! debugcaps::switch! {
//!     /// Mark every public call.
//!     pub static MARKERS: bool = env("MYLIB_ENABLE_MARKER"), feature("marker");
//! }
//!
//! #[debugcaps::marker(MARKERS, fields(m, n))]
//! pub fn matmul(m: usize, n: usize, kernel: &str) {
//!     let _launch = debugcaps::range!(MARKERS, "launch", tile = 64, kernel = kernel);
//!     debugcaps::mark!(MARKERS, "cache miss", bytes = m * n);
//!     debugcaps::counter!(MARKERS, "workspace", m * n);
//! }
//! # matmul(2, 2, "gemm");
//! ```
//!
//! `MYLIB_ENABLE_MARKER=1 cargo run --features marker` then leaves a trace for
//! <https://ui.perfetto.dev>. No guard or set-up call is needed.
//!
//! | Built with the feature | Variable | Result |
//! |---|---|---|
//! | no | unset | No code and no strings. Arguments are type-checked, and never evaluated. |
//! | no | set | [`init`] or [`Switch::get`] says once how to rebuild. |
//! | yes | unset | One load and one branch. Arguments are not evaluated. |
//! | yes | set | Recorded, in a journal that outlives a crash. |

#[cfg(feature = "layer")]
pub use debugcaps_core::layer;
pub use debugcaps_core::{
    AsyncRange, ByteSize, Capture, CaptureBuilder, CaptureError, Channel, DeviceClock, DeviceRange,
    Link, ParseError, Range, Switch, SwitchValue, ToValue, Value, async_range, backend, capture,
    channel, counter, debug, device_range, init, mark, metadata, range, record_panics, switch,
};
pub use debugcaps_derive::Options;
pub use debugcaps_macros::marker;

#[doc(inline)]
pub use debugcaps_gpu as gpu;
#[doc(inline)]
pub use debugcaps_l0 as l0;
#[doc(inline)]
pub use debugcaps_snippets as snippets;
#[doc(inline)]
pub use debugcaps_sparselt as sparselt;
#[doc(inline)]
pub use debugcaps_tuning as tuning;

#[doc(hidden)]
pub use debugcaps_core::__private;
