//! The steps of one rank, and what makes one the same step on another.

use super::super::turns::Turns;
use super::growth::{self, Growth};
use super::judge::{self, Verdict};
use crate::examined::{Examined, Rank};
use crate::units::Nanos;

/// The steps of one rank in one file.
#[derive(Default)]
pub(in super::super) struct RankSteps {
    pub(super) all: Vec<RankStep>,
    /// How many of the first went on warm-up.
    pub(in super::super) warm_up: usize,
    pub(super) are_end_to_end: bool,
    /// By place in `all`.
    pub(super) grew: Vec<(usize, Vec<Growth>)>,
}

pub(super) struct RankStep {
    pub(super) number: i64,
    pub(super) start: Nanos,
    pub(super) duration: Nanos,
}

pub(in super::super) fn find(rank: &Rank, turns: &Turns, file: &Examined) -> RankSteps {
    let durations: Vec<_> = turns.all.iter().map(|turn| turn.length()).collect();
    let Some(judged) = judge::judge(&durations) else { return RankSteps::default() };
    let steps = rank.marks.iter().zip(&turns.all).map(|(mark, turn)| RankStep {
        number: mark.number,
        start: file.timeline.since_start(turn.start),
        duration: turn.length(),
    });
    RankSteps {
        all: steps.collect(),
        warm_up: judged.verdicts.iter().take_while(|verdict| **verdict == Verdict::WarmUp).count(),
        are_end_to_end: turns.are_end_to_end,
        grew: growth::explain(rank, turns, &judged, file),
    }
}

/// How often the numbers have started again, and the number. It is the same step on every rank.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in super::super) struct StepId(u32, i64);

/// Gives each of a rank's steps its id, in order of time.
#[derive(Default)]
pub(in super::super) struct Numbering(Option<StepId>);

impl Numbering {
    pub(in super::super) fn next(&mut self, number: i64) -> StepId {
        let round = self.0.map_or(0, |StepId(round, last)| round + u32::from(number <= last));
        *self.0.insert(StepId(round, number))
    }
}
