//! A report on one trace, or on the files of a job's ranks.
//!
//! Files are read in parallel. Each is added to the totals and shown to the questions, and then
//! dropped, so memory follows the largest file and not their number.

mod files;
mod groups;
mod slowest;
mod totals;

pub use groups::Group;
pub use slowest::{Instance, Part};
pub use totals::{NotWork, Report, Run};

use crate::answers::{Questions, Subject};
use crate::content::Block;
use crate::examine::{Examined, examine};
use crate::timeline::Asked;
use crate::{Reading, Selection};
use anyhow::Result;
use groups::Groups;
use slowest::Slowest;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use totals::Totals;

/// What a report is to hold.
#[derive(Default)]
pub struct Request {
    /// Which slices count.
    pub selection: Selection,
    /// The keys of [`Report::groups`].
    pub group_by: Vec<String>,
    /// The name, or a part of the name, of [`Report::slowest`], and how many to list.
    pub slowest: Option<(String, usize)>,
    /// Whether to grow the call tree.
    pub with_tree: bool,
}

/// Reads `paths`, each of which is a trace or a folder of traces.
pub fn report(paths: &[PathBuf], reading: Reading, request: &Request) -> Result<Report> {
    let files = files::list(paths)?;
    let job = Job {
        request,
        is_one_file: files.len() == 1,
        totals: Mutex::default(),
        groups: Mutex::new(Groups::new(&request.group_by)),
        slowest: Mutex::new(request.slowest.clone().map(Slowest::new)),
        questions: Questions::new(),
    };
    files::read_each(&files, reading, |input, path, reading| job.add(input, path, reading))?;
    let mut report = std::mem::take(&mut *lock(&job.totals)).finish();
    report.groups = lock(&job.groups).finish()?;
    if let Some(slowest) = lock(&job.slowest).take() {
        report.slowest = slowest.finish(&report.names)?;
    }
    report.answers = job.questions.answers();
    // Where ranks are grouped by their stacks, each thread's own stack is a detail.
    if report.answers.iter().any(|answer| answer.finding.kind == "stuck_ranks") {
        for ending in report.findings.iter_mut().filter(|finding| finding.kind == "ending") {
            ending.blocks = vec![Block::More(std::mem::take(&mut ending.blocks))];
        }
    }
    Ok(report)
}

struct Job<'a> {
    request: &'a Request,
    is_one_file: bool,
    totals: Mutex<Totals>,
    groups: Mutex<Groups<'a>>,
    slowest: Mutex<Option<Slowest>>,
    questions: Questions,
}

impl Job<'_> {
    fn add(&self, input: usize, path: &Path, reading: Reading) -> Result<()> {
        let Request { selection, group_by, slowest, with_tree } = self.request;
        let all_of = slowest.as_ref().map(|(name, _)| slowest::wanted(name).into());
        let Examined { whole, part, points, findings } =
            examine(path, reading, selection, Asked { keys: group_by.clone(), all_of })?;
        let subject = Subject::new(&whole, part.as_ref(), input, self.is_one_file);
        self.questions.look(&subject);
        lock(&self.groups).add(&subject);
        if let Some(slowest) = &mut *lock(&self.slowest) {
            slowest.add(&subject);
        }
        lock(&self.totals).add(&subject, points, findings, *with_tree);
        Ok(())
    }
}

/// A reader that panics takes the whole report with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
