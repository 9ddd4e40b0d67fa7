//! rustfmt, clippy and rustdoc, with warnings denied.

use crate::cargo::{Run, cargo};
use crate::workspace::{CANDLE, CUBECL, THE_REST, hosts};
use anyhow::Result;

/// Cargo workspaces apart from the main one.
const OTHER_WORKSPACES: [&str; 3] = ["bench", "tests/consumers", "tests/fuzz"];

pub(crate) fn check() -> Result<()> {
    cargo("fmt --all --check").run()?;
    for (packages, targets) in
        [(THE_REST, "--all-targets"), (CANDLE, "--all-targets"), (CUBECL, "--lib")]
    {
        cargo(&format!("clippy {packages} {targets} -- --deny warnings")).run()?;
    }
    for workspace in OTHER_WORKSPACES {
        let manifest = format!("--manifest-path {workspace}/Cargo.toml");
        cargo(&format!("fmt --all --check {manifest}")).run()?;
        // The main folder, where most of their dependencies have been checked already.
        cargo(&format!("clippy --all-targets --target-dir target {manifest} -- --deny warnings"))
            .run()?;
    }
    rustdoc()
}

/// Each host alone, as `features` and `dist-check` compile it.
fn rustdoc() -> Result<()> {
    let hosts = hosts()?;
    let others = format!(
        "--workspace --exclude test-* --exclude level-zero-client --exclude {}",
        hosts.join(" --exclude ")
    );
    for packages in hosts.iter().map(|host| format!("--package {host}")).chain([others]) {
        cargo(&format!("doc --no-deps --lib --all-features {packages}"))
            .env("RUSTDOCFLAGS", "--deny warnings")
            .run()?;
    }
    Ok(())
}
