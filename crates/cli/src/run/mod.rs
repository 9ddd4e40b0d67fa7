//! `debugcaps run`: one trace from a program that was not built for it, and from its children.

mod args;
#[cfg(has_collector)]
mod child;
#[cfg(has_collector)]
mod environment;
#[cfg(has_collector)]
mod hints;
#[cfg(has_collector)]
mod python;
mod python_args;
#[cfg(has_collector)]
mod recording;
#[cfg(has_collector)]
mod relay;

pub(crate) use args::Args;
#[cfg(has_collector)]
pub(crate) use environment::Collector;

use anyhow::Result;
use std::process::ExitCode;

#[cfg(has_collector)]
pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    use crate::output;
    use debugcaps_interfaces::Interface;
    use std::io::ErrorKind;

    let program = std::path::Path::new(&args.command[0]);
    let collector = environment::Collector::find()?;
    let mut command = std::process::Command::new(program);
    command.args(&args.command[1..]);
    collector.attach(args, &mut command)?;

    let signals = child::Signals::take_over();
    let recording = recording::Recording::start(args, hints::Hints::listen(&mut command))?;
    command.env("DEBUGCAPS_TRACE", recording.variable());
    let mut sampler = None;
    let started = |pid| {
        if args.paused {
            output::note(format_args!("recording is off until you run: debugcaps attach {pid}"));
        } else if args.collects(Interface::Python) {
            sampler = python::Sampler::start(pid, &args.command, recording.folder().clone());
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
    if let Some(sampler) = sampler {
        sampler.finish(status);
    }
    if let Some(death) = child::death(status) {
        output::note(format_args!("{} {death}", program.display()));
    }
    let checked = args.python.check_values.then(|| recording.what_was_checked()).flatten();
    let written = recording.finish(args, status.success());
    if let Some(checked) = checked {
        output::note(checked);
    }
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
