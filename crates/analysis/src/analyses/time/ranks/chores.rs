//! Tells a rank's fault from a chore that every host has, such as loading a batch.
//!
//! A device that waits for its host is stalled, and that is its rank's own time. But the rank whose
//! host happens to be behind shows all of the stall, while its peers spend theirs inside a collective:
//!
//! ```text
//! rank 0   host   |....load_batch....|            rank 1   host       |....load_batch....|
//!          device |.....waits in all_reduce.|              device |all_reduce|..stalled..|
//! ```
//!
//! So ranks are compared by how long the chore took, whether or not a device showed it.

use super::super::loss::UNMARKED;
use super::pace::{ChoreTimes, Doing, Pace};
use crate::conventions::host::is_compiling;
use crate::intervals::{median, total};
use crate::sorting::Arrange;
use crate::units::{Nanos, share};
use std::collections::BTreeMap;

/// Healthy hosts differ by up to this factor.
const SAME_SPEED: f64 = 1.1;
/// A chore's time also varies from step to step, so that its mean over a few may differ by this one.
const BY_CHANCE: f64 = 1.5;
/// A chore that moves from rank to rank makes them wait for as long as it takes on average, or longer.
/// One that all have in each step causes less waiting than this share of that.
const IN_EVERY_STEP: f64 = 0.75;

/// The name behind most of a job's stalls, if there is one.
pub(super) fn costliest<'a>(paces: &[&'a Pace]) -> Option<&'a str> {
    let mut stalls = BTreeMap::<&str, Nanos>::new();
    for (doing, time) in paces.iter().flat_map(|pace| &pace.activities) {
        if let Doing::OnTheHost(name) = doing {
            *stalls.entry(name).or_default() += time;
        }
    }
    let all = total(stalls.values().copied());
    stalls.into_iter().find(|(_, time)| *time > all / 2).map(|(name, _)| name)
}

pub(super) struct Chore<'a> {
    pub(super) name: &'a str,
    /// For each rank.
    times: Vec<ChoreTimes>,
    step: Nanos,
}

impl<'a> Chore<'a> {
    pub(super) fn new(name: &'a str, paces: &[&Pace]) -> Option<Self> {
        let time_on = |pace: &&Pace| {
            let found = pace.chores.iter().find(|(chore, _)| **chore == *name);
            found.map(|(_, times)| *times).unwrap_or_default()
        };
        let steps = paces.iter().flat_map(|pace| &pace.steps).map(|(_, step)| step.when.length());
        let whole = || median(paces.iter().map(|pace| pace.steady.when.length()));
        let step = median(steps).or_else(whole)?;
        Some(Self { name, times: paces.iter().map(time_on).collect(), step })
    }

    /// Whether it is why ranks `waited` so long in that `time`, and no rank is to blame for it. None
    /// is for compiling, which follows from the input.
    pub(super) fn is_everyones(&self, waited: Nanos, time: Nanos) -> bool {
        let mut times = self.times.clone();
        times.arrange_by_key(|times| times.in_a_step);
        let usual = times[(times.len() - 1) / 2];
        let slowest = times[times.len() - 1];
        let is_alike = share(slowest.in_a_step, usual.in_a_step) <= BY_CHANCE
            && share(slowest.quick, usual.slow) <= SAME_SPEED;
        let is_in_every_step = share(waited, time) <= IN_EVERY_STEP * share(self.mean(), self.step);
        // Launching, and catching up after a synchronisation, have no slice to compare. They are
        // as slow as the host is.
        let is_the_hosts_speed = slowest.in_a_step == 0
            && self.name != UNMARKED
            && 1.0 + share(waited, time) <= SAME_SPEED;
        let is_shared = (is_alike && is_in_every_step) || is_the_hosts_speed;
        waited > 0 && (is_compiling(self.name) || is_shared)
    }

    /// How much longer it takes on `rank` than on average, in that `time`.
    pub(super) fn excess(&self, rank: usize, time: Nanos) -> Nanos {
        (share(self.times[rank].in_a_step - self.mean(), self.step) * time as f64) as Nanos
    }

    fn mean(&self) -> Nanos {
        total(self.times.iter().map(|times| times.in_a_step)) / self.times.len() as Nanos
    }
}
