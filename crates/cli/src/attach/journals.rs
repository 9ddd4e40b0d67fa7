//! The journals of other processes, and their export as one trace.

use super::process::{Process, path_of};
use crate::options::Read;
use crate::{export, output};
use anyhow::{Context, Result};
use debugcaps_analysis::Selection;
use debugcaps_analysis::units::counted;
use debugcaps_trace::journal::Witness;
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// A journal's file, held open so that it outlives its process's clearing up.
pub(super) struct Held {
    file: File,
    /// The folder that is `/` to its process, and its path from there.
    root: File,
    path: PathBuf,
    has_lost_its_process: bool,
}

impl Held {
    /// `path` is as `process` sees it.
    pub(super) fn open(process: &Process, path: &Path) -> Result<Self> {
        let relative = path.strip_prefix("/").unwrap_or(path);
        let open = || {
            let root = process.root()?;
            let file = File::open(path_of(&root).join(relative))?;
            anyhow::Ok(Self { file, root, path: relative.into(), has_lost_its_process: false })
        };
        open().with_context(|| format!("cannot open {}, the journal of {process}", path.display()))
    }

    /// For a window whose process has just gone.
    pub(super) fn outlive_its_process(&mut self) {
        self.has_lost_its_process = true;
        let _ = Witness::saw_it_go(&path_of(&self.file));
    }

    /// Removes what a window's process has left: the file, its folder and the window's folder.
    pub(super) fn clear_up(&self) {
        let path = path_of(&self.root).join(&self.path);
        let _ = fs::remove_file(&path);
        for folder in path.ancestors().skip(1).take(2) {
            let _ = fs::remove_dir(folder);
        }
    }
}

/// Returns how many events the trace has.
pub(super) fn write(journals: &[Held], trace: &Path) -> Result<u64> {
    let export = |folder: TempDir| {
        let inputs = [folder.path().to_owned()];
        export::export(&inputs, trace, Read::default().reading(), &Selection::default())
    };
    let keep = || {
        let folder = as_one_journal(journals, fs::copy).ok()?.keep();
        Some(format!("the journal is kept in {}, for `debugcaps export`", folder.display()))
    };
    let rescue = |error: anyhow::Error| match keep() {
        Some(whereabouts) => error.context(whereabouts),
        None => error,
    };
    let summary = as_one_journal(journals, symlink).and_then(export).map_err(rescue)?;
    let mut message = export::wrote(&summary, trace);
    if summary.dropped > 0 {
        let dropped = counted(summary.dropped, "event");
        message +=
            &format!("; dropped {dropped} (if the journal was full, raise DEBUGCAPS_MAX_SIZE)");
    }
    output::note(message);
    let has_a_death = journals.iter().any(|journal| journal.has_lost_its_process);
    if summary.is_damaged || (has_a_death && !export::holds_everything(trace)) {
        keep().into_iter().for_each(output::note);
    }
    Ok(summary.events)
}

/// A folder in which `put` has placed each file. As separate inputs, they would be separate jobs.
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
