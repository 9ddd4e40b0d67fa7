//! Holds the project to its manual, its public API and its architecture.
#![cfg(target_os = "linux")]

mod api;
mod architecture;
mod circles;
mod commands;
mod manual;
mod shown;

use serde_json::Value;
use std::process::Command;
use test_support::{Run, root};

fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(root()).args(arguments.split(' '));
    command
}

/// The packages that are published, as `cargo metadata` gives them.
fn published() -> Vec<Value> {
    let metadata: Value =
        serde_json::from_str(&cargo("metadata --no-deps --format-version 1").succeeds().stdout)
            .unwrap();
    metadata["packages"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|package| package["publish"].is_null())
        .cloned()
        .collect()
}
