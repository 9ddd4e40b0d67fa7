//! Puts the kernels of [CubeCL](https://github.com/tracel-ai/cubecl), and so of burn, on device tracks.
//!
//! Build with the feature `gpu-debug`, keep the guard of [`observe`] while the model runs, and set
//! `OV_GPU_ENABLE_MARKER=1`.
//!
//! ```
//! let _kernels = debugcaps_cubecl::observe();
//! ```

#[cfg(feature = "fusion")]
mod fusion;
mod launches;
mod timer;

use debugcaps::backend::{self, Site};
use debugcaps::gpu;
use std::any::Any;
use std::fmt;

/// Records each kernel that the process launches, until the guard is dropped.
///
/// The switch is read now, since CubeCL must know beforehand whether to time its kernels. So call this
/// again inside a capture. With the switch off, nothing is installed.
pub fn observe() -> Observation {
    gpu::init();
    if gpu::SWITCHES.reads_tensors() {
        backend::warn(format_args!(
            "burn shows no tensors, so none of its own is dumped or checked for NaNs; \
             OV_GPU_ENABLE_MARKER=1 records its kernels"
        ));
    }
    let mut guards: Vec<Box<dyn Any + Send>> = Vec::new();
    if gpu::SWITCHES.marks()
        && let Some((queue, timer)) = timer::start()
    {
        #[cfg(feature = "fusion")]
        guards.push(Box::new(fusion::observe()));
        guards.push(Box::new(launches::observe(queue)));
        // Last, so that it waits for the times once no more kernels come.
        guards.push(Box::new(timer));
    }
    Observation { _guards: guards }
}

/// Runs `forward` as one step, which `debugcaps report` compares with the others.
///
/// burn works lazily, so read the result inside it.
#[inline]
pub fn infer<T>(forward: impl FnOnce() -> T) -> T {
    static STEP: Site = Site::new(launches::CATEGORY, "step", &[]);
    let _step = gpu::SWITCHES.marks().then(|| backend::range(&STEP, None, &[]));
    forward()
}

/// Ends the observation when dropped, and waits up to five seconds for the last kernels' times.
#[must_use = "kernels are recorded only while this lives: keep it with `let _kernels = …`"]
pub struct Observation {
    _guards: Vec<Box<dyn Any + Send>>,
}

impl fmt::Debug for Observation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Observation").finish_non_exhaustive()
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/burn.md")]
mod manual {}
