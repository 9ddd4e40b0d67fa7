//! Puts the times of OpenCL commands on the device tracks of debugcaps, without waiting for them.
//!
//! Build with this crate's feature `record`, and run with `DEBUGCAPS_OPENCL=1`.
//!
//! ```no_run
//! use debugcaps_opencl::Timer;
//! use opencl3::command_queue::CommandQueue;
//! use opencl3::kernel::ExecuteKernel;
//!
//! # fn run(context: &opencl3::context::Context, kernel: &opencl3::kernel::Kernel) -> opencl3::Result<()> {
//! let properties = debugcaps_opencl::queue_properties();
//! let queue = CommandQueue::create_default_with_properties(context, properties, 0)?;
//! let timer = Timer::new("GPU 0");
//!
//! let mut launch = ExecuteKernel::new(kernel);
//! launch.set_global_work_size(1 << 20);
//! // In place of `launch.enqueue_nd_range(&queue)`.
//! let event = unsafe { timer.enqueue_nd_range(&mut launch, &queue) }?;
//! # Ok(())
//! # }
//! ```

mod track;

use debugcaps::{DeviceRange, device_range, range};
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::event::Event;
use opencl3::kernel::ExecuteKernel;
use opencl3::types::cl_command_queue_properties;
use std::sync::{Arc, LazyLock};
use std::time::Instant;
use track::Track;

debugcaps::switch! {
    /// Put OpenCL commands on device tracks.
    pub static DEVICE_TIME: bool = env("DEBUGCAPS_OPENCL"), feature("record");
}

/// What to add to the properties of a queue: `CL_QUEUE_PROFILING_ENABLE` while the switch is on.
///
/// A program that starts a capture later must give its queues that flag itself.
pub fn queue_properties() -> cl_command_queue_properties {
    if DEVICE_TIME.is_on() { CL_QUEUE_PROFILING_ENABLE } else { 0 }
}

/// Times the commands of one queue. It never waits for the device, or flushes the queue.
#[derive(Debug)]
pub struct Timer {
    /// `None` when compiled out.
    track: Option<Arc<Track>>,
}

impl Timer {
    /// A timer whose commands go on the device track of that name.
    pub fn new(track: &str) -> Self {
        debugcaps::init();
        Self { track: cfg!(feature = "record").then(|| Arc::new(Track::new(track))) }
    }

    /// Runs `launch.enqueue_nd_range(queue)`, and records the kernel with its name and work sizes.
    ///
    /// # Safety
    ///
    /// As for [`ExecuteKernel::enqueue_nd_range`].
    #[allow(unsafe_code)]
    #[inline]
    pub unsafe fn enqueue_nd_range(
        &self,
        launch: &mut ExecuteKernel<'_>,
        queue: &CommandQueue,
    ) -> opencl3::Result<Event> {
        // SAFETY: our caller's promise is the one that this needs.
        let enqueue = |launch: &mut ExecuteKernel<'_>| unsafe { launch.enqueue_nd_range(queue) };
        let Some(track) = self.track_if_on() else { return enqueue(launch) };
        let name = launch.kernel.function_name().unwrap_or_else(|_| "kernel".into());
        let [global, local] = [&launch.global_work_sizes, &launch.local_work_sizes]
            .map(|sizes| (!sizes.is_empty()).then(|| format!("{sizes:?}")));
        time(track, &name, || enqueue(launch), || device_range!(DEVICE_TIME, name, global, local))
    }

    /// Runs `enqueue`, and records the command whose event it returns: a copy, a fill, or a kernel
    /// that is launched some other way.
    #[inline]
    pub fn enqueue(
        &self,
        name: &str,
        enqueue: impl FnOnce() -> opencl3::Result<Event>,
    ) -> opencl3::Result<Event> {
        let Some(track) = self.track_if_on() else { return enqueue() };
        time(track, name, enqueue, || device_range!(DEVICE_TIME, name))
    }

    /// Records the commands that have finished, as dropping the timer does.
    ///
    /// The driver reports each command by itself, but may do so a little after a wait has returned.
    /// So call this between the last wait and the end of a capture.
    #[inline]
    pub fn collect(&self) {
        if let (true, Some(track)) = (cfg!(feature = "record"), &self.track) {
            track.collect();
        }
    }

    #[inline(always)]
    fn track_if_on(&self) -> Option<&Arc<Track>> {
        if DEVICE_TIME.is_on() { self.track.as_ref() } else { None }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.collect();
    }
}

fn time(
    track: &Arc<Track>,
    command: &str,
    enqueue: impl FnOnce() -> opencl3::Result<Event>,
    describe: impl FnOnce() -> DeviceRange,
) -> opencl3::Result<Event> {
    let launch = range!(DEVICE_TIME, "enqueue", command);
    let before = Instant::now();
    let event = enqueue().inspect_err(|error| launch.record("error", error.to_string()))?;
    let enqueued = before..Instant::now();
    let link = launch.link();
    drop(launch);
    if !is_timed_by_the_collector(&event) {
        track.watch(&event, describe().launched_by(link), enqueued);
    }
    Ok(event)
}

/// Under `debugcaps run --collect opencl`, the command is on a track already.
fn is_timed_by_the_collector(event: &Event) -> bool {
    /// A query that only the collector's layer answers.
    const QUERY: u32 = 0x4443_4150;
    static IS_UNDER_RUN: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("DCAPS_COLLECT").is_some());
    *IS_UNDER_RUN && event.profiling_data(QUERY).is_ok()
}
