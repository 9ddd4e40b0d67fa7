//! The options of `debugcaps attach`.

use anyhow::Result;
use debugcaps_analysis::units::{Nanos, parse_duration};
use std::path::PathBuf;

pub(super) const EXAMPLES: &str = "\
The process must have been started with DEBUGCAPS_ATTACH=1 or by `debugcaps run --paused`, or have
called debugcaps::allow_attach(). Only its own user may attach. If it is recording already, the
trace is a snapshot of what it has so far.

Examples:
  debugcaps attach 4127 --list
  debugcaps attach 4127 --set MYLIB_ENABLE_MARKER=1 --for 5s -o window.json
  debugcaps attach 4127 -o until-ctrl-c.json";

/// Record a window of a running process and its workers, without restarting it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The process
    #[arg(value_name = "PID")]
    pub(super) pid: u32,
    /// Give a switch this value during the window; may be repeated
    #[arg(long, value_name = "VAR=VALUE", value_parser = parse_setting)]
    pub(super) set: Vec<(String, String)>,
    /// How long to record, such as 5s [default: until Ctrl-C]
    #[arg(long = "for", value_name = "TIME", value_parser = parse_duration)]
    pub(super) length: Option<Nanos>,
    /// The trace to write, in the formats of `export`; %p is the pid
    /// [default: debugcaps-<program>-<pid>.json]
    #[arg(short, long, value_name = "TRACE")]
    pub(super) output: Option<PathBuf>,
    /// Show the process's switches and their values, and change nothing
    #[arg(long, conflicts_with_all = ["set", "length", "output"])]
    pub(super) list: bool,
}

pub(super) fn parse_setting(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((variable, value)) => Ok((variable.trim().into(), value.into())),
        None => Err(format!("give a value too, as in {}=1", text.trim())),
    }
}
