//! A job with its plant, and what is true of it.

use crate::chance::Chance;
use crate::job::{Job, WARM_UP_STEPS};
use crate::plant::{Kind, Plant, SyncCall};
use crate::play::{History, play};
use crate::profiler::Profiler;
use crate::program::{Category, Work};
use crate::training::program;
use std::fmt;
use std::path::Path;

/// The seeds take these in turn, so any ten in a row have them all.
const KINDS: [Option<Kind>; 10] = [
    None,
    Some(Kind::SlowRange),
    Some(Kind::NeedlessSync),
    Some(Kind::ExposedCopy),
    Some(Kind::SlowNetwork),
    None,
    Some(Kind::Recompile),
    Some(Kind::SlowHost),
    Some(Kind::SlowDevice),
    Some(Kind::Imbalance),
];

/// A smaller share of the time is lost in the noise of a few steps.
pub(crate) const LEAST_GAIN: f64 = 0.05;
/// A job that loses more than this, beside its pipeline's bubble, deserves an alarm.
const MOST_HEALTHY_LOSS: f64 = 0.08;
/// Two fixes whose gains are this close are as good as each other.
const AS_GOOD: f64 = 0.9;

/// One seeded job.
pub struct Case {
    pub(crate) kind: Option<Kind>,
    job: Job,
    pub(crate) plant: Plant,
    profiler: Profiler,
    /// The share of the time for which its devices do not compute.
    pub(crate) loss: f64,
    /// The right first causes. A healthy job has none.
    pub(crate) answers: Vec<Answer>,
}

/// A cause, in the terms of `report --json`.
#[derive(Debug, Default)]
pub(crate) struct Answer {
    pub(crate) kind: &'static str,
    /// The cause's name must hold one of these, if there are any.
    pub(crate) names: Vec<&'static str>,
    /// The same for the call that keeps it from overlapping the device's work.
    pub(crate) blockers: Vec<&'static str>,
    /// The cause must have exactly these ranks, if there are any.
    pub(crate) ranks: Vec<usize>,
    /// The share of the time that its fix saves.
    pub(crate) gain: f64,
}

impl Case {
    /// Draws jobs until one has a clear truth: it is healthy, or its plant costs more than all
    /// of its other losses together.
    pub fn draw(seed: u64) -> Self {
        let kind = KINDS[(seed % KINDS.len() as u64) as usize];
        let mut chance = Chance::new(seed);
        loop {
            if let Some(case) = Self::attempt(kind, &mut chance) {
                return case;
            }
        }
    }

    fn attempt(kind: Option<Kind>, chance: &mut Chance) -> Option<Self> {
        let job = Job::draw(chance);
        let plant = kind.map_or(Some(Plant::Nothing), |kind| Plant::draw(kind, &job, chance))?;
        let planted = Timing::of(&job, &plant);
        let answers = answers(&job, &plant, planted.total);
        let is_clear = match answers.first() {
            None => planted.lost / planted.total - job.bubble() < MOST_HEALTHY_LOSS,
            Some(answer) => {
                answer.gain >= LEAST_GAIN
                    && answer.gain * planted.total > Timing::of(&job, &Plant::Nothing).lost
            }
        };
        let profiler = Profiler::draw(&job, chance);
        let loss = planted.lost / planted.total;
        is_clear.then_some(Self { kind, job, plant, profiler, loss, answers })
    }

    /// Writes a trace for each rank in `folder`.
    pub fn write(&self, folder: &Path) -> std::io::Result<()> {
        let histories = run(&self.job, &self.plant, &self.profiler.start_times);
        histories.iter().enumerate().try_for_each(|(rank, history)| {
            let trace = self.profiler.trace(&self.job, rank, history);
            std::fs::write(folder.join(format!("rank{rank}.json")), trace)
        })
    }
}

impl fmt::Display for Case {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{:?}\n{:?}\n{:?}", self.job, self.plant, self.profiler)?;
        write!(out, "It loses {:.1}%. Right answers: {:.3?}", 100.0 * self.loss, self.answers)
    }
}

/// The plant's own answer, and then any other that is as true.
fn answers(job: &Job, plant: &Plant, total: f64) -> Vec<Answer> {
    let gain = |job: &Job, left: &Plant| 1.0 - Timing::of(job, left).total / total;
    let (kind, names) = match *plant {
        Plant::Nothing => return Vec::new(),
        Plant::SlowRange { name, .. } => ("host", vec![short_name(name)]),
        Plant::NeedlessSync { call, .. } => ("sync", sync_names(call)),
        Plant::ExposedCopy { .. } => ("copy", Vec::new()),
        Plant::SlowNetwork { .. } => ("communication", Vec::new()),
        Plant::Recompile { .. } => ("compile", Vec::new()),
        Plant::SlowHost { .. } | Plant::SlowDevice { .. } => ("rank", Vec::new()),
        Plant::Imbalance { .. } => ("imbalance", Vec::new()),
    };
    let ranks = if kind == "rank" { plant.culprits() } else { Vec::new() };
    let own = Answer { kind, names, ranks, gain: gain(job, &plant.cured()), ..Answer::default() };
    let other = match plant {
        // If the job's own `item()` is what lays the range bare, either may go.
        Plant::SlowRange { .. } if job.reads_loss => Some(Answer {
            kind: "sync",
            names: sync_names(SyncCall::Item),
            gain: gain(&Job { reads_loss: false, ..job.clone() }, plant),
            ..Answer::default()
        }),
        // That is the same job the other way round. The cause must then name both.
        Plant::NeedlessSync { call, .. } => Some(Answer {
            kind: "host",
            names: vec![short_name(job.loader)],
            blockers: sync_names(*call),
            gain: gain(&Job { loader_share: 0.0, ..job.clone() }, plant),
            ..Answer::default()
        }),
        // The slow rank's loader is that rank's fault by another name.
        Plant::SlowHost { .. } => Some(Answer {
            kind: "host",
            names: vec![short_name(job.loader)],
            ranks: plant.culprits(),
            gain: gain(job, &Plant::Nothing),
            ..Answer::default()
        }),
        _ => None,
    };
    let other = other.filter(|other| other.gain >= AS_GOOD * own.gain);
    std::iter::once(own).chain(other).collect()
}

fn short_name(range: &'static str) -> &'static str {
    if range.contains("DataLoader") { "DataLoader" } else { range }
}

fn sync_names(call: SyncCall) -> Vec<&'static str> {
    match call {
        SyncCall::Item => vec!["aten::item"],
        SyncCall::Nonzero => vec!["aten::nonzero"],
        // It is in no op, so the range that calls it will do too.
        SyncCall::Device => vec!["cudaDeviceSynchronize", "forward"],
    }
}

fn run(job: &Job, plant: &Plant, profiler_starts: &[f64]) -> Vec<History> {
    let ranks = profiler_starts.iter().enumerate();
    let programs: Vec<_> = ranks.map(|(rank, &start)| program(job, plant, rank, start)).collect();
    play(&programs, job.queue_depth)
}

/// The recorded steps, as they run with no profiler.
struct Timing {
    total: f64,
    /// The part of that for which the average device does not compute.
    lost: f64,
}

impl Timing {
    fn of(job: &Job, plant: &Plant) -> Self {
        let histories = run(job, plant, &vec![0.0; job.layout.ranks()]);
        let commands = || histories.iter().flat_map(|history| &history.commands);
        let ranges = || histories.iter().flat_map(|history| &history.ranges);
        let end_of = |step: usize| {
            let on_hosts = ranges()
                .filter(|range| range.step == step && range.category == Category::Step)
                .map(|range| range.end);
            let on_devices =
                commands().filter(|command| command.step == step).map(|command| command.end);
            on_hosts.chain(on_devices).fold(0.0, f64::max)
        };
        let total = end_of(job.recorded().end - 1) - end_of(WARM_UP_STEPS - 1);
        let compute: f64 = commands()
            .filter(|command| command.step >= WARM_UP_STEPS)
            .filter(|command| matches!(command.work, Work::Kernel(_)))
            .map(|command| command.end - command.start)
            .sum();
        Self { total, lost: total - compute / histories.len() as f64 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::job::{Layout, Op, Schedule};

    /// A job with no noise to speak of, whose host and network cost next to nothing.
    fn ideal(layout: Layout) -> Job {
        let drawn = Job::draw(&mut Chance::new(1));
        Job {
            layout,
            microbatches: 8,
            layer: vec![Op { host: 1e3, device: 50e6, ..drawn.layer[0] }],
            gradients: crate::job::Gradients::AtTheEnd,
            loader_share: 0.0,
            transfer_share: 0.0,
            device_noise: 0.0,
            ..drawn
        }
    }

    #[test]
    fn a_pipeline_loses_the_bubble_that_the_formula_gives() {
        for schedule in [Schedule::ForwardFirst, Schedule::Alternating] {
            let job = Job { schedule, ..ideal(Layout { shards: 2, replicas: 2, stages: 4 }) };
            let timing = Timing::of(&job, &Plant::Nothing);
            let loss = timing.lost / timing.total;
            assert!((loss - 3.0 / 11.0).abs() < 0.02, "{schedule:?} loses {loss}");
        }
    }

    #[test]
    fn one_of_four_devices_at_half_speed_costs_three_eighths() {
        let job = ideal(Layout { shards: 1, replicas: 4, stages: 1 });
        let plant = Plant::SlowDevice { factors: vec![1.0, 1.0, 2.0, 1.0] };
        let answer = &answers(&job, &plant, Timing::of(&job, &plant).total)[0];
        assert_eq!((answer.kind, &answer.ranks[..]), ("rank", &[2][..]));
        assert!((answer.gain - 0.375).abs() < 0.02, "{answer:?}");
    }
}
