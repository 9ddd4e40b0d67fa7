//! The counts and examples of a search, in memory that does not grow with the candidates.
//!
//! Each `count_` method says whether the candidate is worth formatting for the `keep_` method.

use crate::reason::Reason;
use crate::summary::{Failures, Refusals, Stage, Summary, Timing};
use std::cmp::Reverse;
use std::time::Duration;

const FASTEST_KEPT: usize = 10;
const MISSES_KEPT: usize = 5;
const KINDS_OF_FAILURE: usize = 16;

#[derive(Default)]
pub(super) struct Tally {
    admitted: u64,
    timed: u64,
    /// One for each name, of which the source has only so many.
    refusals: Vec<(&'static str, u64, Option<Reason>)>,
    failures: Vec<Failures>,
    fastest: Vec<Timing>,
    slowest: Option<Timing>,
    misses: Vec<(Closeness, Reason)>,
    pub(super) chosen: Option<String>,
}

/// How near a refused candidate came.
#[derive(Clone, Copy)]
pub(super) struct Closeness {
    pub(super) passed: u32,
    pub(super) gap: f64,
}

impl Closeness {
    fn beats(self, other: Self) -> bool {
        (other.passed, self.gap) < (self.passed, other.gap)
    }
}

impl Tally {
    pub(super) fn count_admitted(&mut self) {
        self.admitted += 1;
    }

    pub(super) fn count_refusal(&mut self, name: &'static str, closeness: Closeness) -> bool {
        let Some((_, count, _)) = self.refusals.iter_mut().find(|(known, ..)| *known == name)
        else {
            self.refusals.push((name, 1, None));
            return true;
        };
        *count += 1;
        let farthest = self.misses.get(MISSES_KEPT - 1);
        self.timed == 0 && farthest.is_none_or(|(farthest, _)| closeness.beats(*farthest))
    }

    pub(super) fn keep_refusal(&mut self, reason: Reason, closeness: Closeness) {
        if let Some((.., example)) = self.refusals.iter_mut().find(|it| it.0 == reason.name()) {
            example.get_or_insert_with(|| reason.clone());
        }
        let place = self.misses.partition_point(|(kept, _)| !closeness.beats(*kept));
        self.misses.insert(place, (closeness, reason));
        self.misses.truncate(MISSES_KEPT);
    }

    pub(super) fn add_failure(&mut self, stage: Stage, candidate: String, error: &str) {
        let is_mixed = self.failures.len() >= KINDS_OF_FAILURE;
        // A stage's mixed group comes after all its others.
        let fits = |kept: &&mut Failures| {
            kept.stage == stage && (kept.is_mixed || kind(&kept.error).eq(kind(error)))
        };
        match self.failures.iter_mut().find(fits) {
            Some(kept) => kept.count += 1,
            None => {
                let error = error.into();
                self.failures.push(Failures { stage, count: 1, candidate, error, is_mixed });
            }
        }
    }

    pub(super) fn count_timing(&mut self, time: Duration) -> bool {
        self.timed += 1;
        self.fastest.get(FASTEST_KEPT - 1).is_none_or(|last| time < last.time)
            || self.is_slowest(time)
    }

    fn is_slowest(&self, time: Duration) -> bool {
        self.slowest.as_ref().is_none_or(|slowest| time > slowest.time)
    }

    pub(super) fn keep_timing(&mut self, timing: Timing) {
        if self.is_slowest(timing.time) {
            self.slowest = Some(timing.clone());
        }
        let place = self.fastest.partition_point(|kept| kept.time <= timing.time);
        self.fastest.insert(place, timing);
        self.fastest.truncate(FASTEST_KEPT);
    }

    pub(super) fn into_summary(mut self, name: &str, elapsed: Duration) -> Summary {
        let refused = self.refusals.iter().map(|(_, count, _)| count).sum();
        let failed = self.failures.iter().map(|failures| failures.count).sum();
        self.refusals.sort_by_key(|&(name, count, _)| (Reverse(count), name));
        self.failures.sort_by_key(|failures| (failures.is_mixed, Reverse(failures.count)));
        if self.admitted > failed {
            self.misses.clear();
        }
        let refusals = self.refusals.into_iter();
        Summary {
            name: name.into(),
            is_recorded: true,
            tried: self.admitted + refused,
            refused,
            failed,
            timed: self.timed,
            untimed: self.admitted - failed - self.timed,
            refusals: refusals
                .filter_map(|(_, count, example)| Some(Refusals { count, example: example? }))
                .collect(),
            failures: self.failures,
            winner: self.chosen.or_else(|| Some(self.fastest.first()?.candidate.clone())),
            fastest: self.fastest,
            slowest: self.slowest,
            nearest_misses: self.misses.into_iter().map(|(_, reason)| reason).collect(),
            elapsed,
        }
    }
}

/// What errors of one kind share: the first line, less the sizes that differ by candidate. A
/// negative number is a status code, and stays.
fn kind(error: &str) -> impl Iterator<Item = &str> {
    let words = error.lines().next().unwrap_or_default().split_whitespace();
    words.filter(|word| word.contains('-') || !word.starts_with(|it: char| it.is_ascii_digit()))
}
