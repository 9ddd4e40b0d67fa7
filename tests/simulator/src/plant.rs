//! The causes that can be planted in a job.

use crate::chance::Chance;
use crate::job::{Axis, Job};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    SlowRange,
    NeedlessSync,
    ExposedCopy,
    SlowNetwork,
    Recompile,
    SlowHost,
    SlowDevice,
    Imbalance,
}

#[derive(Clone, Debug)]
pub(crate) enum Plant {
    Nothing,
    /// A range on every host takes longer, in one step of each `period`.
    SlowRange {
        name: &'static str,
        time: f64,
        period: usize,
    },
    /// The host waits for the device, in one layer of each `period` or else after each step.
    NeedlessSync {
        call: SyncCall,
        period: Option<usize>,
    },
    /// Each batch is copied on the stream that computes.
    ExposedCopy {
        time: f64,
        is_pageable: bool,
    },
    /// Each transfer among the ranks of an axis takes longer.
    SlowNetwork {
        axis: Axis,
        factor: f64,
    },
    /// `torch.compile` runs again, on each rank in the steps listed for it.
    Recompile {
        time: f64,
        steps: Vec<Vec<usize>>,
    },
    /// The time that each rank's loader takes beyond the usual.
    SlowHost {
        times: Vec<f64>,
    },
    /// How many times as long each rank's kernels take.
    SlowDevice {
        factors: Vec<f64>,
    },
    /// The same for each step and replica, as sequences of uneven length cause.
    Imbalance {
        factors: Vec<Vec<f64>>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum SyncCall {
    Item,
    Nonzero,
    /// `torch.cuda.synchronize()`, which is in no op.
    Device,
}

/// The ranges that every step has beside its loader.
pub(crate) const PREPROCESS: &str = "preprocess";
pub(crate) const LOG_METRICS: &str = "log_metrics";

impl Plant {
    /// A plant of that `kind`, unless `job` has no place for one.
    pub(crate) fn draw(kind: Kind, job: &Job, chance: &mut Chance) -> Option<Self> {
        let ranks = job.layout.ranks();
        let time = job.compute_time() * chance.magnitude(0.08..2.5);
        Some(match kind {
            Kind::SlowRange => Self::SlowRange {
                name: chance.pick(&[job.loader, job.loader, PREPROCESS, LOG_METRICS]),
                time,
                period: chance.pick(&[1, 1, 1, 2]),
            },
            Kind::NeedlessSync => Self::NeedlessSync {
                call: chance.pick(&[SyncCall::Item, SyncCall::Nonzero, SyncCall::Device]),
                period: chance.pick(&[None, Some(1), Some(1), Some(2)]),
            },
            Kind::ExposedCopy => Self::ExposedCopy { time, is_pageable: chance.happens(0.5) },
            Kind::SlowNetwork => {
                let axis = chance.pick(&[Axis::Tensor, Axis::Data, Axis::Pipeline]);
                let factor = chance.magnitude(3.0..60.0);
                (job.layout.size(axis) > 1).then_some(Self::SlowNetwork { axis, factor })?
            }
            Kind::Recompile => Self::Recompile { time: 4.0 * time, steps: recompiles(job, chance) },
            Kind::SlowHost if ranks > 1 => {
                let mut times = vec![0.0; ranks];
                times[chance.count(0..=ranks - 1)] = time;
                Self::SlowHost { times }
            }
            Kind::SlowDevice if ranks > 1 => {
                Self::SlowDevice { factors: slow_devices(job, chance) }
            }
            Kind::Imbalance if job.layout.replicas > 1 && job.recorded_steps > 3 => {
                Self::Imbalance { factors: moving_load(job, chance) }
            }
            Kind::SlowHost | Kind::SlowDevice | Kind::Imbalance => return None,
        })
    }

    /// What is left when the cause is fixed. Uneven work does not go away: it is spread evenly.
    pub(crate) fn cured(&self) -> Self {
        let spread =
            |work: &Vec<f64>| vec![work.iter().sum::<f64>() / work.len() as f64; work.len()];
        match self {
            Self::SlowHost { times } => Self::SlowHost { times: spread(times) },
            Self::SlowDevice { factors } => Self::SlowDevice { factors: spread(factors) },
            Self::Imbalance { factors } => {
                Self::Imbalance { factors: factors.iter().map(spread).collect() }
            }
            _ => Self::Nothing,
        }
    }

    /// The ranks that have more to do than their peers.
    pub(crate) fn culprits(&self) -> Vec<usize> {
        let above_least = |work: &[f64]| {
            let least = work.iter().copied().fold(f64::INFINITY, f64::min);
            (0..work.len()).filter(|&rank| work[rank] > least).collect()
        };
        match self {
            Self::SlowHost { times } => above_least(times),
            Self::SlowDevice { factors } => above_least(factors),
            Self::Recompile { steps, .. } => {
                above_least(&steps.iter().map(|steps| steps.len() as f64).collect::<Vec<_>>())
            }
            _ => Vec::new(),
        }
    }
}

/// A new shape comes to all ranks at once, or to each at its own time.
fn recompiles(job: &Job, chance: &mut Chance) -> Vec<Vec<usize>> {
    // A compile in the first recorded step would be a warm-up, for all that a trace shows.
    let after_first = || job.recorded().skip(1);
    let mut some_steps = |share| after_first().filter(|_| chance.happens(share)).collect();
    let together: Vec<usize> = some_steps(0.4);
    let apart = (0..job.layout.ranks()).map(|_| some_steps(0.2)).collect();
    if chance.happens(0.7) { vec![together; job.layout.ranks()] } else { apart }
}

/// One device, two neighbours, or a whole stage of a pipeline.
fn slow_devices(job: &Job, chance: &mut Chance) -> Vec<f64> {
    let layout = job.layout;
    let ranks = layout.ranks();
    let stage_size = ranks / layout.stages;
    let slow_count = match chance.count(0..=3) {
        0 if ranks >= 4 => 2,
        1 | 2 if layout.stages > 1 => stage_size,
        _ => 1,
    };
    let first = slow_count * chance.count(0..=ranks / slow_count - 1);
    let mut factors = vec![1.0; ranks];
    factors[first..first + slow_count].fill(1.0 + chance.magnitude(0.08..1.5));
    factors
}

/// Every replica's load varies, and the replicas take turns to have the most.
fn moving_load(job: &Job, chance: &mut Chance) -> Vec<Vec<f64>> {
    let excess = chance.magnitude(0.12..1.5);
    let turns = chance.shuffled(job.layout.replicas);
    let mut in_step = |step: usize| {
        let mut factors: Vec<_> =
            turns.iter().map(|_| 1.0 + excess * chance.between(0.0..0.4)).collect();
        factors[turns[step % turns.len()]] = 1.0 + excess * chance.between(0.8..1.2);
        factors
    };
    (0..job.recorded().end).map(&mut in_step).collect()
}
