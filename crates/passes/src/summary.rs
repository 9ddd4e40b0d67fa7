//! What each pass did in all: the one model behind the report of a log and that of a trace.

use crate::ir::{Ir, diff};
use crate::step::{Function, Observer, Step};
use regex::Regex;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// One pass on one subgraph, which is a function, a kernel or a model.
pub struct Run<'a> {
    /// The runs of a pass on several subgraphs at once have the same number, and count as one.
    pub number: u64,
    /// The pass's name.
    pub pass: &'a str,
    /// What it ran on.
    pub subgraph: &'a str,
    /// Without the passes inside it. A log has no times.
    pub time_ns: Option<i64>,
    /// Whether it changed the IR, if that is known.
    pub changed: Option<bool>,
    /// By how much it changed the size, if that is known.
    pub size_change: Option<i64>,
    /// The size that it left.
    pub size_after: Option<u32>,
}

/// All the runs of one pass.
#[derive(Default)]
pub struct PassTotal {
    /// The pass's name.
    pub name: String,
    /// How often it ran.
    pub runs: u64,
    /// For how long.
    pub time_ns: Option<i64>,
    /// How many of the runs that could be judged changed the IR.
    pub changed: Option<u64>,
    /// How many runs could not be judged.
    pub unknown: u64,
    /// The sum of the changes of size that are known to be its own.
    pub size_change: Option<i64>,
    last_run: Option<u64>,
    last_run_that_changed: Option<u64>,
}

/// All the runs on one subgraph.
#[derive(Default)]
pub struct SubgraphTotal {
    /// The subgraph's name.
    pub name: String,
    /// How many passes ran on it.
    pub runs: u64,
    /// How many of them are known to have changed it.
    pub changed: u64,
    /// Its sizes, if any is known.
    pub sizes: Option<Sizes>,
}

/// How the size of a subgraph moved.
#[derive(Clone, Copy)]
pub struct Sizes {
    /// The first that is known.
    pub first: u32,
    /// The largest.
    pub largest: u32,
    /// The last.
    pub last: u32,
}

/// A change that a pass made to a subgraph.
#[derive(Default)]
pub struct Change {
    /// The pass's name.
    pub pass: String,
    /// Earlier passes whose changes this one cannot be told from.
    pub or_passes: Vec<String>,
    /// What it ran on.
    pub subgraph: String,
    /// When the pass began, in a trace.
    pub time_ns: Option<i64>,
    /// The size before.
    pub size_before: Option<u32>,
    /// The size after.
    pub size_after: Option<u32>,
    /// A unified diff, or its start.
    pub diff: String,
    /// Whether `diff` is only the start.
    pub diff_is_cut: bool,
    /// The file that has all of it.
    pub diff_file: Option<String>,
    /// The whole text before and after, if that was asked for.
    pub texts: Option<[Rc<Ir>; 2]>,
}

/// The totals of a compile.
#[derive(Default)]
pub struct Summary {
    /// In the order of their first runs.
    pub passes: Vec<PassTotal>,
    /// In the order in which they were first seen.
    pub subgraphs: Vec<SubgraphTotal>,
    /// The first changes, in the order in which they were made.
    pub changes: Vec<Change>,
    /// How many changes came after those.
    pub more_changes: u64,
    pass_places: FxHashMap<String, usize>,
    subgraph_places: FxHashMap<String, usize>,
}

impl Summary {
    /// Counts one run.
    pub fn add(&mut self, run: &Run) {
        let place = place_of(run.pass, &mut self.pass_places);
        if place == self.passes.len() {
            self.passes.push(PassTotal { name: run.pass.into(), ..PassTotal::default() });
        }
        let total = &mut self.passes[place];
        // Passes on several functions may end in another order than they began in.
        let is_new = |last: &mut Option<u64>| last.replace(run.number) != Some(run.number);
        let is_new_run = is_new(&mut total.last_run);
        total.runs += u64::from(is_new_run);
        total.unknown += u64::from(is_new_run && run.changed.is_none());
        if let Some(time) = run.time_ns {
            total.time_ns = Some(total.time_ns.unwrap_or(0).saturating_add(time));
        }
        if let Some(changed) = run.changed {
            *total.changed.get_or_insert(0) +=
                u64::from(changed && is_new(&mut total.last_run_that_changed));
        }
        if let Some(change) = run.size_change {
            *total.size_change.get_or_insert(0) += change;
        }
        let subgraph = self.subgraph(run.subgraph, run.size_after);
        subgraph.runs += 1;
        subgraph.changed += u64::from(run.changed == Some(true));
    }

    /// The total of a subgraph, whose latest size is `size`.
    fn subgraph(&mut self, name: &str, size: Option<u32>) -> &mut SubgraphTotal {
        let place = place_of(name, &mut self.subgraph_places);
        if place == self.subgraphs.len() {
            self.subgraphs.push(SubgraphTotal { name: name.into(), ..SubgraphTotal::default() });
        }
        let total = &mut self.subgraphs[place];
        if let Some(size) = size {
            let sizes = total.sizes.get_or_insert(Sizes { first: size, largest: size, last: size });
            sizes.largest = sizes.largest.max(size);
            sizes.last = size;
        }
        total
    }
}

fn place_of(name: &str, places: &mut FxHashMap<String, usize>) -> usize {
    let next = places.len();
    places.get(name).copied().unwrap_or_else(|| *places.entry(name.into()).or_insert(next))
}

/// Which steps of a log are looked at.
#[derive(Clone, Default)]
pub struct Filter {
    /// Those on a function with a match in its name.
    pub function: Option<Regex>,
    /// Those of a pass with a match in its name.
    pub pass: Option<Regex>,
}

impl Filter {
    pub(crate) fn has_function(&self, function: &Function) -> bool {
        self.function.as_ref().is_none_or(|pattern| pattern.is_match(&function.name))
    }

    pub(crate) fn has_pass(&self, pass: &str) -> bool {
        self.pass.as_ref().is_none_or(|pattern| pattern.is_match(pass))
    }

    /// Whether the step's change may be the work of a pass that is looked at.
    pub(crate) fn has_change(&self, step: &Step) -> bool {
        self.has_pass(step.pass) || step.unseen.iter().any(|pass| self.has_pass(pass))
    }
}

/// How much of each change is kept. This is what makes memory grow with a log.
#[derive(Clone, Copy)]
pub struct Keep {
    /// How many changes are listed.
    pub changes: usize,
    /// How many bytes of diffs and texts those may have in all.
    pub bytes: usize,
    /// Whether they have the whole texts.
    pub texts: bool,
}

/// Makes the [`Summary`] of a log.
pub struct Summariser {
    /// What has been read.
    pub summary: Summary,
    filter: Filter,
    keep: Keep,
}

impl Summariser {
    /// One that has seen nothing.
    pub fn new(filter: Filter, keep: Keep) -> Self {
        Self { summary: Summary::default(), filter, keep }
    }

    fn list(&mut self, step: &Step, [before, after]: [&Rc<Ir>; 2]) {
        if self.summary.changes.len() == self.keep.changes {
            self.summary.more_changes += 1;
            return;
        }
        let mut change = Change {
            pass: step.pass.to_string(),
            or_passes: step.or_passes().iter().map(ToString::to_string).collect(),
            subgraph: step.function.name.to_string(),
            size_before: Some(before.size()),
            size_after: Some(after.size()),
            diff_is_cut: self.keep.bytes == 0,
            ..Change::default()
        };
        if self.keep.bytes > 0 {
            let [from, to] = ["before", "after"]
                .map(|side| format!("{side} {} on {}", change.pass, change.subgraph));
            change.diff = diff::unified([before, after], [&from, &to]);
            change.texts = self.keep.texts.then(|| [before.clone(), after.clone()]);
            let text_bytes = if self.keep.texts { after.text().len() } else { 0 };
            self.keep.bytes = self.keep.bytes.saturating_sub(change.diff.len() + text_bytes);
        }
        self.summary.changes.push(change);
    }
}

impl Observer for Summariser {
    fn input(&mut self, function: &Function, ir: &Rc<Ir>) {
        if self.filter.has_function(function) && self.filter.pass.is_none() {
            self.summary.subgraph(&function.name, Some(ir.size()));
        }
    }

    fn step(&mut self, step: &Step) {
        if !self.filter.has_function(step.function) {
            return;
        }
        if self.filter.has_pass(step.pass) {
            let own_input =
                step.before.filter(|_| step.unseen.iter().all(|pass| pass == step.pass));
            let sizes = own_input
                .zip(step.after)
                .map(|(before, after)| [before, after].map(|ir| i64::from(ir.size())));
            self.summary.add(&Run {
                number: step.run,
                pass: step.pass,
                subgraph: &step.function.name,
                time_ns: None,
                changed: step.changed,
                size_change: sizes.map(|[before, after]| after - before),
                size_after: step.after.map(|ir| ir.size()),
            });
        }
        if let Some(texts) = step.change().filter(|_| self.filter.has_change(step)) {
            self.list(step, texts);
        }
    }
}
