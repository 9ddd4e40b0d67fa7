//! What CubeCL says of each launch, on the thread that issues it.

use crate::timer::Measured;
use cubecl_runtime::config::{TypeNameFormatLevel, type_name_format};
use cubecl_runtime::logging::{
    Duration, LaunchObservation, LaunchObserver, ProfileDuration, TimingMethod, TimingRequest,
};
use debugcaps::backend::{self, Site};
use debugcaps::{DeviceRange, Range, ToValue};
use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Instant;

/// The category of every event.
pub(crate) const CATEGORY: &str = "debugcaps_cubecl";

thread_local! {
    /// The operations that this thread's kernels carry out now, if that is known.
    pub(crate) static OPERATIONS: RefCell<Option<String>> = const { RefCell::new(None) };
    /// The kernel that waits for its measurement, when it was launched, and the launch's slice. That
    /// stays open meanwhile, so that the time of compiling counts as the host's.
    static LAUNCHED: Cell<Option<(DeviceRange, Instant, Range)>> = const { Cell::new(None) };
}

pub(crate) fn observe(queue: Sender<Measured>) -> LaunchObservation {
    LaunchObservation::new(Arc::new(Launches { queue }))
}

struct Launches {
    queue: Sender<Measured>,
}

impl LaunchObserver for Launches {
    fn launched(&self, kernel: &'static str) {
        static LAUNCH: Site = Site::new(CATEGORY, "launch", &["kernel"]);
        static KERNEL: Site = Site::new(CATEGORY, "kernel", &["type", "operations"]);
        // A capture may have ended before the guard.
        if !debugcaps::gpu::SWITCHES.marks() {
            return;
        }
        // CubeCL may have refused to time the last one.
        let _ = LAUNCHED.try_with(Cell::take);
        let name = type_name_format(kernel, TypeNameFormatLevel::Short);
        let launch = backend::range(&LAUNCH, None, &[name.to_value()]);
        let describe = |operations: &RefCell<Option<String>>| {
            backend::device_range(
                &KERNEL,
                Some(&name),
                &[kernel.to_value(), operations.borrow().to_value()],
            )
        };
        let range = OPERATIONS.try_with(describe).unwrap_or_default().launched_by(launch.link());
        let _ = LAUNCHED.try_with(|it| it.set(Some((range, Instant::now(), launch))));
    }

    fn timing(&self) -> TimingRequest {
        TimingRequest::Deferred
    }

    fn profiled(&self, _: &'static str, profile: ProfileDuration) {
        if let Ok(Some((range, launched, _))) = LAUNCHED.try_with(Cell::take) {
            let track = track(profile.timing_method());
            let _ = self.queue.send(Measured { range, launched, profile, track });
        }
    }

    /// CubeCL's own profiling log has waited for the kernel, so that has just ended.
    fn timed(&self, _: &'static str, duration: Duration, method: TimingMethod) {
        if let Ok(Some((range, launched, _))) = LAUNCHED.try_with(Cell::take) {
            let now = Instant::now();
            let start = now.checked_sub(duration).map_or(launched, |start| start.max(launched));
            range.finish(&track(method), start..start + duration);
        }
    }
}

/// CubeCL does not say which device a kernel is for, but it names a device's threads as in `DSU-100-0`,
/// with that device's number last. burn's fusion launches from one of them, and autotune from another.
fn track(method: TimingMethod) -> String {
    let thread = std::thread::current();
    let name = thread.name().map_or_else(|| format!("{:?}", thread.id()), String::from);
    let device = match name.split('-').collect::<Vec<_>>()[..] {
        ["DSU" | "DSD", _, number] if number != "0" => format!("CubeCL {number}"),
        _ => "CubeCL".into(),
    };
    let remark = if method == TimingMethod::System { " (timed by the host)" } else { "" };
    format!("{device} stream {name}{remark}")
}
