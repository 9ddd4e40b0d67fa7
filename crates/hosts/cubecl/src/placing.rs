//! Puts one track's kernels on the host's clock.
//!
//! A kernel starts after its launch began, and a [`DeviceClock`] takes the earliest time that allows.
//! That is close once any launch has been quick. But the first ones compile their kernels, which
//! would be drawn before that. So until then a kernel is drawn where its launch ended.

use debugcaps::DeviceClock;
use std::ops::Range;
use std::time::{Duration, Instant};

/// Longer than a launch takes, and shorter than a compilation.
const CLOSE_ENOUGH: Duration = Duration::from_millis(1);

pub(crate) struct Placer {
    clock: DeviceClock,
    is_close: bool,
    last_end: Option<Instant>,
}

impl Default for Placer {
    fn default() -> Self {
        Self { clock: DeviceClock::new(1.0), is_close: false, last_end: None }
    }
}

impl Placer {
    /// When a kernel ran, whose times on the device were `nanos`, and became known at `seen`.
    pub(crate) fn place(
        &mut self,
        nanos: Range<u64>,
        launch: Range<Instant>,
        seen: Instant,
    ) -> Range<Instant> {
        let length = Duration::from_nanos(nanos.end.saturating_sub(nanos.start));
        let latest = seen.checked_sub(length).unwrap_or(launch.start);
        self.clock.calibrate(nanos.start, launch.start..latest);
        let earliest = self.clock.to_host(nanos).start;
        self.is_close |= latest.saturating_duration_since(earliest) <= CLOSE_ENOUGH;
        let start = if self.is_close { earliest } else { earliest.max(launch.end.min(latest)) };
        let start = self.last_end.map_or(start, |last_end| start.max(last_end.min(latest)));
        self.last_end = Some(start + length);
        start..start + length
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_is_drawn_after_its_compilation_and_by_the_clock_once_that_is_close() {
        let origin = Instant::now();
        let at = |micros| origin + Duration::from_micros(micros);
        // The device's clock is 7 seconds ahead.
        let ran = |start: u64, end: u64| (7_000_000 + start) * 1000..(7_000_000 + end) * 1000;
        let mut placer = Placer::default();
        let compiled = placer.place(ran(80_050, 81_050), at(0)..at(80_000), at(85_000));
        assert_eq!(compiled, at(80_000)..at(81_000));
        let quick = placer.place(ran(90_020, 90_120), at(90_000)..at(90_050), at(90_300));
        assert_eq!(quick, at(90_000)..at(90_100));
        // This one waits in the queue.
        let late = placer.place(ran(95_020, 95_120), at(91_000)..at(91_050), at(99_000));
        assert!(late.start > at(94_990) && late.start <= at(95_020));
    }
}
