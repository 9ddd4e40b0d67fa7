//! The counts and examples of a search, in memory that does not grow with the candidates.
//!
//! Each `count_` method says whether the candidate is worth formatting for the `keep_` method.

use crate::reason::Reason;
use crate::summary::{Failures, Refusals, Stage, Summary, Timing};
use crate::text::is_of_a_kind;
use std::cmp::Reverse;
use std::panic::Location;
use std::time::Duration;

const FASTEST_KEPT: usize = 10;
const MISSES_KEPT: usize = 5;
const KINDS_OF_FAILURE: usize = 16;
/// For each call of `refuse` in the source. One call may report every variant of a large enum.
const KINDS_OF_REASON: usize = 64;

#[derive(Default)]
pub(super) struct Tally {
    admitted: u64,
    timed: u64,
    /// One for each name, of which the source has only so many.
    refusals: Vec<(&'static str, u64, Option<Reason>)>,
    /// Those of `Search::refuse`.
    given_reasons: Vec<GivenReason>,
    failures: Vec<Failures>,
    fastest: Vec<Timing>,
    slowest: Option<Timing>,
    misses: Vec<(Closeness, Reason)>,
    pub(super) chosen: Option<String>,
}

/// The candidates that one call of `Search::refuse` turned down for one kind of reason.
struct GivenReason {
    place: &'static Location<'static>,
    text: String,
    count: u64,
    is_mixed: bool,
    /// The first of them, once it has been formatted.
    example: Option<Reason>,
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

    /// For the first reason of its kind, gives the index that `keep_given_reason` takes.
    pub(super) fn count_given_reason(
        &mut self,
        place: &'static Location<'static>,
        text: &str,
    ) -> Option<usize> {
        let mut kinds = 0;
        // A place's mixed group comes after all its others.
        for kept in self.given_reasons.iter_mut().filter(|kept| kept.place == place) {
            if kept.is_mixed || is_of_a_kind(&kept.text, text) {
                kept.count += 1;
                return None;
            }
            kinds += 1;
        }
        let is_mixed = kinds >= KINDS_OF_REASON;
        let first = GivenReason { place, text: text.into(), count: 1, is_mixed, example: None };
        self.given_reasons.push(first);
        Some(self.given_reasons.len() - 1)
    }

    pub(super) fn keep_given_reason(&mut self, index: usize, example: Reason) {
        self.given_reasons[index].example = Some(example);
    }

    pub(super) fn add_failure(&mut self, stage: Stage, candidate: String, error: &str) {
        let is_mixed = self.failures.len() >= KINDS_OF_FAILURE;
        // A stage's mixed group comes after all its others.
        let fits = |kept: &&mut Failures| {
            kept.stage == stage && (kept.is_mixed || is_of_a_kind(&kept.error, error))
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
        let checked = self.refusals.into_iter().filter_map(|(_, count, example)| {
            Some(Refusals { count, example: example?, is_mixed: false })
        });
        let given = self.given_reasons.into_iter().filter_map(|given| {
            Some(Refusals { count: given.count, example: given.example?, is_mixed: given.is_mixed })
        });
        let mut refusals: Vec<_> = checked.chain(given).collect();
        refusals.sort_by_key(|group| (group.is_mixed, Reverse(group.count), group.example.name()));
        let refused = refusals.iter().map(|group| group.count).sum();
        let failed = self.failures.iter().map(|failures| failures.count).sum();
        self.failures.sort_by_key(|failures| (failures.is_mixed, Reverse(failures.count)));
        if self.admitted > failed {
            self.misses.clear();
        }
        Summary {
            name: name.into(),
            is_recorded: true,
            tried: self.admitted + refused,
            refused,
            failed,
            timed: self.timed,
            untimed: self.admitted - failed - self.timed,
            refusals,
            failures: self.failures,
            winner: self.chosen.or_else(|| Some(self.fastest.first()?.candidate.clone())),
            fastest: self.fastest,
            slowest: self.slowest,
            nearest_misses: self.misses.into_iter().map(|(_, reason)| reason).collect(),
            elapsed,
            how_to_record: String::new(),
        }
    }
}
