//! The options of `debugcaps diff`.

use crate::options::{self, Read};
use crate::output::{self, is_closed_pipe};
use crate::render::{Section, html, markdown, terminal};
use crate::whole_file;
use anyhow::Result;
use debugcaps_analysis::Measure;
use debugcaps_analysis::tensors::Precision;
use debugcaps_analysis::units::{Nanos, parse_duration};
use regex::Regex;
use std::path::PathBuf;

pub(super) const EXAMPLES: &str = "\
Examples:
  debugcaps diff before.json after.json
  debugcaps diff traces-main/ traces-branch/                      Two jobs, each a folder of ranks
  debugcaps diff main-*.json --after branch-*.json --markdown     Several runs a side, as a check in CI
  debugcaps diff main.json branch.json --by p99 --name '^decode'
  debugcaps diff dump-f32 dump-f16                                The first layer that differs
  debugcaps diff dump reference.safetensors --map names.txt --iteration 3
  debugcaps diff O2.log O3.log                                    The pass at which two compiles part

Tensors are a folder of dumps (ours or OpenVINO's), a folder of <layer name>.npy, or a .npy, .npz or
.safetensors file.

Exit status: 1 if the step or a name got slower, the second program died, or a tensor or a function
differs; 2 if a trace is incomplete or the result was not compared; and otherwise 0.";

/// Find what got slower between traces, the first layer whose tensors differ, or the first pass
/// after which two compiles do
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The baseline and the run to judge, or with --after, the baseline's runs
    #[arg(value_name = "FILE", required = true)]
    pub(super) files: Vec<PathBuf>,
    /// The runs to judge
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub(super) after: Vec<PathBuf>,
    /// How many rows to print; 0 prints all
    #[arg(long, value_name = "N", default_value_t = 20, help_heading = "Output")]
    pub(super) top: usize,
    /// Print the result as JSON, with every row
    #[arg(long, help_heading = "Output")]
    pub(super) json: bool,
    /// Print the result as Markdown, for a comment on a pull request
    #[arg(long, conflicts_with = "json", help_heading = "Output")]
    pub(super) markdown: bool,
    /// Also write the result as one page that works offline
    #[arg(long, value_name = "PAGE", help_heading = "Output")]
    pub(super) html: Option<PathBuf>,
    /// Compare only functions with a match in their name
    #[arg(long, value_name = "REGEX", help_heading = "Compilers' logs")]
    pub(super) function: Option<Regex>,
    #[command(flatten)]
    pub(super) traces: OfTraces,
    #[command(flatten)]
    pub(super) tensors: OfTensors,
}

impl Args {
    pub(super) fn show(&self, json: &impl serde::Serialize, sections: &[Section]) -> Result<()> {
        if let Some(path) = &self.html {
            let names = self.files.iter().chain(&self.after).map(|it| it.display().to_string());
            let page = html::page_of("diff", &Vec::from_iter(names).join(", "), sections);
            whole_file::write(path, |out| Ok(out.write_all(page.as_bytes())?))?;
            output::note(format_args!("wrote {}", path.display()));
        }
        let printed = match (self.json, self.markdown) {
            (true, _) => output::print_json(json),
            (_, true) => output::print(&markdown::render(sections, options::rows(self.top))),
            _ => output::print(&terminal::render(sections, options::rows(self.top))),
        };
        // `diff | head` must not hide a difference.
        printed.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })
    }
}

#[derive(clap::Args)]
#[group(id = "traces")]
#[command(next_help_heading = "Traces")]
pub(super) struct OfTraces {
    /// What to compare [default: self; or total with --name, or with --threshold and one run a side]
    #[arg(long, value_name = "COLUMN", value_parser = options::measure())]
    pub(super) by: Option<Measure>,
    /// How much slower the step or a name may get [default: 10%]. If you give it, one run a side is
    /// taken as exact, and a name fails whatever the step does
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    pub(super) threshold: Option<f64>,
    /// A name that slows by less than this time in a whole run never fails, such as 1ms
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub(super) min_change: Option<Nanos>,
    /// Compare only names with a match
    #[arg(long, value_name = "REGEX")]
    pub(super) name: Option<Regex>,
    #[command(flatten)]
    pub(super) read: Read,
}

#[derive(clap::Args)]
#[group(id = "tensors")]
#[command(next_help_heading = "Tensors")]
pub(super) struct OfTensors {
    /// Two values agree if they differ by at most ATOL + RTOL × the larger of them. Given either,
    /// that is the only rule [default: 1e-5, or less for a tensor of small values]
    #[arg(long, value_parser = parse_tolerance)]
    pub(super) atol: Option<f64>,
    /// The relative part of that. Integers must be equal [default: 1e-3]
    #[arg(long, value_parser = parse_tolerance)]
    pub(super) rtol: Option<f64>,
    /// What the coarser side computed in, where its files do not say: f16, bf16, tf32, f8e4m3…
    #[arg(long, value_name = "TYPE")]
    pub(super) precision: Option<Precision>,
    /// Pair layers whose names differ. Each line is `NAME IN A = NAME IN B`
    #[arg(long, value_name = "FILE")]
    pub(super) map: Option<PathBuf>,
    /// Compare only this inference. The default is all that both have, or the first with a reference
    #[arg(long, value_name = "N")]
    pub(super) iteration: Option<u64>,
}

pub(super) fn parse_percent(text: &str) -> Result<f64, String> {
    let percent = text.trim().trim_end_matches('%').trim_end().parse().ok();
    percent
        .filter(|percent: &f64| percent.is_finite() && *percent >= 0.0)
        .ok_or_else(|| "give a percentage of zero or more, such as 5%".to_owned())
}

pub(super) fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    let tolerance = text.trim().parse().ok().filter(|it| (0.0..f64::INFINITY).contains(it));
    tolerance.ok_or("give a number of zero or more, such as 1e-4")
}
