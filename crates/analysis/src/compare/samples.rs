//! One name's times in each run of each side, on a common footing.

use super::change::{Change, Side};
use super::names::{Key, Traits};
use super::run::Run;
use super::times::Times;
use crate::tally::Measure;

#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub(super) times: Times,
    /// What its sums are divided by: the steps, or the ranks.
    pub(super) divisor: f64,
}

impl Sample {
    pub(super) fn value(&self, measure: Measure) -> f64 {
        measure.of(&self.times.figures) as f64 / if is_a_sum(measure) { self.divisor } else { 1.0 }
    }
}

fn is_a_sum(measure: Measure) -> bool {
    matches!(measure, Measure::Total | Measure::SelfTime | Measure::Count)
}

/// Which steps the names of a loop are compared over.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Footing {
    /// Some run has none.
    WholeRun,
    SteadySteps,
    AllSteps,
}

pub(super) struct Samples {
    pub(super) sides: [Vec<Sample>; 2],
    pub(super) traits: Traits,
    /// How many steps a run of the second side has, if the values are per step.
    pub(super) steps: Option<f64>,
}

impl Samples {
    pub(super) fn of_name(key: &Key, sides: [&[Run]; 2], footing: Footing) -> Self {
        let mut traits = Traits::default();
        for named in sides.into_iter().flatten().filter_map(|run| run.names.get(key)) {
            traits.add(&named.traits);
        }
        let footing = if traits.recurs { footing } else { Footing::WholeRun };
        let sample = |run: &Run| {
            let named = run.names.get(key);
            let times =
                named.map(
                    |named| if footing == Footing::SteadySteps { named.steady } else { named.all },
                );
            let divisor = match footing {
                Footing::WholeRun => run.pace.ranks,
                Footing::SteadySteps => run.pace.steady_count,
                Footing::AllSteps => run.pace.step_count,
            };
            Sample { times: times.unwrap_or_default(), divisor }
        };
        let steps = (footing != Footing::WholeRun).then(|| sides[1][0].pace.steps.len() as f64);
        Self { sides: sides.map(|runs| runs.iter().map(sample).collect()), traits, steps }
    }

    /// Of the step itself, or with no steps, of all the work.
    pub(super) fn of_pace(sides: [&[Run]; 2], footing: Footing) -> Self {
        let has_steps = footing != Footing::WholeRun;
        let sample = |run: &Run| match has_steps || run.pace.steps.is_empty() {
            true => Sample {
                times: run.pace.steady,
                divisor: run.pace.steady.figures.count.max(1) as f64,
            },
            false => Sample { times: Times::of_leaves(&run.pace.steps), divisor: 1.0 },
        };
        Self {
            sides: sides.map(|runs| runs.iter().map(sample).collect()),
            traits: Traits::default(),
            steps: has_steps.then(|| sides[1][0].pace.steps.len() as f64),
        }
    }

    /// Of the first `count` steps together.
    pub(super) fn of_first_steps(sides: [&[Run]; 2], count: usize) -> Self {
        let sample =
            |run: &Run| Sample { times: Times::of_leaves(&run.pace.steps[..count]), divisor: 1.0 };
        let sides = sides.map(|runs| runs.iter().map(sample).collect());
        Self { sides, traits: Traits::default(), steps: None }
    }

    pub(super) fn values(&self, value: impl Fn(&Sample) -> f64) -> [Vec<f64>; 2] {
        self.sides.each_ref().map(|side| side.iter().map(&value).collect())
    }

    pub(super) fn means(&self, measure: Measure) -> [f64; 2] {
        let mean = |side: Vec<f64>| side.iter().sum::<f64>() / side.len() as f64;
        let means = self.values(|sample| sample.value(measure)).map(mean);
        if measure == Measure::Count { means } else { means.map(f64::round) }
    }

    pub(super) fn growth(&self, measure: Measure) -> f64 {
        let [old, new] = self.means(measure);
        new - old
    }

    /// A change over the whole run, as a change of a value.
    pub(super) fn as_value(&self, of_run: i64, measure: Measure) -> f64 {
        of_run as f64 / self.steps.filter(|_| is_a_sum(measure)).unwrap_or(1.0)
    }

    /// The figures, with no verdict yet.
    pub(super) fn change(&self, measure: Measure) -> Change {
        let counts = self.means(Measure::Count);
        let [old, new] = self.means(measure);
        Change {
            per_step: self.steps.is_some(),
            before: Side { count: counts[0], value: old },
            after: Side { count: counts[1], value: new },
            change: new - old,
            percent: (old > 0.0).then(|| (new - old) * 100.0 / old),
            ..Change::default()
        }
    }
}
