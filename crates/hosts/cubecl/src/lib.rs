//! Puts the kernels of [CubeCL](https://github.com/tracel-ai/cubecl), and so of burn, on device tracks.
//!
//! Build with the feature `gpu-debug`, keep the guard of [`observe`] while the model runs, and set
//! `OV_GPU_ENABLE_MARKER=1`.
//!
//! ```
//! let _kernels = debugcaps_cubecl::observe();
//! ```

mod devices;
#[cfg(feature = "fusion")]
mod fusion;
mod launches;
mod placing;
mod timer;

use debugcaps::backend::{self, Site};
use debugcaps::gpu;
use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::sync::{Mutex, MutexGuard, PoisonError};

debugcaps::forward_features!("gpu-debug");

/// Records each kernel that the process launches, until the guard is dropped.
///
/// The switch is read now, since CubeCL must know beforehand whether to time its kernels. With it off,
/// nothing is installed, and a later capture has the kernels of each [`infer`].
pub fn observe() -> Observation {
    gpu::init();
    if gpu::SWITCHES.reads_tensors() {
        backend::warn(format_args!(
            "burn shows no tensors, so none of its own is dumped or checked for NaNs; \
             OV_GPU_ENABLE_MARKER=1 records its kernels"
        ));
    }
    Observation::new()
}

/// Runs `forward` as one step, which `debugcaps report` compares with the others.
///
/// burn works lazily, so read the result inside it.
#[inline]
pub fn infer<T>(forward: impl FnOnce() -> T) -> T {
    static STEP: Site = Site::new(launches::CATEGORY, "step", &[]);
    let observation = Observation::new();
    let _step = observation.is_on.then(|| backend::range(&STEP, None, &[]));
    forward()
}

/// Ends the observation when dropped, and waits up to five seconds for the last kernels' times.
#[must_use = "kernels are recorded only while this lives: keep it with `let _kernels = …`"]
pub struct Observation {
    is_on: bool,
    /// It is not promised to be `Sync`.
    _guards: PhantomData<Guards>,
}

type Guards = Vec<Box<dyn Any + Send>>;

/// What all observations share, so that they may overlap and end in any order.
struct Installed {
    observations: usize,
    guards: Guards,
}

fn installed() -> MutexGuard<'static, Installed> {
    static INSTALLED: Mutex<Installed> =
        Mutex::new(Installed { observations: 0, guards: Vec::new() });
    INSTALLED.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Observation {
    #[inline]
    fn new() -> Self {
        let is_on = gpu::SWITCHES.marks();
        if is_on {
            let mut installed = installed();
            if installed.observations == 0 {
                installed.guards = install().unwrap_or_default();
            }
            installed.observations += 1;
        }
        Self { is_on, _guards: PhantomData }
    }
}

fn install() -> Option<Guards> {
    let (queue, timer) = timer::start()?;
    Some(vec![
        Box::new(launches::observe(queue)?),
        #[cfg(feature = "fusion")]
        Box::new(fusion::observe()),
        // Last, so that it waits for the times once no more kernels come.
        Box::new(timer),
    ])
}

impl Drop for Observation {
    #[inline]
    fn drop(&mut self) {
        if self.is_on {
            let mut installed = installed();
            installed.observations -= 1;
            if installed.observations == 0 {
                installed.guards.clear();
            }
        }
    }
}

impl fmt::Debug for Observation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Observation").finish_non_exhaustive()
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/reference/burn.md")]
mod manual {}
