//! The folder in which a bisection leaves its files.

use anyhow::{Context, Result};
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// Removed again if nothing was put in it.
pub(super) struct Evidence {
    folder: PathBuf,
    /// How many folders were made for it: itself, and those above it.
    made: usize,
    /// Keeps another bisection out while the folder is still empty.
    _lock: Option<File>,
}

impl Evidence {
    /// Takes `wanted` if it is new or empty, and else the first free one of `wanted-2`, `wanted-3`…
    pub(super) fn create(wanted: &Path) -> Result<Self> {
        let cannot_create = || format!("cannot create {}", wanted.display());
        let lock = |folder: &Path| File::open(folder).ok().filter(|file| file.try_lock().is_ok());
        if wanted.read_dir().is_ok_and(|mut entries| entries.next().is_none())
            && let Some(lock) = lock(wanted)
        {
            return Ok(Self { folder: wanted.into(), made: 0, _lock: Some(lock) });
        }
        let is_missing = |it: &&Path| !it.as_os_str().is_empty() && !it.exists();
        let made = 1 + wanted.ancestors().skip(1).take_while(is_missing).count();
        std::fs::create_dir_all(wanted.parent().unwrap_or(wanted)).with_context(cannot_create)?;
        let mut folder = wanted.to_owned();
        let mut number = 1;
        loop {
            match std::fs::create_dir(&folder) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
                created => break created.with_context(cannot_create)?,
            }
            folder = match wanted.file_name() {
                Some(name) => wanted.with_file_name(format!("{}-{number}", name.display())),
                None => wanted.join(format!("debugcaps-bisect-{number}")),
            };
        }
        Ok(Self { _lock: lock(&folder), folder, made })
    }

    /// Copies each file that exists to its new name, and gives its label and new path.
    pub(super) fn keep(&self, files: &[(&str, PathBuf, &str)]) -> Result<Vec<(String, String)>> {
        let copy = |(label, source, name): &(&str, PathBuf, &str)| {
            let kept = self.folder.join(name);
            std::fs::copy(source, &kept)
                .with_context(|| format!("cannot write {}", kept.display()))?;
            Ok((label.to_string(), kept.display().to_string()))
        };
        files.iter().filter(|(_, source, _)| source.exists()).map(copy).collect()
    }
}

impl Drop for Evidence {
    fn drop(&mut self) {
        for folder in self.folder.ancestors().take(self.made) {
            // This fails for a folder that holds anything.
            let _ = std::fs::remove_dir(folder);
        }
    }
}
