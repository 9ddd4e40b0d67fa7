//! What the submissions to one queue share: a name, a clock and their device's query sets.

use crate::pool::{Pool, lock};
use crate::queries::Queries;
use crate::wrapping;
use debugcaps::backend::{printable, warn};
use debugcaps::{DeviceClock, DeviceRange};
use std::fmt::Display;
use std::ops::Range;
use std::sync::{Arc, Mutex, Once};
use std::time::{Duration, Instant};
use wgpu::{Device, Features, Queue};

debugcaps::switch! {
    /// Put wgpu's compute and render passes on device tracks.
    pub static DEVICE_TIME: bool = env("DEBUGCAPS_WGPU"), feature("record");
}

#[derive(Debug)]
pub(crate) struct Track {
    name: String,
    device: Device,
    nanos_per_tick: f64,
    clock: Mutex<DeviceClock>,
    pub(crate) pool: Arc<Pool>,
    warned: Once,
}

impl Track {
    pub(crate) fn new(name: &str, device: &Device, queue: &Queue) -> Self {
        let nanos_per_tick = queue.get_timestamp_period().into();
        Self {
            name: name.into(),
            device: device.clone(),
            nanos_per_tick,
            clock: DeviceClock::new(nanos_per_tick).into(),
            pool: Pool::of(device),
            warned: Once::new(),
        }
    }

    pub(crate) fn take_queries(&self) -> Option<Queries> {
        if !self.device.features().contains(Features::TIMESTAMP_QUERY) {
            self.warn_once(
                "its device lacks the feature TIMESTAMP_QUERY. \
                 Add `debugcaps_wgpu::features(&adapter)` to the required features",
            );
            return None;
        }
        let queries = self.pool.take();
        if queries.is_none() {
            self.warn_once("too many passes are in flight. Poll the device more often");
        }
        queries
    }

    /// Records passes that all ran `within` a time on the host. wgpu cannot read the device's clock
    /// at a known moment, so that is also the calibration.
    pub(crate) fn record(
        &self,
        ranges: Vec<DeviceRange>,
        mut ticks: Vec<Range<u64>>,
        within: Range<Instant>,
    ) {
        let most_nanos = (within.end - within.start).as_nanos() as f64;
        wrapping::unwrap(&mut ticks, (most_nanos / self.nanos_per_tick) as u64);
        // A driver may leave out a timestamp, as for a pass with nothing in it. The trace counts
        // such a pass as dropped.
        let is_timed = |ticks: &Range<u64>| 0 < ticks.start && ticks.start <= ticks.end;
        let timed = ticks.iter().filter(|ticks| is_timed(ticks));
        let Some(all) = timed.cloned().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)) else {
            return;
        };
        let length = (all.end - all.start) as f64 * self.nanos_per_tick;
        let latest_start = within.end.checked_sub(Duration::from_nanos(length as u64));
        let mut clock = lock(&self.clock);
        clock.calibrate(all.start, within.start..latest_start.unwrap_or(within.end));
        for (range, ticks) in ranges.into_iter().zip(ticks).filter(|(_, ticks)| is_timed(ticks)) {
            range.finish(&self.name, clock.to_host(ticks));
        }
    }

    pub(crate) fn warn_once(&self, cause: impl Display) {
        self.warned.call_once(|| {
            warn(format_args!("a pass on `{}` has no device time: {cause}", printable(&self.name)));
        });
    }
}
