//! Compares the times of two programs, each by one run or by several.
//!
//! ```text
//! run                     a trace or a folder: its `names`, its `pace` and its `flaws`
//! counters, renames       give the same work the same name in every run
//! samples                 one name in all runs, per step where it belongs to a loop
//! one_run, several_runs   the verdict on the step, and on each name
//! blame                   which names fail
//! explain, ranks, leaders which parts of the budget, which rank and which names account for the change
//! ```

mod blame;
mod change;
mod counters;
mod estimate;
mod explain;
mod flaws;
mod interruptions;
mod judge;
mod leaders;
mod names;
mod one_run;
mod pace;
mod ranks;
mod renames;
mod run;
mod samples;
mod several_runs;
mod times;

pub use change::{Change, Rules, Side, Verdict};
pub use explain::{Contribution, PartChange};
pub use flaws::{Flaw, FlawKind};
pub use ranks::RankChange;

use crate::analyses::time::UNMARKED;
use crate::intake::Reading;
use crate::intervals::median;
use crate::sorting::Arrange;
use crate::units::Nanos;
use anyhow::Result;
use judge::Judge;
use leaders::Scope;
use ranks::OwnWork;
use run::Run;
use serde::Serialize;
use std::path::PathBuf;

/// The result. Where it has two of a thing, the baseline's is first.
pub struct Comparison {
    /// That of a step if all runs have steps, and else that of all the work.
    pub pace: Change,
    /// What accounts for its change.
    pub parts: Vec<PartChange>,
    /// The same where there is no budget, or on `rank`.
    pub leading_names: Vec<Contribution>,
    /// If unmarked code is among the names of either, the function that Python's samples blame.
    pub unmarked_function: Option<String>,
    /// In a job, where the change lies.
    pub rank: Option<RankChange>,
    /// The gravest first, and then the largest.
    pub names: Vec<Change>,
    /// The gravest first.
    pub flaws: [Vec<Flaw>; 2],
    /// Medians over each side's runs.
    pub lengths: [Nanos; 2],
    /// See `lengths`.
    pub steps: [Nanos; 2],
    /// The verdict on it all.
    pub outcome: Outcome,
}

/// What a comparison comes to.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// The program that is judged did.
    Died,
    /// A side has another [`Flaw`], so no figure can be relied on.
    Incomplete,
    /// The step or a name is.
    Slower,
    /// The step or a name is.
    Uncertain,
    /// The step is.
    Faster,
    /// None of those.
    Unchanged,
}

/// Each path is one run: a trace, or a folder of its ranks' traces.
pub fn compare(paths: [&[PathBuf]; 2], reading: Reading, rules: &Rules) -> Result<Comparison> {
    let read = |path: &PathBuf| Run::read(path, reading);
    let mut runs: Vec<_> = paths.into_iter().flatten().map(read).collect::<Result<_>>()?;
    counters::merge(&mut runs);
    let former_names = renames::align(&mut runs);
    let sides = <[_; 2]>::from(runs.split_at(paths[0].len()));
    let flaws = [0, 1].map(|side| {
        let of_run =
            |run: &Run| run.flaws.clone().into_iter().chain(run.flaw_beside(sides[1 - side]));
        let mut flaws: Vec<_> = sides[side].iter().flat_map(of_run).collect();
        flaws.arrange_by_key(|flaw| flaw.kind);
        flaws
    });

    let own_work = OwnWork::new(sides);
    let judge = Judge::new(sides, rules, own_work.explains_the_change());
    let (mut pace, judged) = judge.judge(&former_names)?;
    let of_pace: Vec<_> =
        judged.iter().filter(|name| name.change.per_step == pace.per_step).collect();
    let has_budgets = Run::are_alike(sides);
    let unmarked = Scope { sides, rank: None }.unmarked();
    let parts =
        if has_budgets { explain::parts(sides, &of_pace, &judged, unmarked) } else { Vec::new() };
    let rank = own_work.leading_rank();
    let scope = Scope { sides, rank: rank.as_ref().map(|leading| leading.rank) };
    let leading_names = match parts.is_empty() || rank.is_some() {
        true => scope.leaders(&of_pace, &judged, pace.change),
        false => Vec::new(),
    };
    let of_parts = parts.iter().flat_map(|part| &part.names).filter(|_| rank.is_none());
    let is_unmarked = leading_names.iter().chain(of_parts).any(|one| one.name == UNMARKED);
    let unmarked_function = is_unmarked.then(|| scope.unmarked_function(pace.change)).flatten();

    let mut names: Vec<_> = judged.into_iter().map(|name| name.change).collect();
    let gravity = |name: &Change| {
        (!name.regression, name.verdict.min(Verdict::Inherited), !(name.is_op && name.regression))
    };
    names.arrange_by(|a, b| {
        gravity(a).cmp(&gravity(b)).then(b.change.abs().total_cmp(&a.change.abs()))
    });
    let outcome = outcome(&pace, &names, &flaws, rules);
    if matches!(outcome, Outcome::Died | Outcome::Incomplete) {
        pace.set(Verdict::Uncertain);
    }
    let medians =
        |of_run: fn(&Run) -> Nanos| sides.map(|runs| median(runs.iter().map(of_run)).unwrap_or(0));
    Ok(Comparison {
        rank,
        pace,
        parts,
        leading_names,
        unmarked_function,
        names,
        flaws,
        lengths: medians(|run| run.length),
        steps: medians(|run| run.pace.steps.len() as Nanos),
        outcome,
    })
}

fn outcome(pace: &Change, names: &[Change], flaws: &[Vec<Flaw>; 2], rules: &Rules) -> Outcome {
    let is_the_question = rules.are_about_the_program();
    if flaws[1].iter().any(|flaw| flaw.kind == FlawKind::Died) {
        Outcome::Died
    } else if flaws.iter().any(|of_side| !of_side.is_empty()) {
        Outcome::Incomplete
    } else if pace.regression || names.iter().any(|name| name.regression) {
        Outcome::Slower
    } else if is_the_question && pace.verdict == Verdict::Faster {
        Outcome::Faster
    } else if (is_the_question && pace.verdict == Verdict::Uncertain)
        || names.iter().any(|name| name.verdict == Verdict::Uncertain && !name.is_slight)
    {
        Outcome::Uncertain
    } else {
        Outcome::Unchanged
    }
}
