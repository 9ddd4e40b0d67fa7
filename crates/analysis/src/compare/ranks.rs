//! Whether a job's step has changed through the ranks' own work, and through whose.

use super::run::Run;
use crate::sorting::Arrange;
use crate::units::Nanos;
use serde::Serialize;
use std::collections::BTreeMap;

/// Own work explains a change if it has this share of it.
const EXPLAINS: f64 = 0.5;
/// A rank stands out if its own work has changed by this many times the median rank's.
const STANDS_OUT: f64 = 2.0;

/// The rank whose own work, without its waits for the others, has changed far more than theirs.
#[derive(Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/reference/report-json.md")]
pub struct RankChange {
    pub rank: u64,
    pub before_ns: Nanos,
    pub after_ns: Nanos,
}

/// Each rank that both sides have, with its share of the step's change. The least is first.
pub(super) struct OwnWork(Vec<(f64, RankChange)>);

impl OwnWork {
    pub(super) fn new(sides: [&[Run]; 2]) -> Self {
        let mut steps = [0.0; 2];
        let mut own_times = BTreeMap::<u64, [f64; 2]>::new();
        for (side, runs) in sides.into_iter().enumerate() {
            for run in runs {
                steps[side] += run.pace.steady.figures.mean_ns as f64 / runs.len() as f64;
                for (number, rank) in &run.pace.members {
                    let Some(number) = number else { continue };
                    own_times.entry(*number).or_default()[side] +=
                        rank.own_time() / runs.len() as f64;
                }
            }
        }
        let change = steps[1] - steps[0];
        own_times.retain(|_, times| !times.contains(&0.0));
        if change == 0.0 || own_times.len() < 2 || !Run::are_alike(sides) {
            return Self(Vec::new());
        }
        let with_share = |(rank, [old, new]): (u64, [f64; 2])| {
            let [before_ns, after_ns] = [old, new].map(|time| time.round() as Nanos);
            ((new - old) / change, RankChange { rank, before_ns, after_ns })
        };
        let mut shares: Vec<_> = own_times.into_iter().map(with_share).collect();
        shares.arrange_by(|a, b| a.0.total_cmp(&b.0));
        Self(shares)
    }

    /// If so, the waits of the ranks have only followed.
    pub(super) fn explains_the_change(&self) -> bool {
        self.0.last().is_some_and(|(share, _)| *share >= EXPLAINS)
    }

    pub(super) fn leading_rank(mut self) -> Option<RankChange> {
        let (usual, _) = *self.0.get(self.0.len().checked_sub(1)? / 2)?;
        let (share, rank) = self.0.pop()?;
        (share >= EXPLAINS && share >= STANDS_OUT * usual).then_some(rank)
    }
}
