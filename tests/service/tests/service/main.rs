//! Looks inside running programs with the real tool.
#![cfg(target_os = "linux")]

mod guards;
mod hosts;
mod load;
mod snapshots;
mod windows;

use serde_json::Value;
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use test_service::{Running, window_begun};
use test_support::{Outcome, Run, Sandbox, Trace, build};

const ALLOWED: [(&str, &str); 1] = [("DEBUGCAPS_ATTACH", "1")];

/// A program that runs in a folder, whose `tmp` is its temporary one.
struct Service {
    program: Running,
    folder: Sandbox,
}

impl Service {
    fn server(variables: &[(&str, &str)]) -> Self {
        Self::start(Sandbox::new(), env!("CARGO_BIN_EXE_server"), &[], variables)
    }

    fn start(
        folder: Sandbox,
        program: impl AsRef<std::ffi::OsStr>,
        arguments: &[&str],
        variables: &[(&str, &str)],
    ) -> Self {
        std::fs::create_dir(folder.path("tmp")).unwrap();
        let mut command = folder.command(program);
        command.args(arguments).envs(variables.iter().copied()).env("TMPDIR", folder.path("tmp"));
        Self { program: Running::start(&mut command), folder }
    }

    fn pid(&self) -> u32 {
        self.program.child.id()
    }

    fn tool(&self, arguments: &str) -> Command {
        let mut command = self.folder.command(build::program("debugcaps"));
        command.args(arguments.split_whitespace());
        command
    }

    fn attach(&self, arguments: &str) -> Command {
        self.tool(&format!("attach {} {arguments}", self.pid()))
    }

    /// The trace of a window in which `work` is done, and what the tool said at its end.
    fn window(&self, arguments: &str, work: impl FnOnce()) -> (Trace, String) {
        let tool = window_begun(&mut self.attach(&format!("{arguments} -o window.json")));
        work();
        let said = interrupted(tool);
        (self.folder.trace("window.json"), said)
    }

    /// What `attach` says as it exits with 2.
    #[track_caller]
    fn refusal(&self, arguments: &str) -> String {
        let Outcome { status, stderr, .. } = self.attach(arguments).outcome();
        assert_eq!(status.code(), Some(2), "{stderr}");
        stderr
    }

    fn list(&self) -> String {
        self.attach("--list").succeeds().stdout
    }

    fn report(&self, trace: &str) -> Value {
        serde_json::from_str(&self.tool(&format!("report --json {trace}")).succeeds().stdout)
            .unwrap()
    }

    /// The entries of a folder of `/proc`.
    fn count(&self, folder: &str) -> usize {
        std::fs::read_dir(format!("/proc/{}/{folder}", self.pid())).unwrap().count()
    }

    fn litter(&self) -> usize {
        self.folder.path("tmp").read_dir().unwrap().count()
    }
}

/// Presses Ctrl-C, and returns what the tool says until it has succeeded.
fn interrupted(tool: Child) -> String {
    Command::new("sh").args(["-c", &format!("kill -INT {}", tool.id())]).succeeds();
    finished(tool)
}

fn finished(tool: Child) -> String {
    let output = tool.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[track_caller]
fn eventually(mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(30), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The slices that are whole lives of futures, and not their polls.
fn lives<'a>(trace: &'a Trace, name: &str) -> Vec<&'a test_support::Slice> {
    trace.named(name).into_iter().filter(|it| trace.track_of(it) == "async").collect()
}
