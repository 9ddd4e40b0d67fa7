//! Which of the user's functions has grown from one program to another, by the samples of their steps.

use super::job;
use super::samples::Samples;
use super::stack::{Call, Frame};
use crate::content::shortened;
use crate::examined::{Examined, Member};
use crate::intervals::Interval;
use std::collections::BTreeMap;

/// Some of many functions differ by chance, by up to this many standard errors.
const STANDARD_ERRORS: f64 = 2.0;

/// Where a main thread was during some steps.
#[derive(Default)]
pub(crate) struct Functions {
    /// The time on each line of each function, whose own line is 0, since edits move it.
    times: BTreeMap<Frame, BTreeMap<u32, f64>>,
    /// These count the samples that are in none of `times` too.
    time: f64,
    samples: f64,
}

impl Functions {
    /// One for each of `wanted`, which are ranks of the file with their steps' time.
    pub(crate) fn of_ranks(
        samples: Samples,
        file: &Examined,
        wanted: &[(&Member, Interval)],
    ) -> Vec<Self> {
        let processes = samples.finish();
        let workers = job::workers(&processes, file);
        let of_rank = |&(member, window): &(&Member, Interval)| {
            let mut functions = Self::default();
            let own = workers.iter().filter(|worker| {
                worker.member.rank == member.rank
                    && member.process.is_none_or(|pid| pid == worker.key.1)
            });
            for sample in own.flat_map(|worker| &worker.process.main.samples) {
                let covered = Interval::new(sample.at.saturating_sub(sample.time), sample.at);
                let time = covered.shared(window) as f64;
                if time <= 0.0 {
                    continue;
                }
                functions.time += time;
                functions.samples += sample.count as f64 * time / sample.time as f64;
                let call = sample.stack.call();
                let is_elsewhere = call.may_wait_for_ranks() || call == Call::Loader;
                if let Some(frame) = sample.stack.own().filter(|_| !is_elsewhere) {
                    let lines = functions.times.entry(Frame { line: 0, ..frame.clone() });
                    *lines.or_default().entry(frame.line).or_default() += time;
                }
            }
            functions
        };
        wanted.iter().map(of_rank).collect()
    }

    pub(crate) fn add(&mut self, other: &Self) {
        for (function, lines) in &other.times {
            let ours = self.times.entry(function.clone()).or_default();
            lines.iter().for_each(|(line, time)| *ours.entry(*line).or_default() += time);
        }
        self.time += other.time;
        self.samples += other.samples;
    }

    /// The function that has added the most to a step, as in `augment (train.py:4)`, if that is more
    /// than `least` and more than chance. Each side comes with the time of its step.
    pub(crate) fn most_grown(sides: [(&Self, f64); 2], least: f64) -> Option<String> {
        let growth = |function: &Frame| {
            let [old, new] = sides.map(|(side, step)| side.share(function) * step);
            new - old
        };
        let (after, _) = sides[1];
        let (function, lines) =
            after.times.iter().max_by(|a, b| growth(a.0).total_cmp(&growth(b.0)))?;
        let variances = sides.map(|(side, step)| side.variance(function) * step * step);
        let chance = STANDARD_ERRORS * variances.iter().sum::<f64>().sqrt();
        let (&line, _) = lines.iter().max_by(|a, b| a.1.total_cmp(b.1))?;
        let name = shortened(&function.function).into();
        (growth(function) > least.max(chance))
            .then(|| Frame { function: name, line, ..function.clone() }.to_string())
    }

    fn share(&self, function: &Frame) -> f64 {
        self.times.get(function).map_or(0.0, |lines| lines.values().sum::<f64>() / self.time)
    }

    /// Of that share. One sample more in the function and one outside keep a few from looking exact.
    fn variance(&self, function: &Frame) -> f64 {
        let share = (self.share(function) * self.samples + 1.0) / (self.samples + 2.0);
        share * (1.0 - share) / self.samples.max(1.0)
    }
}
