//! `debugcaps run`: one trace from a program that was not built for it, and from its children.

#[cfg(has_collector)]
mod child;
#[cfg(has_collector)]
mod environment;
#[cfg(has_collector)]
mod recording;

use anyhow::Result;
use clap::ValueEnum;
use clap::builder::{EnumValueParser, PossibleValue, TypedValueParser};
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  debugcaps run -- python3 infer.py
  debugcaps run -o ranks.json -- mpirun -n 2 ./solver
  debugcaps run --collect nvtx,sparselt -o trace.json.gz -- ./train --steps 10

HIP and CUDA calls and kernels are not collected.

Exit status: that of CMD; 126 if it cannot be started, 127 if it is not found.";

/// Record the markers and library calls of an unmodified program and its children
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The trace to write, in the formats of `export`; %p is the pid and %r the rank
    /// [default: DEBUGCAPS_TRACE, or debugcaps-<program>-<pid>.json]
    #[arg(short, long, value_name = "TRACE")]
    output: Option<PathBuf>,
    /// What to collect, as a comma list
    #[arg(long, value_name = "LIST", value_delimiter = ',', ignore_case = true)]
    #[arg(default_value = "roctx,nvtx,itt,sparselt", value_parser = Trimmed)]
    collect: Vec<Interface>,
    /// Record nothing until someone runs `debugcaps attach`
    #[arg(long)]
    paused: bool,
    /// The program and its arguments
    #[arg(value_name = "CMD", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// The collector knows these by the same names.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Interface {
    /// AMD's markers
    Roctx,
    /// NVIDIA's markers
    Nvtx,
    /// Intel's markers, as in OpenVINO and oneDNN
    Itt,
    /// Calls of hipSPARSELt and cuSPARSELt
    Sparselt,
    /// Level Zero calls and leaks, or what DEBUGCAPS_L0 says
    L0,
    /// All of these
    All,
}

/// Reads an item of `nvtx, itt` as it would one of `nvtx,itt`.
#[derive(Clone)]
struct Trimmed;

impl TypedValueParser for Trimmed {
    type Value = Interface;

    fn parse_ref(
        &self,
        command: &clap::Command,
        flag: Option<&clap::Arg>,
        item: &OsStr,
    ) -> Result<Interface, clap::Error> {
        EnumValueParser::new().parse_ref(command, flag, item.to_string_lossy().trim().as_ref())
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(Interface::value_variants().iter().filter_map(Interface::to_possible_value)))
    }
}

#[cfg(has_collector)]
impl Args {
    fn collects(&self, interface: Interface) -> bool {
        self.collect.contains(&interface) || self.collect.contains(&Interface::All)
    }

    /// The run that this one is part of. A script that names the trace with `-o` means to replace it.
    fn outer_run(&self) -> Option<debugcaps_core::__private::launcher::Run> {
        use debugcaps_core::__private::launcher::Run;
        if self.output.is_none() { Some(Run::current()) } else { Run::told() }
    }

    /// What is collected, as a comma list.
    fn collected(&self) -> String {
        let chosen = Interface::value_variants()
            .iter()
            .filter(|&&it| it != Interface::All && self.collects(it));
        let names = chosen.filter_map(|it| Some(it.to_possible_value()?.get_name().to_owned()));
        names.collect::<Vec<_>>().join(",")
    }
}

#[cfg(has_collector)]
pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    use crate::output;
    use std::io::ErrorKind;

    let program = std::path::Path::new(&args.command[0]);
    let collector = environment::Collector::find()?;
    let mut command = std::process::Command::new(program);
    command.args(&args.command[1..]);
    collector.attach(args, &mut command);

    let signals = child::Signals::take_over();
    let recording = recording::Recording::start(args)?;
    command.env("DEBUGCAPS_TRACE", recording.variable());
    let started = |pid| {
        if args.paused {
            output::note(format_args!("recording is off until you run: debugcaps attach {pid}"));
        }
    };
    let status = match signals.run(&mut command, recording.witness(), started) {
        Ok(status) => status,
        Err(error) => {
            recording.abandon();
            output::error(format_args!("cannot run {}: {error}", program.display()));
            return Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }));
        }
    };
    if let Some(death) = child::death(status) {
        output::note(format_args!("{} {death}", program.display()));
    }
    let written = recording.finish(args, status.success());
    drop(collector);
    match written {
        Err(error) if status.success() => return Err(error),
        Err(error) => output::error(format_args!("{error:#}")),
        Ok(()) => {}
    }
    Ok(child::end_as(status))
}

#[cfg(not(has_collector))]
pub(crate) fn run(_: &Args) -> Result<ExitCode> {
    anyhow::bail!(
        "`run` needs Linux with glibc, on x86-64 or AArch64. A program that is built with \
         debugcaps records without it: set its switches, and DEBUGCAPS_TRACE"
    )
}
