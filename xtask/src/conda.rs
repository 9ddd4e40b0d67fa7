//! Programs from conda-forge, installed under `target/`.

use crate::cargo::{Run, root};
use anyhow::Result;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

/// The folder `name`, after `micromamba create` with `arguments` has filled it once.
pub(crate) fn install(name: &str, arguments: &str) -> Result<PathBuf> {
    let folder = root().join("target/interop").join(name);
    let stamp = folder.join(".installed");
    if !stamp.exists() {
        let _ = fs::remove_dir_all(&folder);
        Command::new("micromamba")
            .args("create --quiet --yes --channel conda-forge --prefix".split(' '))
            .arg(&folder)
            .args(arguments.split_whitespace())
            .run()?;
        fs::write(stamp, "")?;
    }
    Ok(folder)
}
