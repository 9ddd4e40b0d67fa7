//! A device's timestamps, on the host's clock.

use std::ops::Range;
use std::time::{Duration, Instant};

/// How far two clocks may drift apart: 100 µs a second, as two common crystals may.
const MAX_DRIFT: f64 = 1e-4;

/// Turns one device's timestamps into the host's time.
///
/// It takes the earliest time that its calibrations allow. So work that was calibrated with its own
/// launch never starts before that launch, and does not end after the host saw it finish.
#[derive(Clone, Debug)]
pub struct DeviceClock {
    nanos_per_tick: f64,
    /// How many of a timestamp's upper bits mean nothing.
    unused_bits: u32,
    anchor: Option<Moment>,
    /// The end of the work that was converted last.
    last_end: Option<Moment>,
}

/// One moment on both clocks.
#[derive(Clone, Copy, Debug)]
struct Moment {
    ticks: u64,
    host: Instant,
}

impl DeviceClock {
    /// A clock whose timestamps count in steps of `nanos_per_tick`, from any origin.
    pub const fn new(nanos_per_tick: f64) -> Self {
        Self { nanos_per_tick, unused_bits: 0, anchor: None, last_end: None }
    }

    /// For timestamps that wrap after fewer than 64 `bits`, as Vulkan's may. The clock must then be
    /// calibrated at least twice in each turn.
    #[must_use]
    pub fn with_valid_bits(self, bits: u32) -> Self {
        Self { unused_bits: 64 - bits.clamp(1, 64), ..self }
    }

    /// Says that the device's clock read `ticks` at some moment within `when`.
    ///
    /// Call it as often as there is such a pair, to follow drift. A vague pair does not spoil a
    /// recent sharp one, and a pair that contradicts the earlier ones replaces them.
    #[inline]
    pub fn calibrate(&mut self, ticks: u64, when: Range<Instant>) {
        let mut host = when.start;
        if let Some(anchor) = self.anchor {
            let elapsed = self.nanos_between(anchor.ticks, ticks);
            let earliest = shifted(anchor.host, elapsed - elapsed.abs() * MAX_DRIFT);
            if when.start < earliest && earliest <= when.end {
                if shifted(anchor.host, elapsed) <= when.end {
                    return;
                }
                host = earliest;
            }
        }
        self.anchor = Some(Moment { ticks, host });
    }

    /// When the work between two timestamps ran. Its length is the device's own.
    ///
    /// A clock that was never calibrated takes the work to have ended now.
    #[inline]
    pub fn to_host(&mut self, ticks: Range<u64>) -> Range<Instant> {
        let anchor = *self.anchor.get_or_insert_with(|| Moment { ticks: ticks.end, host: now() });
        let mut start = shifted(anchor.host, self.nanos_between(anchor.ticks, ticks.start));
        // A calibration between two kernels must not make them seem to overlap.
        let is_earlier = |last: &Moment| self.nanos_between(last.ticks, ticks.start) >= 0.0;
        if let Some(last) = self.last_end.filter(is_earlier) {
            start = start.max(last.host);
        }
        let end = shifted(start, self.nanos_between(ticks.start, ticks.end).max(0.0));
        self.last_end = Some(Moment { ticks: ticks.end, host: end });
        start..end
    }

    #[inline]
    fn nanos_between(&self, from: u64, to: u64) -> f64 {
        let ticks = (to.wrapping_sub(from) << self.unused_bits) as i64 >> self.unused_bits;
        ticks as f64 * self.nanos_per_tick
    }
}

#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
fn now() -> Instant {
    Instant::now()
}

/// This target has no clock, and `Instant::now` panics. Nothing is recorded, so any moment will do.
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
#[allow(unsafe_code)]
fn now() -> Instant {
    // SAFETY: an `Instant` is a count of seconds and nanoseconds, and both may be zero.
    unsafe { std::mem::zeroed() }
}

/// A driver's timestamps can be anything, so a shift that the host's clock cannot hold is ignored.
#[inline]
fn shifted(instant: Instant, nanos: f64) -> Instant {
    // `round` would be a call into the C library.
    let distance = (nanos.abs() + 0.5) as i64;
    let distance = match u32::try_from(distance) {
        // Most are below a second, which spares a division.
        Ok(nanos @ ..1_000_000_000) => Duration::new(0, nanos),
        _ => Duration::from_nanos(distance as u64),
    };
    if nanos < 0.0 { instant.checked_sub(distance) } else { instant.checked_add(distance) }
        .unwrap_or(instant)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The host's time, in microseconds from the first call.
    fn at(micros: u64) -> Instant {
        static ORIGIN: std::sync::LazyLock<Instant> = std::sync::LazyLock::new(Instant::now);
        *ORIGIN + Duration::from_micros(micros)
    }

    #[test]
    fn ticks_are_scaled_and_may_wrap() {
        let mut clock = DeviceClock::new(250.0);
        clock.calibrate(u64::MAX - 3, at(100)..at(102));
        assert_eq!(clock.to_host(u64::MAX - 11..u64::MAX - 7), at(98)..at(99));
        assert_eq!(clock.to_host(4..44), at(102)..at(112));
    }

    #[test]
    fn a_narrow_counter_wraps_too() {
        let (mut clock, turn) = (DeviceClock::new(1000.0).with_valid_bits(36), 1 << 36);
        clock.calibrate(turn - 10, at(100)..at(101));
        assert_eq!(clock.to_host(turn - 5..5), at(105)..at(115));
        assert_eq!(clock.to_host(20..30), at(130)..at(140));
    }

    #[test]
    fn the_sharpest_recent_calibration_counts() {
        let mut clock = DeviceClock::new(1000.0);
        clock.calibrate(500, at(0)..at(900));
        clock.calibrate(1000, at(999)..at(1001));
        clock.calibrate(2000, at(1500)..at(2500));
        assert_eq!(clock.to_host(3000..3010), at(2999)..at(3009));
    }

    #[test]
    fn a_clock_that_was_reset_or_jumped_is_followed_at_once() {
        for ticks in [7, 1 << 40] {
            let mut clock = DeviceClock::new(1000.0);
            clock.calibrate(1_000_000, at(0)..at(1));
            clock.to_host(1_000_000..1_000_050);
            clock.calibrate(ticks, at(100)..at(105));
            assert_eq!(clock.to_host(ticks + 10..ticks + 20), at(110)..at(120));
        }
    }

    #[test]
    fn calibrating_between_two_kernels_keeps_them_apart() {
        let mut clock = DeviceClock::new(1000.0);
        clock.calibrate(0, at(50)..at(51));
        assert_eq!(clock.to_host(0..1_000_000).end, at(1_000_050));
        clock.calibrate(999_000, at(999_000)..at(999_001));
        assert_eq!(clock.to_host(1_000_000..1_000_010), at(1_000_050)..at(1_000_060));
        assert_eq!(clock.to_host(1_000_100..1_000_110), at(1_000_100)..at(1_000_110));
    }

    #[test]
    fn without_a_calibration_the_work_has_just_ended() {
        let before = Instant::now();
        let when = DeviceClock::new(1000.0).to_host(5..25);
        assert!((before..=Instant::now()).contains(&when.end));
        assert_eq!(when.end - when.start, Duration::from_micros(20));
    }

    #[test]
    fn kernels_stay_between_launch_and_wait_for_an_hour_of_drift() {
        let mut random = fastrand::Rng::with_seed(5);
        for drift in [-5e-4, -9e-5, 0.0, 2e-5, 9e-5, 5e-4] {
            let ticks = |micros: u64| (micros as f64 * 1e3 * (1.0 + drift)) as u64 + (1 << 60);
            let (mut clock, mut launch) = (DeviceClock::new(1.0), 0);
            while launch < 3_600_000_000 {
                let queued = launch + random.u64(0..5);
                let returned = queued + random.u64(1..10);
                let start = queued + random.u64(5..100);
                let end = start + random.u64(1..5_000);
                let seen = end + random.u64(15..50);
                clock.calibrate(ticks(queued), at(launch)..at(returned));
                let when = clock.to_host(ticks(start)..ticks(end));
                assert!(at(launch) <= when.start && when.end <= at(seen), "{drift} at {launch}");
                assert!(at(start) - when.start < Duration::from_micros(20), "{drift} at {launch}");
                launch = seen + random.u64(0..1 << random.clone().u32(0..24));
            }
        }
    }

    #[test]
    fn no_timestamps_cause_a_panic_or_a_negative_length() {
        let mut random = fastrand::Rng::with_seed(6);
        for period in [0.0, -1.0, 1.0, 52.08, 1e30, f64::INFINITY, f64::NAN] {
            let mut clock = DeviceClock::new(period);
            for _ in 0..1000 {
                clock.calibrate(random.u64(..), at(random.u64(..1000))..at(random.u64(..1000)));
                let when = clock.to_host(random.u64(..)..random.u64(..));
                assert!(when.start <= when.end);
            }
        }
    }
}
