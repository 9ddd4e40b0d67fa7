//! What the bisection and the stand-ins for the compiler tell each other, through a run's folder.
//!
//! | File | Written by | Holds |
//! |---|---|---|
//! | `plan.json` | The bisection | The [`Plan`] |
//! | `*.compile` | A stand-in, before its compiler starts | A [`Compile`] |
//! | `*.done` | The same, once that has ended | What is [`Done`] |
//! | `passes.log` | The stand-in for the plan's focus | The compiler's numbered lines |
//! | `before.txt`, `after.txt`, `change.diff` | The same, if asked | The IR around the last pass |
//! | `changed.json` | The same | The functions that this pass changed |

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Names the run's folder.
pub(super) const FOLDER: &str = "DCAPS_BISECT_FOLDER";
pub(super) const PLAN: &str = "plan.json";
pub(super) const PASSES: &str = "passes.log";
pub(super) const CHANGED: &str = "changed.json";

/// The limit of each compile. `None` allows every pass.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct Plan {
    pub(super) stage: Stage,
    /// By [`Compile::key`].
    pub(super) limits: BTreeMap<String, Option<usize>>,
    /// For a compile that `limits` lacks.
    pub(super) others: Option<usize>,
    /// The key of the compile whose passes are listed.
    pub(super) focus: Option<String>,
    /// The last pass of that compile, if the IR around it is wanted.
    pub(super) witness: Option<Wanted>,
}

impl Plan {
    pub(super) fn limit_of(&self, key: &str) -> Option<usize> {
        self.limits.get(key).copied().unwrap_or(self.others)
    }
}

/// Which passes a limit counts.
#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
pub(super) enum Stage {
    #[default]
    Llvm,
    /// rustc's own, with all of LLVM's skipped.
    Mir,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Wanted {
    pub(super) pass: String,
    pub(super) unit: String,
    /// Empty for a pass on a module.
    pub(super) functions: Vec<String>,
}

/// One run of the compiler on one file.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Compile {
    /// The same in every run of the command, and different for each way of compiling a file.
    pub(super) key: String,
    pub(super) source: PathBuf,
    pub(super) folder: PathBuf,
    /// The shell's words that compile this file alone, under this run's limit.
    pub(super) command: Vec<String>,
    /// The `*.done` of clang's driver, whose outputs are made from this compile's.
    pub(super) driver: Option<PathBuf>,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Done {
    pub(super) has_succeeded: bool,
    pub(super) has_passes: bool,
    /// The files that the compiler was seen to write.
    pub(super) outputs: Vec<PathBuf>,
}

pub(super) fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    let written = || anyhow::Ok(std::fs::write(path, serde_json::to_vec(value)?)?);
    written().with_context(|| format!("cannot write {}", path.display()))
}

/// `None` if the file is missing or unfinished, as it is when its writer was killed.
pub(super) fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}
