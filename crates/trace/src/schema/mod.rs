//! The names in our traces that the tool gives a meaning to. `docs/reference/trace-format.md`
//! describes them.

#[cfg(all(feature = "journal", not(target_family = "wasm")))]
mod run;

#[cfg(all(feature = "journal", not(target_family = "wasm")))]
pub use run::{Ended, Ending, Run};

/// Categories. That of an event is the name of the crate that made it.
pub mod category {
    /// The recorder's own notices: a panic, or a loss of events.
    pub const RECORDER: &str = "debugcaps";
    /// Inferences, layers and bad values.
    pub const GPU: &str = "debugcaps_gpu";
    /// A compiler's passes.
    pub const SNIPPETS: &str = "debugcaps_snippets";
    /// Searches for a config.
    pub const TUNING: &str = "debugcaps_tuning";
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
    /// Samples of Python's stacks, which `debugcaps run` takes from outside a program.
    pub const PYTHON: &str = "debugcaps_python";
    /// PyTorch's steps and modules, and what `--check-values` has checked.
    pub const TORCH: &str = "debugcaps_torch";
    /// The configs that Triton's autotuner tries.
    pub const TRITON: &str = "debugcaps_triton";
    /// A device's copies and fills.
    pub const COPY: &str = "debugcaps_copy";
    /// In an export, a slice whose times its profiler lost.
    pub const UNTIMED: &str = "debugcaps_untimed";
}

/// The names of events, by their categories.
pub mod event {
    /// The recorder's: a thread panicked.
    pub const PANIC: &str = "panic";
    /// The recorder's: events were lost.
    pub const EVENTS_DROPPED: &str = "events dropped";
    /// `gpu`: one run of a network.
    pub const INFERENCE: &str = "inference";
    /// `gpu`: the copy of an output to the host.
    pub const FETCH_TENSOR: &str = "fetch tensor";
    /// `gpu`: the writing of an output.
    pub const DUMP_TENSOR: &str = "dump tensor";
    /// `gpu`: the search of an output for bad values.
    pub const SCAN_TENSOR: &str = "scan tensor";
    /// `gpu`: a NaN or an infinity.
    pub const BAD_VALUE: &str = "bad value";
    /// `gpu`: the later layers that had one too.
    pub const BAD_VALUES_PASSED_ON: &str = "bad values passed on";
    /// PyTorch's: how much `--check-values` has checked so far.
    pub const VALUES_CHECKED: &str = "values checked";
    /// `snippets`: a pass that a limit kept from running.
    pub const PASS_SKIPPED: &str = "pass skipped";
    /// `snippets`: the writing of the IR.
    pub const DUMP_IR: &str = "dump IR";
    /// The collector's: Triton's autotuner compiles and times one config.
    pub const TRY_CONFIG: &str = "try config";
    /// `tuning`: a search's totals.
    pub const TUNING_SUMMARY: &str = "tuning summary";
    /// `tuning`: the configs that one rule refused.
    pub const TUNING_REFUSALS: &str = "tuning refusals";
    /// `tuning`: a config that was only just refused.
    pub const TUNING_NEAR_MISS: &str = "tuning near miss";
    /// `tuning`: the configs that failed in one way.
    pub const TUNING_FAILURES: &str = "tuning failures";
    /// `tuning`: one of the fastest configs.
    pub const TUNING_TIME: &str = "tuning time";
    /// `l0`: an object was made.
    pub const L0_CREATED: &str = "L0 created";
    /// `l0`: an object was released.
    pub const L0_RELEASED: &str = "L0 released";
    /// `l0`: an object was released again.
    pub const L0_DOUBLE_FREE: &str = "L0 double free";
    /// `l0`: a function whose objects are not followed.
    pub const L0_UNTRACKED: &str = "L0 untracked";
    /// CUDA's: kernels are no longer recorded.
    pub const KERNELS_STOPPED: &str = "kernels stopped";
    /// CubeCL's: the host's call for a kernel.
    pub const LAUNCH: &str = "launch";
    /// Python's: one or more samples in a row that found a thread with one stack.
    pub const STACK: &str = "stack";
    /// Python's: a sampled thread is gone.
    pub const THREAD_ENDED: &str = "thread ended";
    /// Python's: a sampled process is gone.
    pub const PROCESS_ENDED: &str = "process ended";
}

/// The keys of a recorder's description, but for those of its ending.
pub mod run_key {
    /// The machine.
    pub const HOST: &str = "host";
    /// The real pid.
    pub const PID: &str = "pid";
    /// The command line.
    pub const COMMAND: &str = "command";
    /// Its rank in a job.
    pub const RANK: &str = "rank";
    /// How many ranks that job has.
    pub const WORLD_SIZE: &str = "world_size";
    /// How many events were lost.
    pub const DROPPED: &str = "dropped";
    /// Whether it recorded only for a while.
    pub const IS_CAPTURE: &str = "is_capture";
    /// Whether it holds samples of other processes. It then describes the program that was started.
    pub const IS_SAMPLER: &str = "is_sampler";
    /// How many of a sampler's oldest events made room.
    pub const DROPPED_SAMPLES: &str = "dropped_samples";
    /// The variables that were set.
    pub const SWITCHES: &str = "switches";
    /// What the program said of itself.
    pub const METADATA: &str = "metadata";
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
