//! Finds the files of a job, and reads them in parallel.

use crate::read::is_journal;
use crate::select::NoMatch;
use crate::units::counted;
use crate::{Observer, Progress, Reading, parallel};
use anyhow::{Context, Result, bail, ensure};
use std::cell::RefCell;
use std::path::{Path, PathBuf};

/// What is wrong with one rank's file is often wrong with all.
const FILES_WARNED_OF: u64 = 5;

/// The traces that `paths` are or hold, each once.
pub(super) fn list(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if paths.len() > 1 && path != Path::new("-") && !journal_of(path).is_dir() {
            path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        }
        if path.is_dir() && !is_journal(path) {
            files.extend(in_folder(path)?);
        } else {
            files.push(path.clone());
        }
    }
    let mut seen = std::collections::HashSet::new();
    files.retain(|file| seen.insert(file.canonicalize().unwrap_or(file.clone())));
    if files.len() > 1 {
        // A journal that is still there is of a later run than its trace, or of the same.
        files.retain(|file| !journal_of(file).canonicalize().is_ok_and(|it| seen.contains(&it)));
    }
    Ok(files)
}

fn journal_of(trace: &Path) -> PathBuf {
    trace.with_added_extension("journal")
}

fn in_folder(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))?;
    let shown = entries.flatten().filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
    let paths = shown.map(|entry| entry.path());
    let mut files: Vec<_> = paths.filter(|it| it.is_file() || is_journal(it)).collect();
    ensure!(!files.is_empty(), "{} holds no trace and is no journal", folder.display());
    // So that rank2 comes before rank10.
    files.sort_by_cached_key(|file| (file.as_os_str().len(), file.clone()));
    Ok(files)
}

/// Keeps a reader's warnings for the thread that may show them.
#[derive(Default)]
struct Warnings(RefCell<Vec<String>>);

impl Observer for Warnings {
    fn warn(&self, message: &str) {
        self.0.borrow_mut().push(message.into());
    }

    fn progress(&self, _: &str, _: &Path, _: Option<u64>) -> Progress {
        Box::new(drop)
    }
}

/// Gives `read` each file and its number. One that fails is left out with a warning, unless all do.
pub(super) fn read_each(
    files: &[PathBuf],
    reading: Reading,
    read: impl Fn(usize, &Path, Reading) -> Result<()> + Sync,
) -> Result<()> {
    if let [only] = files {
        return read(0, only, reading);
    }
    let size = |file: &PathBuf| file.metadata().map_or(0, |it| it.len());
    let label = counted(files.len() as u64, "file");
    let progress =
        reading.observer.progress("Reading", label.as_ref(), Some(files.iter().map(size).sum()));
    let device_tracks = reading.device_tracks;
    let read_one = |input, file: &PathBuf| {
        let warnings = Warnings::default();
        let outcome = read(input, file, Reading { observer: &warnings, device_tracks });
        (outcome, warnings.0.into_inner())
    };
    let outcomes = parallel::map(files, read_one, |file| progress(size(file)));
    drop(progress);
    pass_on(outcomes, reading.observer)
}

fn pass_on(outcomes: Vec<(Result<()>, Vec<String>)>, observer: &dyn Observer) -> Result<()> {
    if outcomes.iter().all(|(outcome, _)| outcome.is_err()) {
        let errors = outcomes.into_iter().filter_map(|(outcome, _)| outcome.err());
        match errors.min_by_key(|error| !error.is::<NoMatch>()) {
            Some(error) => return Err(error),
            None => bail!("there is no trace to read"),
        }
    }
    let mut troubled = 0;
    for (outcome, warnings) in outcomes {
        if let Err(error) = outcome
            && !error.is::<NoMatch>()
        {
            observer.warn(&format!("{error:#}; the report leaves it out"));
        }
        troubled += u64::from(!warnings.is_empty());
        if troubled <= FILES_WARNED_OF {
            warnings.iter().for_each(|warning| observer.warn(warning));
        }
    }
    if troubled > FILES_WARNED_OF {
        let more = counted(troubled - FILES_WARNED_OF, "more file");
        observer.warn(&format!("{more} had warnings, which a report on each alone shows"));
    }
    Ok(())
}
