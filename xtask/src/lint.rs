//! rustfmt, clippy and rustdoc, with warnings denied; and Ruff and mypy on the Python hooks.

use crate::cargo::{Run, cargo, root};
use crate::python::Environment;
use crate::workspace::with_hosts;
use anyhow::Result;
use std::process::Command;

/// Cargo workspaces apart from the main one.
const OTHER_WORKSPACES: [&str; 3] = ["bench", "tests/consumers", "tests/fuzz"];

pub(crate) fn check() -> Result<()> {
    cargo("fmt --all --check").run()?;
    crate::javascript::check()?;
    check_python()?;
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

/// Their settings are in `pyproject.toml`.
fn check_python() -> Result<()> {
    let environment = Environment::create(&root().join("target/interop/python-linters"))?;
    environment.install().args(["ruff==0.17.8", "mypy==2.5.0"]).run()?;
    for (program, arguments) in [("ruff", "check"), ("ruff", "format --check"), ("mypy", "")] {
        Command::new(environment.program(program))
            .args(arguments.split_whitespace())
            .current_dir(root())
            .run()?;
    }
    Ok(())
}
