//! A window or a snapshot, from its start to its trace.

use super::args::Args;
use super::listener::{Closing, Connection, Copy, State};
use super::process::{Process, path_of};
use super::switches;
use crate::options::Read;
use crate::{export, interrupt, output};
use anyhow::{Context, Result, bail};
use debugcaps::backend::safe_file_name;
use debugcaps_analysis::Selection;
use debugcaps_analysis::units::{Nanos, counted, duration};
use debugcaps_trace::journal::Witness;
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// Between two looks at whether the window is over.
const PAUSE: Duration = Duration::from_millis(10);

/// A journal's file, held open so that it outlives its process's clearing up.
struct Held {
    file: File,
    /// Where it lay.
    path: PathBuf,
}

pub(super) fn record(args: &Args, process: &Process, copies: &[Copy]) -> Result<()> {
    if copies.iter().any(|copy| copy.state == State::Attached) {
        bail!("another `debugcaps attach` is recording {process}; wait for it, or end it");
    }
    let trace = destination(args, process)?;
    let root = process.root()?;
    let hold = |path: &Path| {
        let seen_here = path_of(&root).join(path.strip_prefix("/").unwrap_or(path));
        let file = File::open(&seen_here)
            .with_context(|| format!("cannot open {}, the journal of {process}", path.display()))?;
        Ok(Held { file, path: seen_here })
    };
    let events = if copies.iter().any(|copy| copy.state == State::Recording) {
        snapshot(args, process, copies, hold, &trace)?
    } else {
        window(args, process, copies, hold, &trace)?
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

fn snapshot(
    args: &Args,
    process: &Process,
    copies: &[Copy],
    hold: impl Fn(&Path) -> Result<Held>,
    trace: &Path,
) -> Result<u64> {
    if !args.set.is_empty() {
        bail!(
            "{process} is recording already, so its switches cannot change. Without --set you get a \
             snapshot of that recording"
        );
    }
    let journals = copies.iter().filter_map(|copy| copy.journal.as_deref());
    let journals: Vec<_> = journals.map(hold).collect::<Result<_>>()?;
    if journals.is_empty() {
        bail!("{process} is recording, but to no journal; its DEBUGCAPS_SINK needs chrome");
    }
    output::note(format_args!(
        "{process} is recording already, so this is a snapshot of all it has"
    ));
    if args.length.is_some() {
        interrupt::catch();
        wait(args.length, process, &mut []);
    }
    write(&journals, trace)
}

fn window(
    args: &Args,
    process: &Process,
    copies: &[Copy],
    hold: impl Fn(&Path) -> Result<Held>,
    trace: &Path,
) -> Result<u64> {
    switches::check(process, copies, &args.set)?;
    interrupt::catch();
    // The process keeps the time too, in case we are stopped. It must not be first, since it removes
    // the journal at the end.
    let at_most = args.length.map(|it| Duration::from_nanos(it as u64) + Duration::from_secs(2));
    let (mut connections, mut journals) = (Vec::new(), Vec::new());
    for copy in copies {
        let begun = copy.record(process, &args.set, at_most);
        let (connection, journal) = begun.with_context(|| format!("cannot record {process}"))?;
        connections.push(connection);
        journals.push(hold(&journal)?);
    }
    let length = args.length.map_or("until Ctrl-C".into(), |it| format!("for {}", duration(it)));
    output::note(format_args!("recording {process} {length}"));

    let lasted = wait(args.length, process, &mut connections);
    // A forked child may keep the connections of a dead parent open.
    connections.retain(|_| process.is_alive());
    let closings: Vec<_> = connections.into_iter().filter_map(|it| it.close().ok()).collect();
    if closings.len() == copies.len() {
        pass_on(&closings, copies);
    } else {
        for journal in &journals {
            let _ = Witness::saw_it_go(&path_of(&journal.file));
        }
        output::warn(format_args!(
            "{process} ended or stopped answering after {}. The trace has all up to then, and what \
             was open",
            duration(lasted.as_nanos() as Nanos)
        ));
    }
    let written = write(&journals, trace);
    for Held { path, .. } in &journals {
        // A process that has died leaves the file, its folder and the window's folder.
        let _ = fs::remove_file(path);
        for folder in path.ancestors().skip(1).take(2) {
            let _ = fs::remove_dir(folder);
        }
    }
    written
}

/// Until the time is up, the user interrupts or the process goes. Returns how long that took.
fn wait(length: Option<Nanos>, process: &Process, connections: &mut [Connection]) -> Duration {
    let length = length.map_or(Duration::MAX, |it| Duration::from_nanos(it as u64));
    let start = Instant::now();
    while start.elapsed() < length
        && interrupt::received().is_none()
        && process.is_alive()
        && !connections.iter_mut().any(Connection::is_over)
    {
        std::thread::sleep(PAUSE.min(length.saturating_sub(start.elapsed())));
    }
    interrupt::release();
    start.elapsed()
}

fn pass_on(closings: &[Closing], copies: &[Copy]) {
    let mut unread: Vec<_> = closings.iter().flat_map(|closing| &closing.unread).collect();
    unread.sort();
    for same in unread.chunk_by(PartialEq::eq) {
        let variable = same[0];
        let has_it = |copy: &&Copy| {
            copy.switches.iter().any(|switch| switch.variable == *variable && switch.compiled_in)
        };
        if same.len() >= copies.iter().filter(has_it).count()
            && !switches::is_read_once(copies, variable)
        {
            output::warn(format_args!(
                "the program never looked at {variable} in the window: it did no such work, or it \
                 reads that switch only when it starts or loads a model"
            ));
        }
    }
    for complaint in closings.iter().filter_map(|closing| closing.complaint.as_ref()) {
        output::warn(complaint);
    }
}

/// Returns how many events the trace has.
fn write(journals: &[Held], trace: &Path) -> Result<u64> {
    let export = |folder: TempDir| {
        let inputs = [folder.path().to_owned()];
        export::export(&inputs, trace, Read::default().reading(), &Selection::default())
    };
    let rescue = |error: anyhow::Error| match as_one_journal(journals, fs::copy).map(TempDir::keep)
    {
        Ok(folder) => error.context(format!(
            "the journal is kept in {}, for `debugcaps export`",
            folder.display()
        )),
        Err(_) => error,
    };
    let summary = as_one_journal(journals, symlink).and_then(export).map_err(rescue)?;
    let mut message = format!("wrote {} to {}", counted(summary.events, "event"), trace.display());
    if summary.dropped > 0 {
        let dropped = counted(summary.dropped, "event");
        message += &format!("; dropped the oldest {dropped}, so raise DEBUGCAPS_MAX_SIZE");
    }
    output::note(message);
    Ok(summary.events)
}

/// A folder in which `put` has placed each file. As separate inputs, they would be separate processes.
fn as_one_journal<T>(
    journals: &[Held],
    put: impl Fn(PathBuf, PathBuf) -> std::io::Result<T>,
) -> Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("debugcaps-").suffix(".journal").tempdir()?;
    for (number, journal) in journals.iter().enumerate() {
        put(path_of(&journal.file), folder.path().join(format!("{number}.dcj")))?;
    }
    Ok(folder)
}
