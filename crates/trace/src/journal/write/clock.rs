//! The cycle counter, tied to the monotonic clock.
//!
//! Events are stamped in ticks. Every few milliseconds a stream also writes an [`Anchor`], which
//! gives the true time of one tick count and the rate. So a journal needs nothing from the end of
//! the run, and an error in the rate never builds up.
#![allow(unsafe_code)]

use crate::journal::record::TICK_RANGE;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

/// A rate of one nanosecond a tick, in 32.32 fixed point.
const ONE: u64 = 1 << 32;
/// Enough to know the rate to 1 part in 1,000 even with a coarse counter; anchors then refine it.
const FIRST_CALIBRATION: Duration = Duration::from_micros(100);
/// It goes on for up to this long where readings are slow, as under an emulator.
const LONGEST_CALIBRATION: Duration = Duration::from_millis(20);
const ANCHOR_LIFE_NANOS: u64 = 8_000_000;

cfg_if::cfg_if! {
    if #[cfg(target_arch = "x86_64")] {
        #[inline(always)]
        pub(super) fn cycle_counter() -> u64 {
            // SAFETY: every x86-64 processor has `rdtsc`, and it touches no memory.
            unsafe { std::arch::x86_64::_rdtsc() }
        }

        fn counter_is_steady() -> bool {
            if cfg!(target_os = "linux") {
                // The kernel takes `tsc` off this list once it sees it drift or differ by core.
                std::fs::read_to_string("/sys/devices/system/clocksource/clocksource0/available_clocksource")
                    .is_ok_and(|sources| sources.split_whitespace().any(|source| source == "tsc"))
            } else {
                let invariant_tsc = 1 << 8;
                #[allow(unused_unsafe, reason = "newer compilers call it safe")]
                // SAFETY: every x86-64 processor has `cpuid`, and it touches no memory.
                let power = unsafe { std::arch::x86_64::__cpuid(0x8000_0007) };
                power.edx & invariant_tsc != 0
            }
        }
    } else if #[cfg(target_arch = "aarch64")] {
        #[inline(always)]
        pub(super) fn cycle_counter() -> u64 {
            let ticks;
            // SAFETY: the virtual counter is readable from user code, and this touches no memory.
            unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nomem, nostack)) };
            ticks
        }

        /// The architecture requires one steady counter for all cores.
        fn counter_is_steady() -> bool {
            true
        }
    } else {
        pub(super) fn cycle_counter() -> u64 {
            0
        }

        fn counter_is_steady() -> bool {
            false
        }
    }
}

/// Where ticks come from. Each stream keeps a copy.
#[derive(Clone, Copy)]
pub(super) struct Ticker {
    has_counter: bool,
    origin: Instant,
}

impl Ticker {
    #[inline(always)]
    pub(super) fn now(&self) -> u64 {
        if self.has_counter { cycle_counter() } else { self.nanos() }
    }

    /// Whether `now` is the [`cycle_counter`].
    pub(super) fn has_counter(&self) -> bool {
        self.has_counter
    }

    #[cold]
    pub(super) fn nanos(&self) -> u64 {
        self.nanos_at(Instant::now())
    }

    #[inline]
    pub(super) fn nanos_at(&self, instant: Instant) -> u64 {
        instant.saturating_duration_since(self.origin).as_nanos() as u64
    }
}

pub(super) struct Clock {
    pub(super) ticker: Ticker,
    /// The Unix time of the origin, in nanoseconds.
    pub(super) unix_origin: u64,
    first: Reading<u64>,
    rate: AtomicU64,
}

/// The time of one tick count, and how to go on from there.
pub(super) struct Anchor {
    pub(super) nanos: u64,
    pub(super) rate: u64,
    /// For how many ticks it may be used.
    pub(super) life: u64,
}

impl Clock {
    pub(super) fn start() -> Self {
        Self::start_with(counter_is_steady())
    }

    fn start_with(has_counter: bool) -> Self {
        let ticker = Ticker { has_counter, origin: Instant::now() };
        let first = read_between(|| ticker.now(), || ticker.nanos());
        let wall = read_between(|| ticker.nanos(), SystemTime::now);
        let unix_now = wall.value.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let unix_origin = (unix_now.as_nanos() as u64).saturating_sub(wall.ticks);
        let clock = Self { ticker, unix_origin, first, rate: AtomicU64::new(ONE) };
        if has_counter {
            let mut now = clock.read();
            while !ends_calibration(&clock.first, &now) {
                now = clock.read();
            }
            clock.rate.store(clock.rate_until(&now), Relaxed);
        }
        clock
    }

    /// Anchors `ticks`, which was read a moment ago.
    pub(super) fn anchor(&self, ticks: u64) -> Anchor {
        let (nanos, rate) = if self.ticker.has_counter {
            let now = self.read();
            let rate = self.refined_rate(&now);
            let since = (u128::from(now.ticks.saturating_sub(ticks)) * u128::from(rate)) >> 32;
            (now.value.saturating_sub(since as u64), rate)
        } else {
            (ticks, ONE)
        };
        Anchor { nanos, rate, life: (ANCHOR_LIFE_NANOS * ONE / rate).clamp(1, TICK_RANGE) }
    }

    fn read(&self) -> Reading<u64> {
        read_between(|| self.ticker.now(), || self.ticker.nanos())
    }

    fn rate_until(&self, now: &Reading<u64>) -> u64 {
        let nanos = now.value.saturating_sub(self.first.value);
        let ticks = now.ticks.wrapping_sub(self.first.ticks).max(1);
        (((u128::from(nanos) << 32) / u128::from(ticks)) as u64).max(1)
    }

    fn refined_rate(&self, now: &Reading<u64>) -> u64 {
        let (known, measured) = (self.rate.load(Relaxed), self.rate_until(now));
        // A large change means that the machine slept or moved, not that we know better.
        if known.abs_diff(measured) > known / 50 {
            return known;
        }
        self.rate.store(measured, Relaxed);
        measured
    }
}

struct Reading<T> {
    ticks: u64,
    /// How many ticks it took.
    width: u64,
    value: T,
}

/// The first rate has to be close, since a later one that differs much from it is not believed.
fn ends_calibration(first: &Reading<u64>, now: &Reading<u64>) -> bool {
    let elapsed = Duration::from_nanos(now.value.saturating_sub(first.value));
    let is_precise =
        first.width.saturating_add(now.width) <= now.ticks.wrapping_sub(first.ticks) / 100;
    elapsed >= if is_precise { FIRST_CALIBRATION } else { LONGEST_CALIBRATION }
}

/// Reads `clock` between two tick counts. The narrowest of three tries is one that no interrupt
/// or cold cache has stretched.
fn read_between<T>(ticks: impl Fn() -> u64, clock: impl Fn() -> T) -> Reading<T> {
    let attempt = || {
        let (before, value) = (ticks(), clock());
        let width = ticks().wrapping_sub(before);
        Reading { ticks: before.wrapping_add(width / 2), width, value }
    };
    let narrower = |a: Reading<T>, b: Reading<T>| if a.width <= b.width { a } else { b };
    narrower(narrower(attempt(), attempt()), attempt())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slow_readings_make_the_calibration_longer_but_not_endless() {
        let at = |micros: u64, width| Reading { ticks: micros * 1000, width, value: micros * 1000 };
        let ends =
            |widths: [u64; 2], micros| ends_calibration(&at(0, widths[0]), &at(micros, widths[1]));
        assert!(!ends([40, 40], 99) && ends([40, 40], 100));
        for widths in [[20_000, 0], [0, 20_000]] {
            assert!(!ends(widths, 1999) && ends(widths, 2000));
        }
        assert!(ends([u64::MAX, 1], 20_000));
    }

    #[test]
    fn either_source_of_ticks_agrees_with_the_monotonic_clock() {
        for has_counter in [false, counter_is_steady()] {
            let clock = Clock::start_with(has_counter);
            let base = clock.ticker.now();
            let anchor = clock.anchor(base);
            std::thread::sleep(Duration::from_millis(2));
            let (before, ticks, after) =
                (clock.ticker.nanos(), clock.ticker.now(), clock.ticker.nanos());
            let nanos =
                anchor.nanos + ((u128::from(ticks - base) * u128::from(anchor.rate)) >> 32) as u64;
            // An emulator's counter moves by microseconds, which is a hundredth of the calibration.
            let slack = after / 40;
            assert!((before - slack..after + slack).contains(&nanos), "{before} {nanos} {after}");
        }
    }
}
