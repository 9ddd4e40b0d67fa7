//! The last `CLOCK` of a stream's chunk, from which its records count their ticks.

use super::clock::{Ticker, cycle_counter};

/// The default holds for no tick, as at the start of a chunk.
#[derive(Default)]
pub(super) struct LastAnchor {
    ticks: u64,
    /// For how many ticks it holds.
    life: u64,
    /// The same, but 0 where ticks are not the cycle counter's. So one test covers both.
    counter_life: u64,
    /// Where its record is in the chunk.
    pub(super) at: u32,
}

impl LastAnchor {
    pub(super) fn new(ticker: &Ticker, ticks: u64, life: u64, at: u32) -> Self {
        Self { ticks, life, counter_life: if ticker.has_counter() { life } else { 0 }, at }
    }

    /// The ticks from it to now, if it still holds and they can be had without a call.
    #[inline(always)]
    pub(super) fn ticks_quickly(&self) -> Option<u32> {
        let ticks = cycle_counter().wrapping_sub(self.ticks);
        (ticks < self.counter_life).then_some(ticks as u32)
    }

    /// The ticks from it to `now`, if it holds that long.
    #[inline(always)]
    pub(super) fn ticks_until(&self, now: u64) -> Option<u32> {
        let ticks = now.wrapping_sub(self.ticks);
        (ticks < self.life).then_some(ticks as u32)
    }
}
