//! Opens a log, which may be compressed or a pipe, or a folder.

use crate::observer::Observer;
use crate::read::Stored;
use anyhow::{Context, Result};
use debugcaps_passes::read::{self, Folder};
use debugcaps_passes::{self as passes, Ending};
use std::path::Path;

/// Whether `path` holds a compiler's dumps. What cannot be read is left for another reader to explain.
pub fn are_at(path: &Path, observer: &dyn Observer) -> bool {
    if path.is_dir() {
        return Folder::at(path).is_some();
    }
    let is_log = |stored: Stored| {
        // The search for a dump may take the whole file, which is spared for what is clearly a trace.
        let is_text = stored.may_be_a_log().unwrap_or(false);
        is_text && stored.text().is_ok_and(read::has_dumps)
    };
    Stored::open(path, observer).is_ok_and(is_log)
}

/// Shows `steps` what each pass at `path` did.
pub fn read(
    path: &Path,
    observer: &dyn Observer,
    steps: &mut dyn passes::Observer,
) -> Result<Ending> {
    let mut read = || match path.is_dir().then(|| Folder::at(path)).flatten() {
        Some(folder) => anyhow::Ok(folder.read(path, steps)?),
        None => Ok(read::log(Stored::open(path, observer)?.text()?, steps)?),
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
