//! `debugcaps attach`: a trace of a process that is already running.
//!
//! Each copy of debugcaps in the process and its descendants has a listener and a journal of its own. All are asked
//! before any is changed, and their journals are exported as one trace.

mod args;
#[cfg(target_os = "linux")]
mod family;
#[cfg(target_os = "linux")]
mod journals;
#[cfg(target_os = "linux")]
mod listener;
#[cfg(target_os = "linux")]
mod process;
#[cfg(target_os = "linux")]
mod recording;
#[cfg(target_os = "linux")]
mod switches;
#[cfg(target_os = "linux")]
mod window;

pub(crate) use args::Args;

use anyhow::Result;
use std::process::ExitCode;

#[cfg(target_os = "linux")]
pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let process = process::Process::chosen(args.pid)?;
    if args.list {
        let copies = family::look(&process, &[])?;
        crate::output::print(&switches::listing(&process, &copies))?;
    } else {
        recording::record(args, &process)?;
    }
    Ok(ExitCode::SUCCESS)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn run(_: &Args) -> Result<ExitCode> {
    anyhow::bail!(
        "`attach` needs Linux. Elsewhere a program can record a window by `debugcaps::capture`"
    )
}
