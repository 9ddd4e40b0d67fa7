//! Where a trace goes, and how it gets there without harming what is there already.

use super::{os, run};
use crate::files::{create_unique, safe_file_name, with_ending, with_suffix};
use crate::message::warn;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

#[derive(Clone)]
pub(super) struct Destination {
    /// Absolute, since the host may change its working folder.
    pub(super) path: PathBuf,
    /// A pipe or device: it cannot be replaced, and no journal can lie beside it.
    pub(super) is_stream: bool,
}

impl Destination {
    /// Fills in `template`, which is relative to `folder`. If it is empty or names a folder, the
    /// trace gets the default name.
    pub(super) fn new(template: &Path, folder: &Path) -> Self {
        let mut path = folder.join(template.to_str().map_or_else(|| template.into(), expand));
        if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
            path.push(default_name(&run::program()));
        }
        let is_stream = is_stream(&path);
        if is_stream {
            return Self { path, is_stream };
        }
        if path.extension().is_some_and(|extension| extension == "gz") {
            path.set_extension("");
            warn(format_args!(
                "a trace is not compressed at exit, so it is named {}; `debugcaps export` can gzip it",
                path.display()
            ));
        }
        // The trace replaces the target of a symbolic link, not the link.
        let target = fs::read_link(&path).ok().map(|target| path.with_file_name(target));
        Self { path: target.unwrap_or(path), is_stream }
    }

    /// The default name in the system's temporary folder.
    pub(super) fn temporary() -> Self {
        Self::new(Path::new(""), &std::env::temp_dir())
    }

    /// Finds out now, rather than at exit, whether a file can be made there.
    pub(super) fn check_writable(&self) -> io::Result<()> {
        fs::remove_file(create_unique(&with_ending(&self.path, ".partial"))?.1)
    }

    /// Writes the trace with `write`, and returns where it is. A file appears whole or not at all:
    /// it is written in `scratch`, which must be on the same file system.
    ///
    /// A trace that was written after `keep_since` is from another process of this run, and stays.
    pub(super) fn write<T>(
        &self,
        scratch: Option<&Path>,
        keep_since: Option<SystemTime>,
        write: impl FnOnce(&File) -> io::Result<T>,
    ) -> io::Result<(PathBuf, T)> {
        if self.is_stream {
            return Ok((self.path.clone(), write(&os::open_stream(&self.path)?)?));
        }
        let partial = scratch
            .map_or_else(|| with_ending(&self.path, ".partial"), |it| it.join("trace.partial"));
        let (file, partial) = create_unique(&partial)?;
        let placed = write(&file).and_then(|written| {
            // File times otherwise come from a coarse clock, or from a server's.
            let _ = file.set_modified(SystemTime::now());
            let modified = self.path.metadata().and_then(|found| found.modified());
            let is_kept = keep_since
                .zip(modified.ok())
                .is_some_and(|(since, at)| (since..=SystemTime::now()).contains(&at));
            let path = if is_kept { create_unique(&self.own_path())?.1 } else { self.path.clone() };
            fs::rename(&partial, &path).map(|()| (path, written))
        });
        placed.inspect_err(|_| drop(fs::remove_file(&partial)))
    }

    /// For when another process has the path itself.
    pub(super) fn own_path(&self) -> PathBuf {
        with_suffix(&self.path, &format!("-{}", std::process::id()))
    }
}

/// The name of a trace of `program` that this process writes, if the user gives none.
pub fn default_name(program: &str) -> String {
    format!("debugcaps-{}-{}.json", safe_file_name(program), std::process::id())
}

/// Whether `path` is a pipe or a device.
pub fn is_stream(path: &Path) -> bool {
    // `/dev/stdout` may lead to a regular file, which is still not ours to replace.
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|it| path.starts_with(it))
        || path.metadata().is_ok_and(|found| !found.is_file())
}

/// `template` with `%p` and `%r` filled in, as for `DEBUGCAPS_TRACE`.
pub fn expand(template: &str) -> PathBuf {
    let (pid, rank) = (std::process::id().to_string(), run::rank().unwrap_or(0).to_string());
    let parts: Vec<_> =
        template.split("%%").map(|part| part.replace("%p", &pid).replace("%r", &rank)).collect();
    parts.join("%").into()
}
