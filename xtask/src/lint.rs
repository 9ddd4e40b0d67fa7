//! rustfmt, clippy and rustdoc, with warnings denied.

use crate::cargo::{Run, cargo};
use crate::workspace::with_hosts;
use anyhow::Result;

/// Cargo workspaces apart from the main one.
const OTHER_WORKSPACES: [&str; 3] = ["bench", "tests/consumers", "tests/fuzz"];

pub(crate) fn check() -> Result<()> {
    cargo("fmt --all --check").run()?;
    crate::javascript::check()?;
    let with_hosts = with_hosts()?;
    let libraries = format!("--lib --package {}", with_hosts.join(" --package "));
    // The tests of CubeCL's host need all of burn.
    for selection in ["--all-targets --workspace --exclude debugcaps-cubecl", &libraries] {
        cargo(&format!("clippy --all-features {selection} -- --deny warnings")).run()?;
    }
    for workspace in OTHER_WORKSPACES {
        let manifest = format!("--manifest-path {workspace}/Cargo.toml");
        cargo(&format!("fmt --all --check {manifest}")).run()?;
        // The main folder, where most of their dependencies have been checked already.
        cargo(&format!("clippy --all-targets --target-dir target {manifest} -- --deny warnings"))
            // Clippy links nothing, so libFuzzer need not be compiled.
            .env("CUSTOM_LIBFUZZER_PATH", "unused/libfuzzer.a")
            .run()?;
    }
    let others = format!(
        "--lib --workspace --exclude test-* --exclude level-zero-client --exclude {}",
        with_hosts.join(" --exclude ")
    );
    for selection in [libraries, others] {
        cargo(&format!("doc --no-deps --all-features {selection}"))
            .env("RUSTDOCFLAGS", "--deny warnings")
            .run()?;
    }
    Ok(())
}
