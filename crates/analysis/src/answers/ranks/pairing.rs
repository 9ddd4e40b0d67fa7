//! Finds the same collective in the traces of two ranks.
//!
//! A collective ends at about the same moment on all its ranks. So its two records are those whose
//! ends are nearest, once the difference between the two clocks is taken off. That difference is
//! the one under which the most of them pair. Order alone would not do, since a trace may be sampled.

use crate::intervals::median;
use crate::units::Nanos;

/// Ends may differ by this much, or by a twentieth of the collective's length.
const TOLERANCE: Nanos = 100_000;
/// Guesses at the clocks' difference come from this many collectives, and are tried on this many.
const GUESSED_FROM: usize = 12;
const TRIED_ON: usize = 100;
/// Clocks drift, so each pair's difference is judged from this many on either side.
const NEIGHBOURS: usize = 4;

/// Lists of them are by end.
#[derive(Clone, Copy)]
pub(super) struct Collective {
    pub(super) start: Nanos,
    pub(super) end: Nanos,
    /// A hash.
    pub(super) name: u64,
}

/// For each of `ours` that `theirs` has too: its place, and its start there on our clock.
pub(super) fn pair(ours: &[Collective], theirs: &[Collective]) -> Vec<(usize, Nanos)> {
    let pairs = in_order(ours, theirs).unwrap_or_else(|| by_ends(ours, theirs));
    let ahead = ahead(&pairs, ours, theirs);
    pairs
        .iter()
        .zip(ahead)
        .map(|(&(our, their), ahead)| (our, theirs[their].start.saturating_sub(ahead)))
        .collect()
}

/// How far their clock is ahead of ours at each pair.
fn ahead(pairs: &[(usize, usize)], ours: &[Collective], theirs: &[Collective]) -> Vec<Nanos> {
    let at = |place: usize| {
        let from =
            place.saturating_sub(NEIGHBOURS).min(pairs.len().saturating_sub(2 * NEIGHBOURS + 1));
        let around = pairs[from..].iter().take(2 * NEIGHBOURS + 1);
        median(around.map(|&(our, their)| theirs[their].end.saturating_sub(ours[our].end)))
    };
    (0..pairs.len()).filter_map(at).collect()
}

/// Pairs the first with the first and so on, if nearly all then end together.
fn in_order(ours: &[Collective], theirs: &[Collective]) -> Option<Vec<(usize, usize)>> {
    let are_alike =
        ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| a.name == b.name);
    let pairs: Vec<_> = (0..are_alike.then_some(ours.len())?).map(|place| (place, place)).collect();
    let ahead = ahead(&pairs, ours, theirs);
    let together =
        (0..pairs.len()).filter(|&it| end_together(ours[it], theirs[it], ahead[it])).count();
    (together * 10 >= pairs.len() * 8 && together >= matches(ours, theirs, 0).len())
        .then_some(pairs)
}

fn by_ends(ours: &[Collective], theirs: &[Collective]) -> Vec<(usize, usize)> {
    let sample = &ours[..ours.len().min(TRIED_ON)];
    let score = |ahead| matches(sample, theirs, ahead).len();
    let (mut best, mut best_score) = (0, score(0));
    if best_score * 2 < sample.len().min(theirs.len()) {
        let first = |all: &[Collective]| all[..all.len().min(GUESSED_FROM)].to_vec();
        let mut guesses = Vec::new();
        for our in first(ours) {
            let alike = first(theirs).into_iter().filter(|it| it.name == our.name);
            guesses.extend(alike.map(|their| their.end.saturating_sub(our.end)));
        }
        guesses.sort_by_key(|ahead| ahead.unsigned_abs());
        for ahead in guesses {
            // Any guess pairs the two that it comes from, and may pair another by chance.
            if score(ahead) > best_score.max(2) {
                (best, best_score) = (ahead, score(ahead));
            }
        }
    }
    matches(ours, theirs, best)
}

fn end_together(our: Collective, their: Collective, ahead: Nanos) -> bool {
    let longer = (our.end - our.start).max(their.end - their.start);
    their.end.saturating_sub(ahead).abs_diff(our.end) <= TOLERANCE.max(longer / 20) as u64
}

/// The pairs of which each is the other's nearest.
fn matches(ours: &[Collective], theirs: &[Collective], ahead: Nanos) -> Vec<(usize, usize)> {
    let partner = |(place, our): (usize, &Collective)| {
        let found = nearest(theirs, our.end.saturating_add(ahead))?;
        let their = theirs[found];
        let is_mutual = nearest(ours, their.end.saturating_sub(ahead)) == Some(place);
        (is_mutual && their.name == our.name && end_together(*our, their, ahead))
            .then_some((place, found))
    };
    ours.iter().enumerate().filter_map(partner).collect()
}

fn nearest(all: &[Collective], end: Nanos) -> Option<usize> {
    let after = all.partition_point(|it| it.end < end);
    (after.saturating_sub(1)..all.len().min(after + 1)).min_by_key(|it| all[*it].end.abs_diff(end))
}
