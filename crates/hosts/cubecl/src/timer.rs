//! A thread that waits for each kernel's times, which the launching thread must not.

use crate::devices;
use crate::placing::Placer;
use cubecl_runtime::logging::ProfileDuration;
use debugcaps::{DeviceRange, backend};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Measured {
    pub(crate) range: DeviceRange,
    /// The call, which compiles the kernel if it must, and hands it to the device as it ends.
    pub(crate) launch: Range<Instant>,
    pub(crate) profile: ProfileDuration,
    pub(crate) thread: String,
}

/// Waits for the thread when dropped. That ends once its queue has no sender.
pub(crate) struct Timer(Receiver<()>);

pub(crate) fn start() -> Option<(Sender<Measured>, Timer)> {
    let ((queue, measured), (is_running, ended)) = (channel(), channel());
    let thread = std::thread::Builder::new().name("debugcaps".into()).spawn(move || {
        let _until_the_end = is_running;
        record(measured);
    });
    let complain =
        |error| backend::warn(format_args!("CubeCL's kernels are not recorded: {error}"));
    thread.map(|_| (queue, Timer(ended))).map_err(complain).ok()
}

fn record(queue: Receiver<Measured>) {
    // The times look like the host's, but may count from the device's own zero.
    let now = Instant::now();
    let epoch = now.checked_sub(Duration::from_secs(1 << 30)).unwrap_or(now);
    let mut placers = HashMap::<_, Placer>::new();
    for Measured { range, launch, profile, thread } in queue {
        let track = devices::track(&thread, profile.timing_method());
        // The trace counts a kernel without times as dropped.
        let Some(times) = pollster::block_on(profile.resolve()) else { continue };
        let [start, end] = [times.start_duration_since(epoch), times.end_duration_since(epoch)]
            .map(|it| it.as_nanos() as u64);
        let placer = placers.entry(track.clone()).or_default();
        range.finish(&track, placer.place(start..end, launch, Instant::now()));
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        let _ = self.0.recv_timeout(PATIENCE);
    }
}
