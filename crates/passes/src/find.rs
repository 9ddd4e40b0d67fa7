//! Which passes brought matching text in, and which took it out.

use crate::ir::Ir;
use crate::step::{Function, MODULE, Observer, Step};
use crate::summary::Filter;
use regex::bytes::Regex;
use std::rc::Rc;

/// A pass that changed the number of matches in a function.
pub struct Match {
    /// The pass's name.
    pub pass: Rc<str>,
    /// Earlier passes that may have done it instead.
    pub or_passes: Vec<Rc<str>>,
    /// What it ran on.
    pub subgraph: Rc<str>,
    /// The count before.
    pub before: u64,
    /// The count after.
    pub after: u64,
    /// The first line that matches, after a rise.
    pub example: Option<String>,
}

/// A function that had matches in the first text that the log has of it.
pub struct Present {
    /// The function's name.
    pub subgraph: Rc<str>,
    /// How many it had.
    pub count: u64,
    /// The pass after which that text was printed. With none, it is the compiler's input.
    pub after_pass: Option<Rc<str>>,
}

/// Follows a pattern through a log.
pub struct Finder {
    /// In the order of the log.
    pub changes: Vec<Match>,
    /// In the order of the log.
    pub present: Vec<Present>,
    pattern: Regex,
    filter: Filter,
    /// The last count of each function, by its index.
    counts: Vec<Option<u64>>,
}

impl Finder {
    /// One that has seen nothing.
    pub fn new(pattern: Regex, filter: Filter) -> Self {
        Self { changes: Vec::new(), present: Vec::new(), pattern, filter, counts: Vec::new() }
    }

    /// A type may be asked for by its alias, or by what that stands for.
    fn count(&self, ir: &Ir) -> u64 {
        let expanded = ir.expanded();
        let count = |text: &[u8]| self.pattern.find_iter(text).count() as u64;
        if *expanded == *ir.text() {
            count(&expanded)
        } else {
            count(&expanded).max(count(ir.text()))
        }
    }

    fn example(&self, ir: &Ir) -> Option<String> {
        [ir.text(), &ir.expanded()].into_iter().find_map(|text| {
            let at = self.pattern.find(text)?.start();
            let start = memchr::memrchr(b'\n', &text[..at]).map_or(0, |newline| newline + 1);
            let end = memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |newline| at + newline);
            Some(String::from_utf8_lossy(text[start..end].trim_ascii()).into_owned())
        })
    }

    fn last_count(&mut self, function: &Function) -> &mut Option<u64> {
        self.counts.resize(self.counts.len().max(function.index + 1), None);
        &mut self.counts[function.index]
    }

    fn first_sight(&mut self, function: &Function, ir: &Ir, after_pass: Option<&Rc<str>>) {
        let count = self.count(ir);
        *self.last_count(function) = Some(count);
        if count > 0 {
            let subgraph = function.name.clone();
            self.present.push(Present { subgraph, count, after_pass: after_pass.cloned() });
        }
    }

    fn record(&mut self, step: &Step, before: u64, ir: &Ir, or_passes: &[Rc<str>]) {
        let after = self.count(ir);
        *self.last_count(step.function) = Some(after);
        // What else stands in a module only mirrors its functions, such as the declaration of a callee.
        let is_vague =
            *step.function.name == *MODULE && !or_passes.is_empty() && !self.changes.is_empty();
        if before != after && !is_vague && self.filter.has_change(step) {
            self.changes.push(Match {
                pass: step.pass.clone(),
                or_passes: or_passes.to_vec(),
                subgraph: step.function.name.clone(),
                before,
                after,
                example: (after > before).then(|| self.example(ir)).flatten(),
            });
        }
    }
}

impl Observer for Finder {
    fn input(&mut self, function: &Function, ir: &Rc<Ir>) {
        if self.filter.has_function(function) {
            self.first_sight(function, ir, None);
        }
    }

    fn step(&mut self, step: &Step) {
        if !self.filter.has_function(step.function) {
            return;
        }
        let last = *self.last_count(step.function);
        match (step.before, step.after, step.part) {
            (None, Some(after), _) => self.first_sight(step.function, after, Some(step.pass)),
            (Some(before), Some(after), _) if !before.is_same_as(after) => {
                // A loop's dump may have told of matches that `before` does not have.
                let count = if step.unseen.is_empty() { None } else { last };
                self.record(
                    step,
                    count.unwrap_or_else(|| self.count(before)),
                    after,
                    &step.or_passes(),
                );
            }
            // A loop is only a part, but a first match in it is a first match in the function.
            (_, None, Some(part)) if last == Some(0) && step.changed != Some(false) => {
                let or_passes = if step.changed.is_some() { Vec::new() } else { step.or_passes() };
                self.record(step, 0, part, &or_passes);
            }
            _ => {}
        }
    }
}
