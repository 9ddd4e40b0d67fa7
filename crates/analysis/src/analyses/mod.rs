//! What a job's traces say, beyond their tables of times.
//!
//! To add an analysis, implement `Analysis` in a file of its own and list it in `Analyses::new`.
//! `report` shows its findings on the terminal, in `--json` and on the page.

mod analysis;
mod checked_values;
mod commands;
mod crash;
mod endings;
mod failed_calls;
pub(crate) mod fate;
mod late_ends;
mod layers;
mod level_zero;
mod ops;
mod passes;
mod python;
mod stuck;
pub(crate) mod time;
mod tuning;

pub(crate) use analysis::{Analysis, Cycles, Gravest, Summary};
pub use checked_values::what_was_checked;
pub(crate) use python::{Functions, Samples as PythonSamples};

use crate::content::{Finding, Tone};
use crate::examined::Examined;
use crate::sorting::Arrange;
use debugcaps_trace::model::{Event, Memo};
use std::sync::{Mutex, PoisonError};

/// Alarms, each with the findings that would mislead beside it.
const OVERRULING: [(&str, &[&str]); 2] = [
    // How the ranks compared before they hung is another story.
    ("stuck_ranks", &["ranks", "causes", "steps", "python_time"]),
    // A device whose kernels are missing looks idle.
    ("kernels_stopped", &["budget", "causes", "device_gaps", "ranks"]),
];

/// Every analysis, at work on one job.
pub(crate) struct Analyses(Vec<Box<dyn OfJob>>);

impl Analyses {
    /// Findings of one tone are shown in this order.
    pub(crate) fn new() -> Self {
        Self(vec![
            of_job::<endings::Endings>(),
            of_job::<commands::Commands>(),
            of_job::<failed_calls::FailedCalls>(),
            of_job::<late_ends::LateEnds>(),
            of_job::<layers::Layers>(),
            of_job::<checked_values::CheckedValues>(),
            of_job::<passes::Passes>(),
            of_job::<tuning::Tuning>(),
            of_job::<level_zero::LevelZero>(),
            of_job::<time::Time>(),
            of_job::<ops::Ops>(),
            of_job::<python::PythonTime>(),
        ])
    }

    /// The arguments that a timeline must keep for them.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().flat_map(|analysis| analysis.keys()).copied()
    }

    pub(crate) fn start_file(&self) -> FileAnalyses<'_> {
        let all = self.0.iter().map(|analysis| analysis.start_file()).collect();
        FileAnalyses { all, routes: Memo::default() }
    }

    /// The findings, the gravest first.
    pub(crate) fn conclude(self, cycles: &Cycles) -> Vec<Finding> {
        let mut findings: Vec<_> =
            self.0.into_iter().flat_map(|one| one.conclude(cycles)).collect();
        for (alarm, overruled) in OVERRULING {
            if findings.iter().any(|one| one.kind == alarm && one.tone != Tone::Info) {
                findings.retain(|one| !overruled.contains(&one.kind));
            }
        }
        findings.arrange_by_key(|finding| finding.tone);
        findings
    }
}

/// Every analysis, at work on one file.
#[derive(Default)]
pub(crate) struct FileAnalyses<'a> {
    all: Vec<Box<dyn OfFile + 'a>>,
    /// The places in `all` of those that want a label's events.
    routes: Memo<Vec<usize>>,
}

impl<'a> FileAnalyses<'a> {
    /// No analysis: it only gathers the samples of Python's stacks.
    pub(crate) fn gathering(samples: &'a mut PythonSamples) -> Self {
        Self { all: vec![Box::new(samples)], routes: Memo::default() }
    }

    #[inline]
    pub(crate) fn event(&mut self, event: &Event) {
        let wants = |place: &usize| self.all[*place].categories().contains(&event.category());
        for &place in self.routes.get(event.label, || (0..self.all.len()).filter(wants).collect()) {
            self.all[place].event(event);
        }
    }

    pub(crate) fn finish(self, file: &Examined) {
        self.all.into_iter().for_each(|analysis| analysis.finish(file));
    }
}

// The rest lets analyses whose summaries differ in type stand in one list.

trait OfJob: Sync {
    fn keys(&self) -> &'static [&'static str];
    fn start_file(&self) -> Box<dyn OfFile + '_>;
    fn conclude(self: Box<Self>, cycles: &Cycles) -> Vec<Finding>;
}

trait OfFile {
    fn categories(&self) -> &'static [&'static str];
    fn event(&mut self, event: &Event);
    fn finish(self: Box<Self>, file: &Examined);
}

struct Combined<A: Analysis>(Mutex<A::Summary>);

fn of_job<A: Analysis>() -> Box<dyn OfJob> {
    Box::new(Combined::<A>(Mutex::default()))
}

impl<A: Analysis> OfJob for Combined<A> {
    fn keys(&self) -> &'static [&'static str] {
        A::KEYS
    }

    fn start_file(&self) -> Box<dyn OfFile + '_> {
        Box::new((A::default(), self))
    }

    fn conclude(self: Box<Self>, cycles: &Cycles) -> Vec<Finding> {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner).conclude(cycles)
    }
}

impl OfFile for &mut PythonSamples {
    fn categories(&self) -> &'static [&'static str] {
        python::PythonTime::CATEGORIES
    }

    fn event(&mut self, event: &Event) {
        PythonSamples::event(self, event);
    }

    fn finish(self: Box<Self>, _: &Examined) {}
}

impl<A: Analysis> OfFile for (A, &Combined<A>) {
    fn categories(&self) -> &'static [&'static str] {
        A::CATEGORIES
    }

    fn event(&mut self, event: &Event) {
        self.0.event(event);
    }

    fn finish(self: Box<Self>, file: &Examined) {
        let (analysis, Combined(combined)) = *self;
        let summary = analysis.summarise(file);
        combined.lock().unwrap_or_else(PoisonError::into_inner).combine(summary);
    }
}
