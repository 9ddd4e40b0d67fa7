//! Runs small runtimes under the gpu backend's variables, and reads their output back.

mod bad_values;
mod builds;
mod dumps;
mod interop;
mod listing;
mod silence;
mod timing;

use serde_json::Value;
use std::process::Command;
use test_support::{Outcome, Run, Sandbox, assert_has};

/// The runtime with `arguments`, split at spaces, and `variables` under the prefix `OV_GPU_`.
fn runtime(folder: &Sandbox, arguments: &str, variables: &[(&str, &str)]) -> Command {
    let mut command = folder.command(env!("CARGO_BIN_EXE_runtime"));
    command.args(arguments.split(' '));
    command.envs(variables.iter().map(|(name, value)| (format!("OV_GPU_{name}"), value)));
    command
}

#[track_caller]
fn run(arguments: &str, variables: &[(&str, &str)]) -> (Sandbox, Outcome) {
    let folder = Sandbox::new();
    let outcome = runtime(&folder, arguments, variables).succeeds();
    (folder, outcome)
}

const DUMP: (&str, &str) = ("DUMP_TENSORS_PATH", "dump");

#[track_caller]
fn text(folder: &Sandbox, name: &str) -> String {
    std::fs::read_to_string(folder.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

/// The entries of the index in `dump`.
#[track_caller]
fn index(folder: &Sandbox) -> Vec<Value> {
    let text = text(folder, "dump/debugcaps-index.jsonl");
    let mut lines = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(lines.next().unwrap()["version"], 1);
    lines.collect()
}

/// One field of each entry, between spaces.
fn column(entries: &[Value], key: &str) -> String {
    let field = |entry: &Value| entry[key].as_str().map_or(entry[key].to_string(), str::to_owned);
    entries.iter().map(field).collect::<Vec<_>>().join(" ")
}
