//! `debugcaps run` over real programs, most of them built from `tests/programs`.

mod cuda;
mod endings;
mod fixes;
mod harmless;
mod instrumented;
mod interop;
mod invisible;
mod many;
mod opencl;
mod process;
mod python;
mod roctx;
mod sparselt;
mod unseen;
mod vendors;

use crate::tool::Tool;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use test_support::{Outcome, Run, Trace};

const PROGRAMS: &str = "crates/cli/tests/programs";

impl Tool {
    /// Compiles `source` to `output` in the folder, where its libraries are too.
    fn compile(&self, source: &str, output: &str, flags: &[&str]) {
        let folder = self.folder.dir().display();
        let (search, run_path) = (format!("-L{folder}"), format!("-Wl,-rpath,{folder}"));
        let shared: &[_] = if output.contains(".so") { &["-shared", "-fPIC"] } else { &[] };
        let flags = [&[&*search, &run_path, "-pthread"], shared, flags, &["-ldl"]].concat();
        test_support::build::compile_c(
            &format!("{PROGRAMS}/{source}"),
            &self.folder.path(output),
            &flags,
        );
    }

    /// A folder with `./client`, which is linked to a roctx that prints each call.
    fn with_roctx() -> Self {
        let tool = Self::new();
        let versions = test_support::root().join(PROGRAMS).join("libroctx.map");
        let versions = format!("-Wl,--version-script={}", versions.display());
        tool.compile("libroctx.c", "libroctx64.so.4", &[&versions]);
        tool.compile("roctx_client.c", "client", &["-l:libroctx64.so.4"]);
        tool
    }

    /// A folder with `./host`, which takes the collector for its roctx.
    fn with_hard_host() -> Self {
        let tool = Self::new();
        tool.compile("hard_host.c", "host", &[]);
        tool
    }

    /// `debugcaps run -o t.json` with `arguments`.
    fn recording(&self, arguments: &str) -> Command {
        self.command(&format!("run -o t.json {arguments}"))
    }

    /// Runs `command`, which must succeed and leave `t.json` and no journal.
    #[track_caller]
    fn traced(&self, command: &mut Command) -> (Trace, Outcome) {
        let outcome = command.succeeds();
        assert!(!self.folder.path("t.json.journal").exists(), "{outcome:?}");
        (self.folder.trace("t.json"), outcome)
    }

    #[track_caller]
    fn record(&self, arguments: &str) -> (Trace, Outcome) {
        self.traced(&mut self.recording(arguments))
    }
}

/// Starts `command`, and returns once its program has printed a line.
fn started(command: &mut Command) -> Child {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    child
}

fn send(signal: &str, to: &Child) {
    Command::new("sh").args(["-c", &format!("kill -{signal} {}", to.id())]).succeeds();
}

fn names<'a>(trace: &'a Trace, phase: &str) -> Vec<&'a str> {
    trace.phase(phase).iter().map(|event| event["name"].as_str().unwrap()).collect()
}

/// Sorted.
fn process_names(trace: &Trace) -> Vec<&str> {
    let events = trace.events("M", "process_name");
    let mut names: Vec<_> = events.iter().map(|it| it["args"]["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    names
}
