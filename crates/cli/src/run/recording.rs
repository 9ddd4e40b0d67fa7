//! The run's journal. The last recorder to leave a journal exports it, so the tool joins first and
//! stays to the end: then none of the program's recorders exports or prints.

use super::args::Args;
use super::hints::Hints;
use crate::options::Read;
use crate::{export, output};
use anyhow::{Context, Result};
use debugcaps_analysis::Selection;
use debugcaps_analysis::units::counted;
use debugcaps_core::__private::launcher::{self, AtExit};
use debugcaps_trace::journal::{self, Folder, Journal, Leaving, Process, Witness};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) struct Recording {
    output: PathBuf,
    /// Whether the user chose `output`.
    is_chosen: bool,
    /// Whether `output` failed to tell runs apart, so that a trace which is there must be kept.
    is_contested: bool,
    has_exported: bool,
    at_exit: AtExit,
    /// The trace as the recorders know it: an absolute path of a plain file.
    trace: PathBuf,
    folder: Folder,
    own: Arc<Journal>,
    own_file: PathBuf,
    hints: Hints,
}

impl Recording {
    pub(super) fn start(args: &Args, hints: Hints) -> Result<Self> {
        let at_exit = launcher::at_exit().context("DEBUGCAPS_AT_EXIT is not valid")?;
        let chosen =
            args.output.clone().or_else(|| std::env::var_os("DEBUGCAPS_TRACE").map(Into::into));
        let chosen = chosen.filter(|path| !path.as_os_str().is_empty());
        let program = Path::new(&args.command[0]).file_name().unwrap_or_default().to_string_lossy();
        let default_name = launcher::default_name(&program);

        let template = chosen.clone().unwrap_or_default();
        let launcher::Expanded { path: mut output, warning } = launcher::expand(&template);
        let is_contested = warning.inspect(|it| output::warn(it)).is_some();
        if chosen.is_none() || output.is_dir() || output.to_string_lossy().ends_with('/') {
            output.push(&default_name);
        }
        let cannot_write =
            || format!("cannot write the trace {}; -o sets its path", output.display());
        // No journal can lie beside a stream.
        let trace = match output == Path::new("-") || launcher::is_stream(&output) {
            true => std::path::absolute(std::env::temp_dir().join(default_name)),
            false => plain_file(&output),
        };
        let trace = trace.with_context(cannot_write)?;
        let folder = Folder::of_trace(&trace);
        let joined = folder
            .attend(launcher::this_process(), |it| output::warn(it))
            .with_context(cannot_write)?;
        if let Some(earlier) = joined.set_aside {
            output::note(format_args!(
                "an earlier run left its journal here. It is now {}, which `debugcaps export` reads",
                earlier.display()
            ));
        }
        Ok(Self {
            output,
            is_chosen: chosen.is_some(),
            is_contested,
            has_exported: false,
            at_exit,
            trace,
            folder,
            own: joined.journal,
            own_file: joined.file,
            hints,
        })
    }

    /// The program's `DEBUGCAPS_TRACE`, in which no `%` is left to fill in.
    pub(super) fn variable(&self) -> OsString {
        self.trace.to_str().map_or(self.trace.clone().into(), |path| path.replace('%', "%%").into())
    }

    pub(super) fn folder(&self) -> &Folder {
        &self.folder
    }

    pub(super) fn witness(&self) -> Witness {
        Witness::new(self.folder.path(), launcher::this_process())
    }

    /// What `--check-values` did, unless the journal is no longer there to say.
    pub(super) fn what_was_checked(&self) -> Option<String> {
        let journal = journal::Recording::open(self.folder.path()).ok();
        debugcaps_analysis::what_was_checked(&journal.filter(|_| self.own_file.exists())?).ok()
    }

    /// For a program that never started.
    pub(super) fn abandon(self) {
        if matches!(self.folder.leave(&self.own), Leaving::Last(_)) && self.is_empty() {
            let _ = self.folder.remove();
        }
    }

    pub(super) fn finish(mut self, args: &Args, has_succeeded: bool) -> Result<()> {
        if !self.own_file.exists() {
            output::warn(format_args!(
                "{} was removed while the program ran. So each process that reached its exit has \
                 written its own trace, at or beside {}",
                self.folder.path().display(),
                self.trace.display()
            ));
            self.is_contested = true;
            if self.is_empty() {
                return Ok(());
            }
        }
        let ourselves = launcher::this_process();
        let others: Vec<_> = self.folder.live().filter(|other| *other != ourselves).collect();
        // Before we leave, so that none of them can remove the journal while it is read.
        let exports = self.at_exit == AtExit::Export;
        if exports
            && !others.is_empty()
            && !others.iter().any(|other| is_this_tool(other, &ourselves))
        {
            self.export(args)?;
        }
        let _newcomers_wait = match self.folder.leave(&self.own) {
            Leaving::Last(lock) => lock,
            Leaving::Before(live) => {
                let (pid, journal) = (live.pid, self.folder.path().display());
                output::note(format_args!(
                    "process {pid} is still recording in {journal}; the last to finish will write the whole trace. If it is killed or leaves by _exit, `debugcaps export` reads that journal"
                ));
                return Ok(());
            }
        };
        let ended_well = || {
            journal::Recording::open(self.folder.path()).is_ok_and(|journal| journal.ended_well())
        };
        let can_go = if args.paused && self.is_empty() {
            true
        } else if !exports && !self.is_empty() {
            self.at_exit == AtExit::Discard && has_succeeded && ended_well()
        } else if exports && (self.is_chosen || !self.is_empty()) {
            // A table has no word on how a run ended, and `report` cannot read it.
            let is_enough = export::holds_everything(&self.output)
                || self.is_empty()
                || (has_succeeded && ended_well());
            self.export(args)? && is_enough
        } else {
            self.hints.say_nothing_was_seen(args, "No trace was written");
            true
        };
        if can_go {
            let _ = self.folder.remove();
        } else {
            output::note(format_args!(
                "the journal is kept in {}, for `debugcaps export`",
                self.folder.path().display()
            ));
        }
        Ok(())
    }

    /// Whether the only recorder is our own.
    fn is_empty(&self) -> bool {
        let is_own = |file: std::io::Result<fs::DirEntry>| {
            file.is_ok_and(|file| file.path() == self.own_file)
        };
        match fs::read_dir(self.folder.path()) {
            Ok(mut files) => files.all(is_own),
            Err(error) => error.kind() == std::io::ErrorKind::NotFound,
        }
    }

    /// Whether the only files are our own, and that of Python's stacks.
    fn has_only_stacks(&self) -> bool {
        let ours = format!("{}-", std::process::id());
        let mut files = fs::read_dir(self.folder.path()).into_iter().flatten().flatten();
        files.all(|file| file.file_name().to_string_lossy().starts_with(&ours))
    }

    /// Returns whether all of the journal could be read.
    fn export(&mut self, args: &Args) -> Result<bool> {
        let run = args.outer_run().filter(|_| self.output != Path::new("-"));
        let is_of_the_run =
            !self.has_exported && run.is_some_and(|it| it.has_written(&self.output));
        let is_stream = launcher::is_stream(&self.output);
        self.has_exported = true;
        if (std::mem::take(&mut self.is_contested) || is_of_the_run) && !is_stream {
            while self.output.exists() {
                self.output = launcher::beside(&self.output);
            }
        }
        let (journal, trace) = (self.folder.path(), self.output.display());
        let summary = export::export(
            &[journal.into()],
            &self.output,
            Read::default().reading(),
            &Selection::default(),
        )
        .with_context(|| {
            format!("the journal is kept in {}, for `debugcaps export`", journal.display())
        })?;
        if let Some(run) = run.filter(|_| !is_stream) {
            let _ = fs::File::open(&self.output).map(|file| run.stamp(&file));
        }
        if summary.events == 0 {
            self.hints.say_nothing_was_seen(args, &format!("{trace} is empty"));
            return Ok(!summary.is_damaged);
        }
        let mut message = export::wrote(&summary, &self.output);
        if summary.unfinished > 0 {
            message += &format!("; {} never ended", counted(summary.unfinished, "range"));
        }
        if summary.dropped > 0 {
            message += &format!(
                "; dropped {} (if the journal was full, raise DEBUGCAPS_MAX_SIZE)",
                counted(summary.dropped, "event")
            );
        }
        if export::holds_everything(&self.output) {
            message += "; `debugcaps report` and `debugcaps view` open it";
        }
        output::note(message);
        if self.has_only_stacks() {
            self.hints.say_what_was_missed(args);
        }
        Ok(!summary.is_damaged)
    }
}

/// A path beside `output` that recorders take as it is: they would follow a link, and drop `.gz`.
fn plain_file(output: &Path) -> std::io::Result<PathBuf> {
    let mut path = std::path::absolute(output)?;
    while path.extension().is_some_and(|it| it == "gz") || path.is_symlink() || path.is_dir() {
        path.add_extension("run");
    }
    Ok(path)
}

/// Whether `other` is a `debugcaps run` that shares our trace, as when each rank has its own.
fn is_this_tool(other: &Process, ourselves: &Process) -> bool {
    let program = |process: &Process| fs::read_link(format!("/proc/{}/exe", process.pid)).ok();
    other.host == ourselves.host && program(other) == program(ourselves)
}
