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
use crate::analyses::{Analyses, Cycles, FileAnalyses};
use crate::content::Block;
use crate::examined::{Examined, Setting};
use crate::inputs::{self, Contents};
use crate::intake::{Consumer, Input, Item, Reading, take_in};
use crate::points::Points;
use crate::select::{self, Key, Selection};
use crate::timeline::{Asked, Builder};
use anyhow::Result;
use groups::Groups;
use slowest::Slowest;
use std::io;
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

/// Takes one file's events.
struct Taking<'a> {
    builder: Builder,
    analyses: FileAnalyses<'a>,
    /// With a selection they are kept in the timeline instead, until it is known which count.
    points: Option<Points>,
}

impl Consumer for Taking<'_> {
    #[inline(always)]
    fn item(&mut self, item: &Item) -> io::Result<()> {
        self.analyses.event(&item.event);
        if let Some(points) = &mut self.points {
            points.event(&item.event);
        }
        self.builder.item(item)
    }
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
        let mut taking = Taking {
            builder: Builder::new(asked),
            analyses: self.analyses.start_file(),
            points: (!selection.is_active()).then(Points::default),
        };
        let catalog = take_in(input, reading, &mut taking)?;
        let contents = Contents::of(&catalog);
        let timeline = taking.builder.finish(catalog);
        let mut file = Examined::new(timeline, place, self.setting, &inherited)?;
        let points = taking.points.map_or_else(|| file.select(selection, reading.observer), Ok)?;

        taking.analyses.finish(&file);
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
