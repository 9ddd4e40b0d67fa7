//! Child processes in a scratch folder.

use crate::Trace;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

/// A developer's own switches must not reach the programs under test.
const SWITCH_PREFIXES: [&str; 8] =
    ["DEBUGCAPS_", "HIPSPARSELT_", "TENSILE_", "OV_", "UR_", "ZE_", "ZEL_", "NVTX_"];

/// An empty working folder, removed when dropped.
pub struct Sandbox(tempfile::TempDir);

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    /// Creates the folder.
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// The folder itself.
    pub fn dir(&self) -> &Path {
        self.0.path()
    }

    /// A path inside the folder.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.dir().join(name)
    }

    /// A command that runs in the folder with no switch set.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let is_built_here = Path::new(program.as_ref()).starts_with(crate::target_dir());
        let mut command = match crate::emulator().filter(|_| is_built_here) {
            Some(emulator) => {
                let mut command = Command::new(emulator);
                command.arg(program);
                command
            }
            None => Command::new(program),
        };
        command.current_dir(self.dir());
        for (name, _) in std::env::vars_os() {
            if SWITCH_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command
    }

    /// The sorted names of the folder's entries.
    pub fn files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.dir()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The trace of that name.
    #[track_caller]
    pub fn trace(&self, name: &str) -> Trace {
        Trace::read(self.path(name))
    }

    /// The folder's only entry, which must be a trace.
    #[track_caller]
    pub fn only_trace(&self) -> Trace {
        let files = self.files();
        assert_eq!(files.len(), 1, "expected one trace, found {files:?}");
        self.trace(&files[0])
    }
}

/// How a child process ended.
#[derive(Debug)]
pub struct Outcome {
    /// Its exit status.
    pub status: ExitStatus,
    /// What it printed on stdout.
    pub stdout: String,
    /// What it printed on stderr.
    pub stderr: String,
}

/// Runs a command to its end.
pub trait Run {
    /// Fails the test only if the program cannot be started.
    fn outcome(&mut self) -> Outcome;

    /// Fails the test unless the program exits with 0.
    #[track_caller]
    fn succeeds(&mut self) -> Outcome {
        let outcome = self.outcome();
        assert!(
            outcome.status.success(),
            "{}\n{}{}",
            outcome.status,
            outcome.stdout,
            outcome.stderr
        );
        outcome
    }
}

impl Run for Command {
    #[track_caller]
    fn outcome(&mut self) -> Outcome {
        let output = self.output().unwrap_or_else(|error| panic!("cannot start {self:?}: {error}"));
        Outcome {
            status: output.status,
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}
