//! The names in our traces that the tool gives a meaning to. `docs/trace-format.md` describes them.

/// Categories. That of an event is the name of the crate that made it.
pub mod category {
    /// The recorder's own notices: a panic, or a loss of events.
    pub const RECORDER: &str = "debugcaps";
    /// Inferences, layers and bad values.
    pub const GPU: &str = "debugcaps_gpu";
    /// Level Zero's calls and objects.
    pub const LEVEL_ZERO: &str = "debugcaps_l0";
    /// OpenCL's calls and kernels.
    pub const OPENCL: &str = "debugcaps_opencl";
    /// CUDA's calls and kernels.
    pub const CUDA: &str = "debugcaps_cuda";
    /// wgpu's submissions and passes.
    pub const WGPU: &str = "debugcaps_wgpu";
    /// CubeCL's launches and kernels.
    pub const CUBECL: &str = "debugcaps_cubecl";
    /// A device's copies and fills.
    pub const COPY: &str = "debugcaps_copy";
    /// In an export, a slice whose times its profiler lost.
    pub const UNTIMED: &str = "debugcaps_untimed";
}

/// What an export adds, so that it reads as its inputs did.
pub mod export {
    /// Metadata of a process: its `producer`, and what a selection has `kept` of it.
    pub const SOURCE: &str = "debugcaps_source";
    /// An argument: the step that a slice had before a selection.
    pub const STEP: &str = "debugcaps_step";
    /// An argument: the op that a kernel had before a selection.
    pub const OP: &str = "debugcaps_op";
    /// An argument: whether that kernel was communication.
    pub const COMMUNICATION: &str = "debugcaps_communication";
}
