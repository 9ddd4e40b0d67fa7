//! A thread that waits for each kernel's times, which the launching thread must not.

use cubecl_runtime::logging::ProfileDuration;
use debugcaps::{DeviceClock, DeviceRange, backend};
use std::collections::HashMap;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Measured {
    pub(crate) range: DeviceRange,
    pub(crate) launched: Instant,
    pub(crate) profile: ProfileDuration,
    pub(crate) track: String,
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
    let mut clocks = HashMap::new();
    for Measured { range, launched, profile, track } in queue {
        // The trace counts a kernel without times as dropped.
        let Some(times) = pollster::block_on(profile.resolve()) else { continue };
        let [start, end] = [times.start_duration_since(epoch), times.end_duration_since(epoch)]
            .map(|it| it.as_nanos() as u64);
        let latest_start = Instant::now().checked_sub(times.duration()).unwrap_or(launched);
        let clock = clocks.entry(track.clone()).or_insert(DeviceClock::new(1.0));
        clock.calibrate(start, launched..latest_start);
        range.finish(&track, clock.to_host(start..end));
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        let _ = self.0.recv_timeout(PATIENCE);
    }
}
