//! Decides whether some ranks hold the others back, or the load moves from rank to rank.

use super::chores::Chore;
use super::pace::{Doing, Pace};
use super::rounds::Round;
use crate::intervals::{Interval, median, total};
use crate::sorting::Arrange;
use crate::units::{Nanos, share};
use std::cmp::Reverse;

/// Ranks are named if they cost this share of the time.
const COSTLY: f64 = 0.05;
/// If they are slower all through the run, this share is enough.
const HABITUAL: f64 = 0.02;
/// That is seen in so many parts of the run. Chance puts one rank first in all of them once in 32 or less.
const PARTS: usize = 6;
/// They must also account for this share of all the waiting. Otherwise it is the load that moves.
const OF_ALL_WAITING: f64 = 0.6;
/// Less than this in all is never worth a word.
pub(super) const LEAST: Nanos = 100_000;

pub(super) struct Blame {
    /// For each rank, how much more work of its own it had than the mean.
    pub(super) excess: Vec<Nanos>,
    /// The places of the ranks that hold the others back, in order.
    pub(super) stragglers: Vec<usize>,
    /// The time that spreading their work would gain, and the round in which that is the most.
    pub(super) gain: Nanos,
    pub(super) worst: Interval,
    pub(super) worst_file: usize,
    /// What an even load in every round would gain beyond that.
    pub(super) imbalance: Nanos,
    /// The time of all the rounds.
    pub(super) time: Nanos,
}

impl Blame {
    pub(super) fn new(rounds: &[Round], rank_count: usize) -> Self {
        let of_rank = |rank: usize| total(rounds.iter().map(|round| round.excess[rank]));
        let excess: Vec<_> = (0..rank_count).map(of_rank).collect();
        let waiting = total(rounds.iter().map(Round::loss));
        let time = total(rounds.iter().map(|round| round.when.length()));

        // The candidates are those above the widest gap.
        let mut order: Vec<_> = (0..rank_count).collect();
        order.arrange_by_key(|rank| Reverse(excess[*rank]));
        let gap_after = |count: usize| excess[order[count - 1]] - excess[order[count]];
        let count = (1..rank_count).rev().max_by_key(|count| gap_after(*count)).unwrap_or(1);
        let most = excess[order[0]];
        let stand_apart = count <= rank_count / 2 && gap_after(count) >= most / 2;
        let cost = share(most, time);
        let is_costly =
            cost >= COSTLY || (cost >= HABITUAL && is_a_habit(rounds, order[count - 1]));
        let are_guilty =
            stand_apart && is_costly && most >= LEAST && share(most, waiting) >= OF_ALL_WAITING;

        let mut stragglers = order[..if are_guilty { count } else { 0 }].to_vec();
        let theirs = |round: &Round| stragglers.iter().map(|rank| round.excess[*rank]).max();
        let worst = rounds.iter().max_by_key(|round| theirs(round).unwrap_or(round.loss()));
        let gain = if are_guilty { most } else { 0 };
        let worst_file = worst.map_or(0, |round| round.file);
        let worst = worst.map(|round| round.when).unwrap_or_default();
        stragglers.sort_unstable();
        Self { excess, stragglers, gain, worst, worst_file, imbalance: waiting - gain, time }
    }

    fn slowest(&self) -> Option<usize> {
        self.stragglers.iter().copied().max_by_key(|rank| self.excess[*rank])
    }

    /// A host does part of a chore while its device still has work. Spread over all hosts, more of the
    /// stragglers' chore would be hidden so, and the gain is up to all that the others wait.
    pub(super) fn allow_for_hiding(&mut self, chore: &Chore) {
        let Some(slowest) = self.slowest() else { return };
        let peers = self.excess.len() - self.stragglers.len();
        let waited = self.gain / peers as Nanos * self.excess.len() as Nanos;
        self.gain = self.gain.max(chore.excess(slowest, self.time).min(waited));
    }

    /// What the stragglers spent longer on than the others did, and by how much.
    pub(super) fn what_took_longer<'p>(&self, paces: &[&'p Pace]) -> Option<(&'p Doing, Nanos)> {
        let slowest = self.slowest()?;
        let peers = || (0..paces.len()).filter(|rank| self.stragglers.binary_search(rank).is_err());
        let more = |(doing, time): &(Doing, Nanos)| {
            let of_peer = |peer: usize| {
                paces[peer].activities.iter().find(|one| one.0 == *doing).map_or(0, |one| one.1)
            };
            time - median(peers().map(of_peer)).unwrap_or(0)
        };
        let activities = &paces[slowest].activities;
        let of_ops = activities.iter().filter(|one| matches!(one.0, Doing::OnTheDevice(_)));
        let of_all_ops = total(of_ops.map(|one| more(one).max(0)));
        let most = activities.iter().map(more).max()?.max(of_all_ops);
        // One op is a better answer than all kernels, if it has most of their difference.
        let named =
            activities.iter().filter(|one| one.0 != Doing::AllKernels && more(one) >= most / 3 * 2);
        let chosen = named
            .max_by_key(|one| more(one))
            .or_else(|| activities.iter().max_by_key(|one| more(one)))?;
        (more(chosen) >= self.gain / 3).then(|| (&chosen.0, more(chosen)))
    }
}

/// Whether a rank has at least a third of its mean excess in every part of the run.
fn is_a_habit(rounds: &[Round], rank: usize) -> bool {
    let whole = total(rounds.iter().map(|round| round.excess[rank]));
    let mut parts = (0..PARTS)
        .map(|part| &rounds[rounds.len() * part / PARTS..rounds.len() * (part + 1) / PARTS]);
    parts.all(|part| {
        total(part.iter().map(|round| round.excess[rank])) >= whole / (3 * PARTS as Nanos)
    })
}
