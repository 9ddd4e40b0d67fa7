//! A report on one trace, or on the files of a job's ranks.
//!
//! Files are read in parallel. Each is added to the totals and shown to the analyses, and then
//! dropped, so memory follows the largest file and not their number.

mod groups;
mod slowest;
pub mod times;
mod totals;
pub mod tree;

pub use groups::Group;
pub use slowest::{Instance, Part};
pub use totals::{NotWork, Report, Run};

use crate::analyses::time::OVERVIEW;
use crate::analyses::{Analyses, Cycles};
use crate::content::Block;
use crate::examined::{Examined, Setting};
use crate::inputs::{self, Contents};
use crate::intake::{Input, Reading};
use crate::select::{self, Key, Selection};
use crate::taking::read_timeline;
use crate::timeline::Asked;
use anyhow::Result;
use groups::Groups;
use slowest::Slowest;
use std::path::PathBuf;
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
    /// Whether to give [`Report::overview`] its lanes.
    pub with_overview: bool,
}

/// Reads `paths`, each of which is a trace or a folder of traces.
pub fn report(paths: &[PathBuf], reading: Reading, request: &Request) -> Result<Report> {
    let (sums, job) = inputs::read_job(paths, reading.observer, |inputs| {
        let sums = Sums::new(request, inputs.len());
        let read = |place, input: &Input, reading: Reading| sums.add(place, input, reading);
        let outcomes = inputs::in_parallel(inputs, reading, read);
        Ok((sums, outcomes))
    })?;
    let mut report = std::mem::take(&mut *lock(&sums.totals)).finish();
    report.groups = lock(&sums.groups).finish()?;
    if let Some(slowest) = lock(&sums.slowest).take() {
        report.slowest = slowest.finish(&report.names)?;
    }
    report.findings = sums.analyses.conclude(&Cycles::of(&job));
    let drawn = report.findings.extract_if(.., |finding| finding.kind == OVERVIEW);
    if let Some(Block::Overview(overview)) = drawn.flat_map(|finding| finding.blocks).next() {
        report.overview = overview;
    }
    report.left_out = job.left_out;
    Ok(report)
}

/// What the files that have been read add up to.
struct Sums<'a> {
    request: &'a Request,
    group_keys: Vec<Key>,
    setting: Setting,
    totals: Mutex<Totals>,
    groups: Mutex<Groups>,
    slowest: Mutex<Option<Slowest>>,
    analyses: Analyses,
}

impl<'a> Sums<'a> {
    fn new(request: &'a Request, files: usize) -> Self {
        let group_keys: Vec<_> = request.group_by.iter().map(|name| Key::new(name)).collect();
        Self {
            request,
            setting: Setting { files, is_drawn: request.with_overview },
            totals: Mutex::default(),
            groups: Mutex::new(Groups::new(group_keys.clone())),
            slowest: Mutex::new(request.slowest.clone().map(Slowest::new)),
            analyses: Analyses::new(),
            group_keys,
        }
    }

    fn add(&self, place: usize, input: &Input, reading: Reading) -> Result<Contents> {
        let Request { selection, slowest, with_tree, .. } = self.request;
        let keys = self.group_keys.iter().chain(selection.keys());
        let inherited = select::inherited(keys.clone());
        let own_keys = keys.filter(|key| key.reads_arguments()).map(|key| key.name.clone());
        let asked = Asked {
            rare_keys: own_keys.chain(self.analyses.keys().map(String::from)).collect(),
            keys: inherited.clone(),
            all_of: slowest.as_ref().map(|(name, _)| slowest::wanted(name).into()),
            with_points: selection.is_active(),
        };
        let mut analyses = self.analyses.start_file();
        let (timeline, points) = read_timeline(input, reading, asked, &mut analyses)?;
        let contents = Contents::of(&timeline.catalog);
        let mut file = Examined::new(timeline, place, self.setting, &inherited)?;
        let points = points.map_or_else(|| file.select(selection, reading.observer), Ok)?;

        analyses.finish(&file);
        lock(&self.groups).add(&file)?;
        if let Some(slowest) = &mut *lock(&self.slowest) {
            slowest.add(&file)?;
        }
        lock(&self.totals).add(&file, points, *with_tree);
        Ok(contents)
    }
}

/// A reader that panics takes the whole report with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
