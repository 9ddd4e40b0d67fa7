//! Checks that features only add: each crate builds, with no warning, under each of them.

use crate::cargo::{Run, cargo};
use anyhow::{Context, Result};
use serde_json::Value;

pub(crate) fn check() -> Result<()> {
    let metadata: Value =
        serde_json::from_str(&cargo("metadata --no-deps --format-version 1").read()?)?;
    for package in metadata["packages"].as_array().context("Cargo listed no packages")? {
        let name = package["name"].as_str().context("a package has no name")?;
        let features =
            package["features"].as_object().into_iter().flat_map(|features| features.keys());
        let each: Vec<_> = features
            .filter(|feature| *feature != "default")
            .map(|it| format!("--features {it}"))
            .collect();
        // The lint covers crates that have one form only, and those of the tests.
        if each.is_empty() || !name.starts_with("debugcaps") {
            continue;
        }
        let all = (each.len() > 1).then(|| "--all-features".into());
        for features in [String::new()].into_iter().chain(each).chain(all) {
            // One package at a time, or the others would turn its features on. Clippy is `cargo check`
            // with a way to deny warnings that does not rebuild the dependencies.
            cargo(&format!("clippy --quiet --package {name} --no-default-features {features} -- --deny warnings")).run()?;
        }
    }
    Ok(())
}
