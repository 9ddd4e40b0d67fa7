//! Finds the same collective in the traces of two ranks.
//!
//! Where the producer numbers them, the numbers say. Otherwise: a collective ends at about the same
//! moment on all its ranks. So its two records are those whose ends are nearest, once the difference
//! between the two clocks is taken off. That difference is the one under which the most of them pair.
//! Order alone would not do, since a trace may be sampled.

use super::pace::Collective;
use crate::intervals::median;
use crate::sorting::Arrange;
use crate::units::Nanos;
use rustc_hash::FxHashMap;

/// Ends may differ by this much, or by a twentieth of the collective's length.
const TOLERANCE: Nanos = 100_000;
/// Guesses at the clocks' difference come from this many collectives, and are tried on this many.
const GUESSED_FROM: usize = 12;
const TRIED_ON: usize = 100;
/// Clocks drift, so each pair's difference is judged from this many on either side.
const NEIGHBOURS: usize = 4;

/// The places of one collective in two lists.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub(super) ours: usize,
    pub(super) theirs: usize,
}

/// Two ranks' collectives of one group, each by end.
#[derive(Clone, Copy)]
pub(super) struct Lists<'a> {
    pub(super) ours: &'a [Collective],
    pub(super) theirs: &'a [Collective],
    /// How far their times are ahead of ours, if the two clocks agree.
    pub(super) by_the_clocks: Nanos,
}

impl Lists<'_> {
    /// Each pair, with how far their times are ahead of ours there.
    pub(super) fn pair(self) -> Vec<(Pair, Nanos)> {
        let pairs = self.by_numbers().or_else(|| self.in_order()).unwrap_or_else(|| self.by_ends());
        pairs.iter().copied().zip(self.ahead(&pairs)).collect()
    }

    fn ahead(self, pairs: &[Pair]) -> Vec<Nanos> {
        let width = 2 * NEIGHBOURS + 1;
        let at =
            |place: usize| {
                let from = place.saturating_sub(NEIGHBOURS).min(pairs.len().saturating_sub(width));
                let around = pairs[from..].iter().take(width);
                median(around.map(|pair| {
                    self.theirs[pair.theirs].end.saturating_sub(self.ours[pair.ours].end)
                }))
            };
        (0..pairs.len()).filter_map(at).collect()
    }

    fn by_numbers(self) -> Option<Vec<Pair>> {
        let numbered =
            |(place, one): (usize, &Collective)| Some(((one.sequence?, one.name), place));
        let places: FxHashMap<_, _> =
            self.theirs.iter().enumerate().map(numbered).collect::<Option<_>>()?;
        // A batch of collectives may share one number.
        (places.len() == self.theirs.len()).then_some(())?;
        let ours: Vec<_> = self.ours.iter().enumerate().map(numbered).collect::<Option<_>>()?;
        Some(
            ours.into_iter()
                .filter_map(|(key, ours)| Some(Pair { ours, theirs: *places.get(&key)? }))
                .collect(),
        )
    }

    /// Pairs the first with the first and so on, if nearly all then end together.
    fn in_order(self) -> Option<Vec<Pair>> {
        let Self { ours, theirs, by_the_clocks } = self;
        let are_alike =
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| a.name == b.name);
        are_alike.then_some(())?;
        let pairs: Vec<_> =
            (0..ours.len()).map(|place| Pair { ours: place, theirs: place }).collect();
        let ahead = self.ahead(&pairs);
        let together =
            (0..pairs.len()).filter(|&n| end_together(ours[n], theirs[n], ahead[n])).count();
        let is_best = together >= self.matches(by_the_clocks).len();
        (together * 10 >= pairs.len() * 8 && is_best).then_some(pairs)
    }

    fn by_ends(self) -> Vec<Pair> {
        let sample = Self { ours: &self.ours[..self.ours.len().min(TRIED_ON)], ..self };
        let score = |ahead| sample.matches(ahead).len();
        let mut best = self.by_the_clocks;
        let mut best_score = score(best);
        // Where the recordings began at different times, the clocks may be right though the sample has no pair.
        let by_the_clocks = self.matches(best);
        if best_score * 2 >= sample.ours.len().min(self.theirs.len())
            || by_the_clocks.len() * 4 >= self.ours.len().max(TRIED_ON)
        {
            return by_the_clocks;
        }
        let mut guesses = Vec::new();
        for our in self.ours.iter().take(GUESSED_FROM) {
            let alike =
                self.theirs.iter().take(GUESSED_FROM).filter(|their| their.name == our.name);
            guesses.extend(alike.map(|their| their.end.saturating_sub(our.end)));
        }
        guesses.arrange_by_key(|ahead| ahead.abs_diff(self.by_the_clocks));
        for ahead in guesses {
            // Any guess pairs the two that it comes from, and may pair another by chance.
            if score(ahead) > best_score.max(2) {
                best = ahead;
                best_score = score(ahead);
            }
        }
        self.matches(best)
    }

    /// The pairs of which each is the other's nearest.
    fn matches(self, ahead: Nanos) -> Vec<Pair> {
        let partner = |(ours, our): (usize, &Collective)| {
            let theirs = nearest(self.theirs, our.end.saturating_add(ahead))?;
            let their = self.theirs[theirs];
            let is_mutual = nearest(self.ours, their.end.saturating_sub(ahead)) == Some(ours);
            (is_mutual && their.name == our.name && end_together(*our, their, ahead))
                .then_some(Pair { ours, theirs })
        };
        self.ours.iter().enumerate().filter_map(partner).collect()
    }
}

fn end_together(our: Collective, their: Collective, ahead: Nanos) -> bool {
    let longer = (our.end - our.start).max(their.end - their.start);
    their.end.saturating_sub(ahead).abs_diff(our.end) <= TOLERANCE.max(longer / 20) as u64
}

fn nearest(all: &[Collective], end: Nanos) -> Option<usize> {
    let after = all.partition_point(|one| one.end < end);
    (after.saturating_sub(1)..all.len().min(after + 1))
        .min_by_key(|place| all[*place].end.abs_diff(end))
}
