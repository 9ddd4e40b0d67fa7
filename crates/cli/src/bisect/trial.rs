//! One run of the command under a pass limit.
//!
//! The compiler reports through a folder, since a script may hide its output. The snippets
//! backend's `limit.rs` describes the files.

use anyhow::{Context, Result, bail};
use std::ffi::OsString;
use std::fmt;
use std::fs::File;
use std::io::{ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use tempfile::TempDir;

pub(super) struct Trial {
    /// `None` if every pass was allowed.
    pub(super) limit: Option<usize>,
    /// The optional passes in the order of their numbers, skipped or not.
    pub(super) passes: Vec<Pass>,
    pub(super) is_one_process: bool,
    status: ExitStatus,
    folder: TempDir,
}

#[derive(Clone, PartialEq)]
pub(super) struct Pass {
    name: String,
    subgraph: String,
}

impl fmt::Display for Pass {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} on {}", self.name, self.subgraph)
    }
}

impl Trial {
    pub(super) fn run(command: &[OsString], limit: Option<usize>) -> Result<Self> {
        let folder = tempfile::tempdir()
            .context("cannot make a temporary folder; set TMPDIR to a writable one")?;
        let output = File::create(folder.path().join("output"))?;
        let child = Command::new(&command[0])
            .args(&command[1..])
            .env("DEBUGCAPS_PASS_LIMIT", limit.unwrap_or(usize::MAX).to_string())
            .env("DEBUGCAPS_BISECT_DIR", std::path::absolute(folder.path())?)
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output)
            .spawn()
            .with_context(|| format!("cannot start {}", command[0].display()))?;
        let status = super::wait::wait(child)?;
        let (passes, is_one_process) = read_log(folder.path())?;
        Ok(Self { limit, passes, is_one_process, status, folder })
    }

    pub(super) fn succeeded(&self) -> bool {
        self.status.success()
    }

    pub(super) fn outcome(&self) -> String {
        if self.succeeded() { "succeeds".into() } else { format!("fails ({})", self.status) }
    }

    /// A file that the compiler may have left.
    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The file of all that the command printed.
    pub(super) fn output(&self) -> PathBuf {
        self.file("output")
    }

    /// The last thing that the command printed.
    pub(super) fn last_line(&self) -> Option<String> {
        let mut file = File::open(self.output()).ok()?;
        file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(500))).ok()?;
        let mut end = Vec::new();
        file.read_to_end(&mut end).ok()?;
        String::from_utf8_lossy(&end).trim_end().lines().next_back().map(Into::into)
    }
}

/// The passes, and whether one process ran them all.
fn read_log(folder: &Path) -> Result<(Vec<Pass>, bool)> {
    let log = match std::fs::read_to_string(folder.join("passes-1.tsv")) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        log => log.context("cannot read the log of passes")?,
    };
    let mut entries = Vec::new();
    for line in log.lines() {
        let fields: Vec<_> = line.split('\t').collect();
        let (Ok(number), &[_, pid, name, subgraph]) = (fields[0].parse::<u64>(), &fields[..])
        else {
            bail!("the log of passes is damaged at {line:?}; is {} full?", folder.display());
        };
        entries.push((number, pid, Pass { name: name.into(), subgraph: subgraph.into() }));
    }
    entries.sort_by_key(|entry| entry.0);
    let is_one_process = entries.windows(2).all(|pair| pair[0].1 == pair[1].1);
    Ok((entries.into_iter().map(|entry| entry.2).collect(), is_one_process))
}
