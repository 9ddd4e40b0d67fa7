//! The variables by which the tool tells our Python hooks, and the collector, to read tensors.

/// Set by `--check-values`.
pub const CHECK_VALUES: &str = "DCAPS_CHECK_VALUES";
/// The folder of `--dump`.
pub const DUMP: &str = "DCAPS_DUMP";
/// The `gpu` backend's switch for that folder, which each rank changes to its own.
pub const DUMP_FOLDER: &str = "DCAPS_TORCH_DUMP_TENSORS_PATH";
/// Its switch for `--dump-steps`.
pub const DUMP_STEPS: &str = "DCAPS_TORCH_DUMP_ITERATIONS";
/// Its switch for `--dump-modules`.
pub const DUMP_MODULES: &str = "DCAPS_TORCH_DUMP_LAYER_NAMES";
