//! A change between two sets of runs, and how sure it is: Student's t, on the logarithms.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// No clock or machine repeats a time better than this share of it.
const LEAST_DEVIATION: f64 = 0.002;
const MOST_RUNS: usize = 1000;

/// All is in logarithms of the ratio of after to before.
pub(super) struct Estimate {
    pub(super) change: f64,
    /// Of one run.
    deviation: f64,
    counts: [usize; 2],
}

impl Estimate {
    /// Stands for zero, which has no logarithm. It is less than any time, or any count in a step.
    pub(super) const NOTHING: f64 = 1e-3;

    /// At least one side must have several runs.
    pub(super) fn new(sides: [Vec<f64>; 2]) -> Self {
        let logarithms =
            sides.map(|side| Vec::from_iter(side.into_iter().map(|it| it.max(Self::NOTHING).ln())));
        let means = logarithms.each_ref().map(|side| side.iter().sum::<f64>() / side.len() as f64);
        let squares = (0..2)
            .flat_map(|side| logarithms[side].iter().map(move |it| (it - means[side]).powi(2)));
        let counts = logarithms.each_ref().map(Vec::len);
        let deviation = (squares.sum::<f64>() / (counts[0] + counts[1] - 2) as f64).sqrt();
        Self { change: means[1] - means[0], deviation: deviation.max(LEAST_DEVIATION), counts }
    }

    /// How far from the estimate the true change lies on one side, but for this `chance`.
    pub(super) fn margin(&self, chance: f64) -> f64 {
        self.margin_with(self.counts, chance)
    }

    fn margin_with(&self, [before, after]: [usize; 2], chance: f64) -> f64 {
        let distribution = StudentsT::new(0.0, 1.0, (before + after - 2) as f64);
        let t = distribution.map_or(f64::INFINITY, |it| it.inverse_cdf(1.0 - chance));
        t * self.deviation * (1.0 / before as f64 + 1.0 / after as f64).sqrt()
    }

    /// How many more runs each side needs for its margin to fall below `distance`.
    pub(super) fn runs_needed(&self, distance: f64, chance: f64) -> usize {
        let mut steps = std::iter::successors(Some(1), |more| Some(more + 1 + more / 8))
            .take_while(|it| *it < MOST_RUNS);
        steps
            .find(|more| self.margin_with(self.counts.map(|it| it + more), chance) < distance)
            .unwrap_or(MOST_RUNS)
    }
}
