//! What `debugcaps run` costs a small transformer's training on one CPU thread, beside PyTorch's own
//! tools. `bench-python [ROUNDS]` needs micromamba, to fetch PyTorch.

use harness::{Results, build_tool, print_at_most};
use std::path::Path;
use std::process::Command;
use test_support::python::{PYTORCH_VARIABLES, pytorch};
use test_support::root;

const PLAIN: &str = "by itself";
const STACKS: &str = "--collect python";
const SLICES: &str = "--collect torch";
const PAIRED: &str = "--collect torch, in every other step";
const PROFILER: &str = "torch.profiler";
const VALUES: &str = "--check-values";
const ANOMALY: &str = "detect_anomaly";

fn main() {
    let rounds = std::env::args().nth(1).map_or(7, |n| n.parse().expect("ROUNDS is a number"));
    let tool = build_tool();
    let names = [PLAIN, STACKS, SLICES, PROFILER, VALUES, ANOMALY];
    let mut subjects = Vec::from(names.map(|name| (name.to_owned(), training(&tool, name))));
    let mut paired = python(&tool, SLICES);
    paired.arg(root().join("bench/python/paired.py"));
    subjects.push((PAIRED.to_owned(), paired));
    let results = Results::measure(rounds, &mut subjects);
    let step = |name| results.median(name, "step_ms");

    println!("Medians of {rounds} runs: the CPU time of the quickest step.\n");
    for name in names {
        println!("{name:<20} {:>8.2} ms {:>7.3} x", step(name), step(name) / step(PLAIN));
    }
    println!();
    print_at_most(
        "a step with our hooks / the next without",
        results.median(PAIRED, "ratio"),
        1.03,
    );
    print_at_most("--collect torch / torch.profiler", step(SLICES) / step(PROFILER), 1.0);
    print_at_most("--check-values / detect_anomaly", step(VALUES) / step(ANOMALY), 1.0);
    let share = results.median(STACKS, "parent_percent");
    print_at_most("the tool while it reads stacks, % of a core", share, 1.0);
}

/// PyTorch's Python, under the tool if `name` is an option of `debugcaps run`.
fn python(tool: &Path, name: &str) -> Command {
    let mut command = Command::new(pytorch());
    if name.starts_with("--") {
        command = Command::new(tool);
        command.args(["run", "-o", "t.json"]).args(name.split(' ')).arg("--").arg(pytorch());
    }
    command.arg("-B").envs(PYTORCH_VARIABLES);
    command
}

fn training(tool: &Path, name: &str) -> Command {
    let own_tool = match name {
        PROFILER => "profiler",
        ANOMALY => "anomaly",
        _ => "none",
    };
    let mut command = python(tool, name);
    command.arg(root().join("bench/python/train.py")).arg(own_tool);
    command
}
