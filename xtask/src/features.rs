//! Checks that features only add: each crate builds, with no warning, under each of them.

use crate::cargo::{Run, cargo};
use crate::workspace::with_hosts;
use anyhow::{Context, Result};
use serde_json::Value;
use std::collections::BTreeMap;

/// The features of each package, as `package/feature`.
type Features = BTreeMap<String, Vec<String>>;

pub(crate) fn check() -> Result<()> {
    let (all, with_hosts) = (features()?, with_hosts()?);
    // The lint covers crates that have one form only, and those of the tests.
    for (name, own) in all.iter().filter(|it| it.0.starts_with("debugcaps") && !it.1.is_empty()) {
        // One package at a time, or the others would turn its features on. None depends on a host,
        // which is checked beside the rest of them so that their libraries are compiled once.
        let is_host = name != "debugcaps" && with_hosts.contains(name);
        let beside = with_hosts.iter().filter(|other| is_host && *other != name);
        let each = own.iter().cloned().chain((own.len() > 1).then(|| own.join(",")));
        for features in [String::new()].into_iter().chain(each) {
            // Clippy is `cargo check` with a way to deny warnings that does not rebuild the dependencies.
            let mut clippy = cargo(&format!(
                "clippy --quiet --no-default-features --package {name} --features={features}"
            ));
            for other in beside.clone() {
                clippy.args(["--package", other, "--features", &all[other].join(",")]);
            }
            clippy.args(["--", "--deny", "warnings"]).run()?;
        }
    }
    Ok(())
}

fn features() -> Result<Features> {
    let metadata: Value =
        serde_json::from_str(&cargo("metadata --no-deps --format-version 1").read()?)?;
    let mut all = Features::new();
    for package in metadata["packages"].as_array().context("Cargo listed no packages")? {
        let name = package["name"].as_str().context("a package has no name")?;
        let own = package["features"].as_object().into_iter().flat_map(|features| features.keys());
        let own = own.filter(|it| *it != "default").map(|feature| format!("{name}/{feature}"));
        all.insert(name.into(), own.collect());
    }
    Ok(all)
}
