//! The options of `debugcaps report`.

use crate::options::{self, Read, Select};
use crate::output;
use debugcaps_analysis::report::{Report, Request};
use debugcaps_analysis::{Figures, Measure};
use regex::Regex;
use std::cmp::Reverse;
use std::path::PathBuf;

/// How many rows of a table are printed, and how many if answers come before the tables.
pub(super) const ROWS: usize = 20;

pub(super) const ROWS_AFTER_ANSWERS: usize = 5;

pub(super) const EXAMPLES: &str = "\
Examples:
  debugcaps report trace.json
  debugcaps report trace.json.journal                After a crash, or while it hangs
  debugcaps report traces/                           All the ranks of a job
  debugcaps report trace.json --slowest gemm         What launched it, and with what?
  debugcaps report trace.json --group-by 'op,Input Dims'
  debugcaps report trace.json --step 6 --where kind=device
  debugcaps report dump/                             The first NaN among a model's tensors
  debugcaps report clang.log --find memcpy           Which compiler pass brought it in?
  debugcaps report trace.json --html report.html     One page to attach to a bug";

/// Show where the time went, why a device waited, and what was running at the end
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A trace, or the traces of a job's ranks, or their folder; or a compiler's log or dumps. `-` is the standard input
    #[arg(value_name = "FILE", required = true)]
    pub(super) files: Vec<PathBuf>,
    #[command(flatten)]
    pub(super) read: Read,
    /// Add up times by these keys: name, op, category, rank, stream, step, or any argument's
    #[arg(long, value_name = "KEY", value_delimiter = ',', help_heading = "Asking")]
    pub(super) group_by: Vec<String>,
    /// List the --top slowest slices with this name or part of a name, and what launched them
    #[arg(long, value_name = "NAME", help_heading = "Asking")]
    pub(super) slowest: Option<String>,
    /// Add the call tree
    #[arg(long, help_heading = "Asking")]
    pub(super) tree: bool,
    /// What to rank names by
    #[arg(long, value_name = "COLUMN", default_value = "self", help_heading = "Output")]
    #[arg(value_parser = options::measure())]
    pub(super) sort: Measure,
    /// How many rows of each table to print; 0 prints all [default: 20, or 5 below answers]
    #[arg(long, value_name = "N", help_heading = "Output")]
    pub(super) top: Option<usize>,
    /// List only slices, instants and counters with a match in their name
    #[arg(long, value_name = "REGEX", help_heading = "Output")]
    pub(super) name: Option<Regex>,
    /// Print the report as JSON, with every row
    #[arg(long, help_heading = "Output")]
    pub(super) json: bool,
    /// Print one table as CSV, with every row
    #[arg(long, conflicts_with = "json", help_heading = "Output")]
    pub(super) csv: bool,
    /// Which table --csv prints, such as device_time or steps [default: the times]
    #[arg(long, value_name = "NAME", requires = "csv", help_heading = "Output")]
    pub(super) table: Option<String>,
    /// Write the report as one page that works offline
    #[arg(long, value_name = "PAGE", help_heading = "Output")]
    pub(super) html: Option<PathBuf>,
    #[command(flatten)]
    pub(super) select: Select,
    #[command(flatten)]
    pub(super) passes: OfPasses,
}

#[derive(clap::Args)]
#[command(next_help_heading = "A compiler's log or dumps")]
pub(super) struct OfPasses {
    /// List the passes that brought matching IR in, or took it out
    #[arg(long, value_name = "REGEX", value_parser = by_line)]
    pub(super) find: Option<regex::bytes::Regex>,
    /// Look only at functions with a match in their name
    #[arg(long, value_name = "REGEX")]
    pub(super) function: Option<Regex>,
    /// Look only at passes with a match in their name, and print their diffs
    #[arg(long, value_name = "REGEX")]
    pub(super) pass: Option<Regex>,
    /// Write the IR that the failed pass was given
    #[arg(long, value_name = "FILE")]
    pub(super) save_input: Option<PathBuf>,
}

/// `^` and `$` match at each line, as for grep.
fn by_line(pattern: &str) -> Result<regex::bytes::Regex, regex::Error> {
    regex::bytes::RegexBuilder::new(pattern).multi_line(true).crlf(true).build()
}

impl Args {
    pub(super) fn rows(&self, by_default: usize) -> usize {
        self.top.map_or(by_default, options::rows)
    }

    pub(super) fn keys(&self) -> Vec<String> {
        let mut keys = Vec::<String>::new();
        for key in self.group_by.iter().map(|key| key.trim()) {
            if !key.is_empty() && !keys.iter().any(|it| it == key) {
                keys.push(key.into());
            }
        }
        keys
    }

    pub(super) fn request(&self) -> Request {
        let instances = self.rows(if self.json || self.csv { ROWS } else { ROWS_AFTER_ANSWERS });
        Request {
            selection: self.select.selection(),
            group_by: self.keys(),
            slowest: self.slowest.clone().map(|name| (name, instances)),
            with_tree: self.tree || self.html.is_some(),
            with_overview: self.html.is_some(),
        }
    }

    /// What the report is called.
    pub(super) fn title(&self, report: &Report) -> String {
        match &self.files[..] {
            [only] => only.display().to_string(),
            _ => format!("{} and {} more", report.files[0].display(), report.files.len() - 1),
        }
    }

    pub(super) fn lists(&self, name: &str) -> bool {
        self.name.as_ref().is_none_or(|pattern| pattern.is_match(name))
    }

    /// Sorts the rows, and drops those that are not listed. Names stay, since shares are of them all.
    pub(super) fn arrange(&self, report: &mut Report) {
        let order = |track, figures: &Figures| (track, Reverse(self.sort.of(figures)));
        report.names.sort_unstable_by(|a, b| {
            (order(a.track, &a.figures), &a.name).cmp(&(order(b.track, &b.figures), &b.name))
        });
        report.groups.sort_by_key(|group| order(group.track, &group.figures));
        report.not_work.retain(|row| self.lists(&row.name));
        report.counters.retain(|counter| self.lists(&counter.name));
        report.instants.retain(|instant| self.lists(&instant.name));
        if let Some(pattern) = &self.name
            && report.not_work.len() + report.counters.len() + report.instants.len() == 0
            && !report.names.iter().any(|row| self.lists(&row.name))
        {
            output::warn(format_args!("no name matches --name {pattern}; (?i) ignores case"));
        }
    }
}
