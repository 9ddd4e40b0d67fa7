//! Level Zero through real loaders, over the host-memory driver of `tests/support/level-zero`.

mod calls;
mod leaks;
mod logging;
mod rust_program;

use crate::tool::Tool;
use serde_json::Value;
use std::process::Command;
use test_support::level_zero::{Loader, c_client};

/// `debugcaps run --collect all,roctx -o t.json --`, for the program to be added to.
pub(super) fn run(tool: &Tool, loader: Loader) -> Command {
    let mut command = tool.command("run --collect all,roctx -o t.json --");
    loader.serve(&mut command);
    command
}

fn run_c(tool: &Tool, loader: Loader, job: &str) -> Command {
    let mut command = run(tool, loader);
    command.arg(c_client()).arg(job);
    command
}

/// The finding of that kind in the report of `t.json`, or null.
pub(super) fn finding(tool: &Tool, kind: &str) -> Value {
    let report = tool.report("t.json");
    let findings = report["findings"].as_array().unwrap();
    findings.iter().find(|finding| finding["kind"] == kind).cloned().unwrap_or_default()
}

/// The sum of the differences in the table that the loader's own leak checker prints.
pub(super) fn leaks_by_the_loader(stderr: &str) -> usize {
    assert!(stderr.contains("Check balance of create/destroy calls"), "{stderr}");
    let counts = stderr.lines().filter_map(|line| line.split_once("LEAK = "));
    counts.map(|(_, count)| count.trim().parse::<usize>().unwrap()).sum()
}
