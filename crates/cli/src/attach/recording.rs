//! A window or a snapshot, from its start to its trace.

use super::args::Args;
use super::family::{self, Invitation};
use super::journals::{self, Held};
use super::listener::{Copy, State};
use super::process::Process;
use super::{switches, window};
use crate::{interrupt, output};
use anyhow::{Context, Result, bail};
use debugcaps::backend::safe_file_name;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub(super) fn record(args: &Args, process: &Process) -> Result<()> {
    // First, so that a process which begins to listen just now is found in one way or the other.
    let invitation = Invitation::to_family_of(process);
    let copies = &family::look(process, &args.set)?;
    if let Some(copy) = copies.iter().find(|copy| copy.state == State::Attached) {
        bail!("another `debugcaps attach` is recording {}; wait for it, or end it", copy.process);
    }
    let trace = destination(args, process)?;
    let events = if copies.iter().any(|copy| copy.state == State::Recording) {
        drop(invitation);
        snapshot(args, process, copies, &trace)?
    } else {
        window::record(args, process, copies, invitation, &trace)?
    };
    let useful = switches::that_would_record(copies);
    if events == 0 && args.set.is_empty() && !useful.is_empty() {
        output::note(format_args!("no switch was turned on; try {}", useful.join(" or ")));
    }
    Ok(())
}

/// Checked now, so that no window is recorded in vain.
fn destination(args: &Args, process: &Process) -> Result<PathBuf> {
    let mut path = args.output.clone().unwrap_or_default();
    if let Some(template) = path.to_str() {
        let pid = process.pid.to_string();
        let parts: Vec<_> = template.split("%%").map(|part| part.replace("%p", &pid)).collect();
        path = parts.join("%").into();
    }
    if args.output.is_none() || path.is_dir() {
        path.push(format!("debugcaps-{}-{}.json", safe_file_name(&process.name), process.pid));
        // The last window's trace was not named by anyone, so nobody asked to replace it.
        while path.exists() {
            path = debugcaps_core::__private::launcher::beside(&path);
        }
    }
    if path != Path::new("-") && path.metadata().map_or(true, |it| it.is_file()) {
        let absolute = std::path::absolute(&path)?;
        tempfile::tempfile_in(absolute.parent().unwrap_or(&absolute)).with_context(|| {
            format!("cannot write the trace {}; -o sets its path", path.display())
        })?;
    }
    Ok(path)
}

fn snapshot(args: &Args, process: &Process, copies: &[Copy], trace: &Path) -> Result<u64> {
    if !args.set.is_empty() {
        bail!(
            "{process} is recording already, so its switches cannot change. Without --set you get a \
             snapshot of that recording"
        );
    }
    let hold = |copy: &Copy| Some(Held::open(&copy.process, copy.journal.as_deref()?));
    let journals: Vec<_> = copies.iter().filter_map(hold).collect::<Result<_>>()?;
    if journals.is_empty() {
        bail!("{process} is recording, but to no journal; its DEBUGCAPS_SINK needs chrome");
    }
    output::note(format_args!(
        "{process} is recording already, so this is a snapshot of all it has"
    ));
    if let Some(length) = args.length {
        interrupt::catch();
        let end = Instant::now() + Duration::from_nanos(length as u64);
        while Instant::now() < end && interrupt::received().is_none() && process.is_alive() {
            std::thread::sleep(window::PAUSE);
        }
        interrupt::release();
    }
    journals::write(&journals, trace)
}
