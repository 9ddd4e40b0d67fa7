//! Debug capabilities for GPU, ML and compiler libraries: compiled in by a Cargo feature, switched
//! on by an environment variable, seen in one Chrome trace.
//!
//! ```toml
//! [dependencies]
//! debugcaps = { path = "<this checkout>/crates/debugcaps" }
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
//!     debugcaps::init(); // says how to rebuild if the variable is set and the feature is off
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
//!
//! # Where to look
//!
//! | Question | Start at | Feature |
//! |---|---|---|
//! | Where does the time go? | [`range!`], [`marker`], and [`device_range!`] for a device | `record` |
//! | How do I record one request, or one test? | [`capture()`] | `record` |
//! | What is my running service doing? | [`allow_attach`], [`snapshot()`] | `record` |
//! | What is my library deciding? | [`channel!`], [`debug!`] | `record` |
//! | Where are my own `tracing` spans? | `layer()` | `layer` |
//! | Which layers run, and which one made the NaN? | [`gpu`] | `gpu-debug` |
//! | What did each pass do, and which one broke my code? | [`snippets`] | `snippets-debug` |
//! | Why was my tuning config refused? | [`tuning`] | `tuning-debug` |
//! | What did the program ask of the driver, and what leaked? | [`l0`] | `l0-log` |
//! | Which hipSPARSELt calls and Tensile kernels ran? | [`sparselt`] | `sparselt-marker`, `tensile-marker` |
//! | How do I write a backend of my own? | [`backend`] | `record` |
//!
//! None of these is on by default. `nvtx` adds the sink for NVIDIA's profilers, and `full` is all of them.
//! With `default-features = false, features = ["gpu"]`, a library takes one backend's module alone, and
//! no procedural macro.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `DEBUGCAPS_HELP=1` | Lists the switches that the program uses |
//! | `DEBUGCAPS_TRACE` | The trace's path |
//! | `DEBUGCAPS_SINK` | A comma list of `chrome`, `tracing`, `tracing-chrome`, `roctx`, `nvtx` and `stderr` |
//! | `DEBUGCAPS_MAX_SIZE` | The journal's limit, `64M` by default |
//!
//! The tool of the package `debugcaps-cli` summarises, merges and compares traces. After a crash,
//! `debugcaps report <trace>.journal` says what each thread was inside.

#[cfg(feature = "layer")]
pub use debugcaps_core::layer;
pub use debugcaps_core::{
    AsyncRange, ByteSize, Capture, CaptureBuilder, CaptureError, Channel, DeviceClock, DeviceRange,
    Link, ParseError, Range, Snapshot, Switch, SwitchValue, ToValue, Value, allow_attach,
    async_range, backend, capture, channel, counter, debug, device_range, forward_features, init,
    mark, metadata, range, record_panics, snapshot, switch,
};

/// ```
/// #[derive(Clone, Default, debugcaps::Options)]
/// struct Dump {
///     passes: Vec<String>,
///     changed_only: bool,
/// }
///
/// debugcaps::switch! {
///     /// What to dump, as in `passes=fold,dce changed_only`.
///     static DUMP: Dump = env("MYLIB_DUMP"), feature("marker");
/// }
/// assert!(DUMP.get().passes.is_empty());
/// ```
///
#[cfg(feature = "macros")]
pub use debugcaps_derive::Options;

/// ```
/// debugcaps::switch! {
///     static MARKERS: bool = env("MYLIB_ENABLE_MARKER"), feature("marker");
/// }
///
/// #[debugcaps::marker(MARKERS, fields(length = values.len()))]
/// fn sum(values: &[f32]) -> f32 {
///     values.iter().sum()
/// }
/// assert_eq!(sum(&[1.0, 2.0]), 3.0);
/// ```
///
#[cfg(feature = "macros")]
pub use debugcaps_macros::marker;

#[cfg(feature = "gpu")]
#[doc(inline)]
pub use debugcaps_gpu as gpu;
#[cfg(feature = "l0")]
#[doc(inline)]
pub use debugcaps_l0 as l0;
#[cfg(feature = "snippets")]
#[doc(inline)]
pub use debugcaps_snippets as snippets;
#[cfg(feature = "sparselt")]
#[doc(inline)]
pub use debugcaps_sparselt as sparselt;
#[cfg(feature = "tuning")]
#[doc(inline)]
pub use debugcaps_tuning as tuning;

#[doc(hidden)]
pub use debugcaps_core::__private;
