//! Work on a device, whose times are known only after it has run.

use crate::guard::Link;
use crate::recorder::Launched;
use std::ops::Range;
use std::time::Instant;

/// Describes work as it is launched on a device, and gives the [`DeviceRange`] that takes its times
/// later. It takes the same arguments as [`range!`](crate::range).
///
/// ```
/// # use std::time::Instant;
/// # debugcaps::switch! { static MARKERS: bool = env("MYLIB_ENABLE_MARKER"), feature("record"); }
/// # let (m, queued, start, end) = (64, 1_000, 6_000, 2_006_000);
/// let mut clock = debugcaps::DeviceClock::new(1.0);
///
/// let launch = debugcaps::range!(MARKERS, "launch");
/// let kernel = debugcaps::device_range!(MARKERS, "gemm", m).launched_by(launch.link());
/// let before = Instant::now();
/// // Launch it, and do not wait.
/// let after = Instant::now();
/// drop(launch);
///
/// // Later, on any thread, the device says when the kernel was queued, started and ended.
/// clock.calibrate(queued, before..after);
/// kernel.finish("GPU 0, stream 1", clock.to_host(start..end));
/// ```
#[macro_export]
macro_rules! device_range {
    ($($arguments:tt)*) => {
        $crate::__event!(device_range $crate::DeviceRange; $($arguments)*)
    };
}

/// Work from [`device_range!`](crate::device_range) that waits for its times, on any thread.
///
/// It belongs to the recording that it was launched in. If that ends before
/// [`finish`](Self::finish), the work is counted there as a dropped event.
#[must_use = "the work is recorded only by `finish`"]
#[derive(Debug, Default)]
pub struct DeviceRange {
    launched: Launched,
    launch: Link,
}

impl DeviceRange {
    #[inline(always)]
    pub(crate) fn new(launched: Launched) -> Self {
        Self { launched, launch: Link::default() }
    }

    /// Whether the work is being recorded: for skipping the device's own timers.
    #[inline(always)]
    pub fn is_on(&self) -> bool {
        self.launched.is_on()
    }

    /// Draws an arrow from the range of `launch` to this work.
    #[inline(always)]
    pub fn launched_by(mut self, launch: Link) -> Self {
        self.launch = launch;
        self
    }

    /// Puts the work on the device track of that name. Work that overlaps is all kept.
    #[inline(always)]
    pub fn finish(self, track: &str, when: Range<Instant>) {
        self.launched.finish(track, when, self.launch.0);
    }
}
