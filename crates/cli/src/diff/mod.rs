//! `debugcaps diff`: what differs between two runs.

mod tensors;
mod traces;

use crate::options::Measure;
use anyhow::Result;
use regex::Regex;
use std::path::PathBuf;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  debugcaps diff before.json after.json
  debugcaps diff main.json branch.json --threshold 20% --min-change 1ms     As a check in CI
  debugcaps diff main.json branch.json --by p99 --name '^decode'
  debugcaps diff dump-cpu dump-gpu --rtol 1e-2                              The first layer that differs
  debugcaps diff dump reference.safetensors --map names.txt --iteration 3

Tensors are a folder of dumps (ours or OpenVINO's), a folder of <layer name>.npy, or a .safetensors file.

Exit status: 1 if a name got slower by more than the threshold or a tensor differs, and 0 if not.";

/// Rank what got slower between two traces, or find the first layer whose tensors differ
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The baseline
    #[arg(value_name = "A")]
    before: PathBuf,
    /// The run to judge
    #[arg(value_name = "B")]
    after: PathBuf,
    /// Print the result as JSON, with every row
    #[arg(long)]
    json: bool,
    /// How many rows to print; 0 prints all
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
    /// What to compare
    #[arg(long, value_name = "COLUMN", default_value = "total", help_heading = "Traces")]
    by: Measure,
    /// How much slower a name may get
    #[arg(long, value_name = "PERCENT", default_value = "10%", help_heading = "Traces")]
    #[arg(value_parser = traces::parse_percent)]
    threshold: f64,
    /// A name that slows by less than this time never fails, such as 1ms
    #[arg(long, value_name = "TIME", help_heading = "Traces")]
    #[arg(value_parser = debugcaps_analysis::units::parse_duration)]
    min_change: Option<debugcaps_analysis::units::Nanos>,
    /// Compare only names with a match
    #[arg(long, value_name = "REGEX", help_heading = "Traces")]
    name: Option<Regex>,
    #[command(flatten, next_help_heading = "Traces")]
    read: crate::options::Read,
    #[command(flatten)]
    tensors: tensors::Args,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    if tensors::are_at(&args.before) || tensors::are_at(&args.after) {
        tensors::run(args)
    } else {
        traces::run(args)
    }
}
