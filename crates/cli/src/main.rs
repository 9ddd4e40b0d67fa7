//! The `debugcaps` tool: repairs, merges, summarises, compares and opens traces.

mod attach;
mod bisect;
mod diff;
mod explain;
mod export;
mod interrupt;
mod options;
mod output;
mod render;
mod report;
mod run;
mod view;
mod whole_file;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use output::is_closed_pipe;
use std::process::ExitCode;

const EXAMPLES: &str = "\
A trace is a debugcaps journal, any tool's Chrome or Perfetto trace, an SQLite export of Nsight
Systems, or rocprofv3's JSON. It may be compressed with gzip or zstd.

Examples:
  debugcaps run -o trace.json -- ./program     Record an unmodified program
  debugcaps attach 4127 --for 5s -o now.json   Record a process that is running
  debugcaps report trace.json                  Where did the time go?
  debugcaps report trace.json.journal          What was running when it crashed?
  debugcaps export rank*.json -o all.json.gz   All ranks on one timeline
  debugcaps diff before.json after.json        What got slower?
  debugcaps view trace.json                    Open it in Perfetto
  debugcaps bisect -- ./check.sh               Which compiler pass broke it?

Exit status: 0 on success, 1 for a difference or a refusal, 2 for a usage or input error.";

/// Answers questions about traces of GPU, ML and compiler programs
#[derive(Parser)]
#[command(name = "debugcaps", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Attach(attach::Args),
    Report(report::Args),
    Export(export::Args),
    Diff(diff::Args),
    View(view::Args),
    Bisect(bisect::Args),
    Explain(explain::Args),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(debugcaps completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    interrupt::survive_file_size_limit();
    let outcome = match Cli::parse().command {
        Command::Run(args) => run::run(&args),
        Command::Attach(args) => attach::run(&args),
        Command::Report(args) => report::run(&args),
        Command::Export(args) => export::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::View(args) => view::run(&args),
        Command::Bisect(args) => bisect::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Completions { shell } => completions(shell),
    };
    outcome.unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        output::error(format_args!("{error:#}"));
        ExitCode::from(2)
    })
}

fn completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    // Into memory first: the generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "debugcaps", &mut script);
    output::print(&String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}
