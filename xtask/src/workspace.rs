//! Which packages Cargo is given together.
//!
//! Each selection gives the dependencies other features, and so compiles them again. The commands
//! therefore share a few selections.

use crate::cargo::root;
use anyhow::Result;

/// Packages that depend on a large third-party library.
const LONG_BUILDS: [&str; 10] = [
    "debugcaps-candle",
    "debugcaps-cranelift",
    "debugcaps-opencl",
    "debugcaps-ort",
    "debugcaps-tract",
    "debugcaps-wgpu",
    "level-zero-client",
    "test-project",
    "test-races",
    "test-service",
];

/// Its tests build all of burn, which takes many minutes, and so they run on request.
pub(crate) const CUBECL: &str = "--package debugcaps-cubecl --all-features";
const THE_REST: &str = "--workspace --all-features --exclude debugcaps-cubecl";

pub(crate) fn quick() -> String {
    format!("{THE_REST} --exclude {}", LONG_BUILDS.join(" --exclude "))
}

pub(crate) fn long() -> String {
    format!("--all-features --package {}", LONG_BUILDS.join(" --package "))
}

pub(crate) fn hosts() -> Result<Vec<String>> {
    let folders = root().join("crates/hosts").read_dir()?;
    folders.map(|host| Ok(format!("debugcaps-{}", host?.file_name().display()))).collect()
}

/// The facade and the hosts. With the facade's features on, a host's own change few dependencies.
pub(crate) fn with_hosts() -> Result<Vec<String>> {
    Ok([vec!["debugcaps".into()], hosts()?].concat())
}
