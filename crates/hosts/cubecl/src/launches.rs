//! What CubeCL says of each launch, on the thread that issues it.

use crate::devices;
use crate::timer::Measured;
use cubecl_runtime::config::{TypeNameFormatLevel, type_name_format};
use cubecl_runtime::logging::{
    Duration, LaunchObservation, LaunchObserver, ProfileDuration, TimingMethod, TimingRequest,
};
use debugcaps::backend::{self, Site};
use debugcaps::{DeviceRange, Range, ToValue};
use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Once};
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

static HAS_SEEN_ANY: AtomicBool = AtomicBool::new(false);

/// `None` if the program has an observer of its own. CubeCL has room for one.
pub(crate) fn observe(queue: Sender<Measured>) -> Option<LaunchObservation> {
    static HOOKED: Once = Once::new();
    let observation = LaunchObservation::new(Arc::new(Launches { queue }));
    // Nothing else tells. Dropping it puts the other back.
    if format!("{observation:?}").contains("replaced_an_observer: true") {
        backend::warn(
            "CubeCL's kernels are not recorded, since the program has its own LaunchObserver",
        );
        return None;
    }
    HOOKED.call_once(|| backend::at_exit(explain_silence));
    Some(observation)
}

/// Cargo lets a program have two versions of a crate, and then we observe the idle one.
fn explain_silence() {
    if !HAS_SEEN_ANY.load(Relaxed) {
        backend::warn(
            "no kernel of CubeCL was seen. Either none ran, or the program uses another version \
             than CubeCL 0.11 and burn 0.22: `cargo tree -i cubecl-runtime` shows that",
        );
    }
}

struct Launches {
    queue: Sender<Measured>,
}

impl LaunchObserver for Launches {
    fn launched(&self, kernel: &'static str) {
        static LAUNCH: Site = Site::new(CATEGORY, "launch", &["kernel"]);
        static KERNEL: Site = Site::new(CATEGORY, "kernel", &["type", "operations"]);
        HAS_SEEN_ANY.store(true, Relaxed);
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
            let (launch, thread) = (launched..Instant::now(), devices::this_thread());
            let _ = self.queue.send(Measured { range, launch, profile, thread });
        }
    }

    /// CubeCL's own profiling log has waited for the kernel, so that has just ended.
    fn timed(&self, _: &'static str, duration: Duration, method: TimingMethod) {
        if let Ok(Some((range, launched, _))) = LAUNCHED.try_with(Cell::take) {
            let now = Instant::now();
            let start = now.checked_sub(duration).map_or(launched, |start| start.max(launched));
            range.finish(&devices::track(&devices::this_thread(), method), start..start + duration);
        }
    }
}
