//! Where a trace goes, and how it gets there without harming what is there already.

use super::run::{self, Run};
use super::template::{self, Expanded};
use crate::files::{create_unique, safe_file_name, with_ending, with_suffix};
use crate::message::warn;
use crate::os;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub(super) struct Destination {
    /// Absolute, since the host may change its working folder.
    pub(super) path: PathBuf,
    /// A pipe or device: it cannot be replaced, and no journal can lie beside it.
    pub(super) is_stream: bool,
    /// Whether the path failed to tell processes apart, so that no trace there may be replaced.
    pub(super) is_contested: bool,
}

impl Destination {
    /// Fills in `template`, which is relative to `folder`. If it is empty or names a folder, the
    /// trace gets the default name.
    pub(super) fn new(template: &Path, folder: &Path) -> Self {
        let Expanded { path, warning } = template::expand(template);
        let is_contested = warning.inspect(|warning| warn(warning)).is_some();
        let is_stdout = cfg!(unix) && path == Path::new("-");
        let mut path = if is_stdout { "/dev/stdout".into() } else { folder.join(path) };
        if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
            path.push(default_name(&run::program()));
        }
        let is_stream = is_stream(&path);
        if is_stream {
            return Self { path, is_stream, is_contested };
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
        Self { path: target.unwrap_or(path), is_stream, is_contested }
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
    pub(super) fn write<T>(
        &self,
        scratch: Option<&Path>,
        spared: Spared,
        write: impl FnOnce(&File) -> io::Result<T>,
    ) -> io::Result<(PathBuf, T)> {
        if self.is_stream {
            return Ok((self.path.clone(), write(&os::open_stream(&self.path)?)?));
        }
        let partial = scratch
            .map_or_else(|| with_ending(&self.path, ".partial"), |it| it.join("trace.partial"));
        let (file, partial) = create_unique(&partial)?;
        let placed = write(&file).and_then(|written| {
            if let Spared::OfRun(run) = spared {
                run.stamp(&file);
            }
            let path = self.place(spared)?;
            fs::rename(&partial, &path).map(|()| (path, written))
        });
        placed.inspect_err(|_| drop(fs::remove_file(&partial)))
    }

    /// The path that the finished trace may take.
    fn place(&self, spared: Spared) -> io::Result<PathBuf> {
        let path = self.named_as_json();
        let unique = |path: &Path| create_unique(path).map(|(_, path)| path);
        match spared {
            _ if self.is_contested && path.exists() => unique(&beside(&path)),
            Spared::OfRun(run) if run.has_written(&path) => unique(&beside(&path)),
            Spared::All => unique(&path),
            Spared::OfRun(_) => Ok(path),
        }
    }

    /// Only the tool writes other formats, and no JSON may go by their names.
    fn named_as_json(&self) -> PathBuf {
        let extension = self.path.extension().unwrap_or_default().to_ascii_lowercase();
        if extension != "pftrace" && extension != "parquet" {
            return self.path.clone();
        }
        let json = with_ending(&self.path, ".json");
        let [from, to] = [&json, &self.path].map(|path| run::shell_word(&path.to_string_lossy()));
        warn(format_args!(
            "a program writes its own trace only as Chrome JSON. To convert that, run: debugcaps export {from} -o {to}"
        ));
        json
    }
}

/// Which file at a trace's path stays, so that the new trace takes a name beside it.
#[derive(Clone, Copy)]
pub(super) enum Spared {
    /// One that this run has written.
    OfRun(Run),
    /// Any.
    All,
}

/// This process's own path, for when another has `path` itself.
pub fn beside(path: &Path) -> PathBuf {
    with_suffix(path, &format!("-{}", std::process::id()))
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
