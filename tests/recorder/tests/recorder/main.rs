//! Runs real programs that use markers, and reads back what they leave.
#![cfg(target_os = "linux")]

mod builds;
mod captures;
mod crashes;
mod destinations;
mod hosts;
mod interop;
mod layer;
mod limits;
mod markers;
mod parsers;
mod sinks;
mod stress;
mod switches;

use debugcaps_trace::journal::Recording;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use test_support::{Outcome, Run, Sandbox, Trace};

const SCENARIO: &str = env!("CARGO_BIN_EXE_scenario");
const JOURNAL: &str = "trace.json.journal";

/// `program` with its markers on, recording to `trace.json`.
fn switched_on(sandbox: &Sandbox, program: impl AsRef<Path>) -> Command {
    let mut command = sandbox.command(program.as_ref());
    command
        .env("SCENARIO_MARKERS", "1")
        .env("DEBUGCAPS_TRACE", "trace.json")
        .env("RUST_BACKTRACE", "0");
    command
}

/// A scenario and its argument, switched on.
fn scenario(sandbox: &Sandbox, words: &str) -> Command {
    let mut command = switched_on(sandbox, SCENARIO);
    command.args(words.split(' '));
    command
}

/// A scenario with no variable set.
fn switched_off(sandbox: &Sandbox, words: &str) -> Command {
    let mut command = sandbox.command(SCENARIO);
    command.args(words.split(' '));
    command
}

/// Runs a scenario that must succeed, and leave its trace and nothing else.
#[track_caller]
fn traced(words: &str, variables: &[(&str, &str)]) -> (Trace, Outcome) {
    let sandbox = Sandbox::new();
    let outcome = scenario(&sandbox, words).envs(variables.iter().copied()).succeeds();
    (sandbox.only_trace(), outcome)
}

#[track_caller]
fn recovered(journal: &Path) -> Trace {
    let mut json = Vec::new();
    let summary = Recording::open(journal).unwrap().write_chrome(&mut json).unwrap();
    assert_eq!(summary.damage, [""; 0]);
    Trace::parse(&json)
}

/// Starts a scenario that hangs until its input is closed, and waits until it does.
fn hanging(command: &mut Command) -> Child {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let line = BufReader::new(child.stdout.as_mut().unwrap()).lines().next();
    assert_eq!(line.unwrap().unwrap(), "hanging");
    child
}

/// Lets a hanging scenario finish, and returns what it said on stderr.
fn released(child: Child) -> String {
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

/// Compiles a file of `tests/recorder/c` to a shared library at `output`.
fn shared_library(source: &str, output: PathBuf, flag: &str) -> PathBuf {
    test_support::build::compile_c(
        &format!("tests/recorder/c/{source}"),
        &output,
        &["-shared", "-fPIC", flag],
    );
    output
}

/// The argument `i` of each slice of that name, in order of time.
fn numbers(trace: &Trace, name: &str) -> Vec<u64> {
    trace.named(name).iter().map(|slice| slice.args["i"].as_u64().unwrap()).collect()
}

fn dropped(trace: &Trace) -> usize {
    trace.run()["dropped"].as_u64().unwrap() as usize
}

#[track_caller]
fn assert_says_once(text: &str, words: &str) {
    assert_eq!(text.matches(words).count(), 1, "expected {words:?} once in:\n{text}");
}
