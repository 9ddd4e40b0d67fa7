//! Puts our Python source where the program will import it, and tells that what to report.
//!
//! The folder stays after the run. A child may outlive the tool with the folder on its `PYTHONPATH`,
//! and another user could make one of that name in a shared place, and fill it.

use crate::run::args::Args;
use anyhow::{Context, Result, ensure};
use debugcaps_interfaces::python::{CHECK_VALUES, DUMP, DUMP_FOLDER, DUMP_MODULES, DUMP_STEPS};
use std::env::var_os;
use std::ffi::OsStr;
use std::fs::{self, DirBuilder};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::Command;

pub(super) const FOLDER_PREFIX: &str = "debugcaps-python-";

macro_rules! sources {
    ($($path:literal),+ $(,)?) => {
        [$(($path, include_str!(concat!("../../../python/", $path)))),+]
    };
}

const SOURCES: &[(&str, &str)] = &sources![
    "sitecustomize.py",
    "_debugcaps/__init__.py",
    "_debugcaps/autotuner.py",
    "_debugcaps/collectives.py",
    "_debugcaps/collector.py",
    "_debugcaps/compiles.py",
    "_debugcaps/dump.py",
    "_debugcaps/guard.py",
    "_debugcaps/loop.py",
    "_debugcaps/places.py",
    "_debugcaps/slices.py",
    "_debugcaps/tally.py",
    "_debugcaps/tensors.py",
    "_debugcaps/trails.py",
    "_debugcaps/values.py",
];

pub(in crate::run) fn attach(args: &Args, command: &mut Command) -> Result<()> {
    // What an outer run asked for is not this one's.
    for variable in [CHECK_VALUES, DUMP, DUMP_FOLDER, DUMP_STEPS, DUMP_MODULES] {
        command.env_remove(variable);
    }
    if !args.has_python_hooks() {
        return Ok(());
    }
    let given = var_os("PYTHONPATH").filter(|path| !path.is_empty());
    let is_ours = |entry: &PathBuf| entry.to_string_lossy().contains(FOLDER_PREFIX);
    let others = given.iter().flat_map(std::env::split_paths).filter(|entry| !is_ours(entry));
    command.env("PYTHONPATH", std::env::join_paths([install()?].into_iter().chain(others))?);

    let python = &args.python;
    if python.check_values {
        command.env(CHECK_VALUES, "1");
    }
    if let Some(folder) = &python.dump {
        let failed = || format!("cannot make the folder {} for --dump", folder.display());
        fs::create_dir_all(folder).with_context(failed)?;
        let folder = std::path::absolute(folder).with_context(failed)?;
        command.env(DUMP, &folder).env(DUMP_FOLDER, &folder);
        command.env(DUMP_STEPS, python.dump_steps.as_deref().unwrap_or("0"));
        command.envs(python.dump_modules.iter().map(|modules| (DUMP_MODULES, modules)));
    }
    // A compiled graph has neither modules nor ops that can be seen.
    if python.reads_tensors() {
        command.env("TORCHDYNAMO_DISABLE", "1");
    }
    Ok(())
}

/// The folder for `PYTHONPATH`. It is named by its content, so that releases do not share one.
fn install() -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    SOURCES.hash(&mut hasher);
    let name = format!("{FOLDER_PREFIX}{:016x}", hasher.finish());
    let user = fs::metadata("/proc/self").context("cannot tell which user this is")?.uid();
    let cache = var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|cache| cache.is_absolute());
    let cache = cache.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let temporary = std::env::temp_dir().join(format!("debugcaps-{user}"));
    let in_cache = cache.map(|cache| install_in(&cache.join("debugcaps"), &name, user));
    in_cache.and_then(Result::ok).map_or_else(|| install_in(&temporary, &name, user), Ok).context(
        "found no safe place for the Python hooks. Set XDG_CACHE_HOME to a folder that only you can write",
    )
}

fn install_in(parent: &Path, name: &str, user: u32) -> Result<PathBuf> {
    let mut private = DirBuilder::new();
    private.recursive(true).mode(0o700);
    private.create(parent).with_context(|| format!("cannot make {}", parent.display()))?;
    let parent = parent.canonicalize()?;
    ensure!(!has_colon(parent.as_os_str()), "PYTHONPATH cannot hold {}", parent.display());
    for (height, folder) in parent.ancestors().enumerate() {
        let about = fs::metadata(folder)?;
        // In a sticky folder such as /tmp, others can add entries but not replace ours.
        let is_sticky = about.mode() & 0o1000 != 0 && height > 0;
        let is_closed = about.mode() & 0o022 == 0 || is_sticky;
        let is_trusted = about.uid() == user || about.uid() == 0;
        ensure!(is_closed && is_trusted, "another user can write to {}", folder.display());
    }
    let folder = parent.join(name);
    private.create(folder.join("_debugcaps"))?;
    for (path, source) in SOURCES {
        let path = folder.join(path);
        if fs::read_to_string(&path).ok().as_deref() != Some(source) {
            // Other ranks may be importing it.
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(source.as_bytes())?;
            file.persist(path)?;
        }
    }
    Ok(folder)
}

fn has_colon(path: &OsStr) -> bool {
    path.as_encoded_bytes().contains(&b':')
}
