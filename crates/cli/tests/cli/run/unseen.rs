//! What a program or a shell might notice of `run`, and what `run` notices of a silent program.

use super::{names, send, started};
use crate::tool::*;
use std::os::unix::process::CommandExt;
use test_support::Run;

#[test]
fn a_run_inside_a_run_records_each_event_once() {
    let (tool, own) = (Tool::with_hard_host(), env!("CARGO_BIN_EXE_debugcaps"));
    tool.folder.command("cp").args([own, &format!("{own}-collector"), "."]).succeeds();
    for inner in [own, "./debugcaps"] {
        tool.run(&format!(
            "run --paused -o outer.json {inner} run --collect roctx -o t.json ./host counts 1"
        ));
        assert_eq!(names(&tool.folder.trace("t.json"), "i").len(), 1, "{inner}");
    }
}

#[test]
fn a_closed_stdin_stays_closed() {
    let (tool, script) = (Tool::new(), r#""$0" run -o t.json -- test ! -e /proc/self/fd/0 <&-"#);
    tool.folder.command("sh").args(["-c", script, env!("CARGO_BIN_EXE_debugcaps")]).succeeds();
}

#[test]
fn the_tool_stops_and_goes_on_with_its_program() {
    let tool = Tool::new();
    let mut command = tool.recording("sh -c");
    let mut child =
        started(command.arg("echo $$ > pid; echo; read _; kill -TSTP $$; exit 7").process_group(0));
    let program = String::from_utf8(tool.read("pid")).unwrap();
    let await_both = |pids: [&str; 2], are_stopped: bool| {
        let is_stopped = |pid: &&str| {
            std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap().contains(") T ")
        };
        let settles = (0..2000).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(5));
            pids.iter().all(|pid| is_stopped(pid) == are_stopped)
        });
        assert!(settles, "they are not both stopped: {are_stopped}");
    };
    let pids = [program.trim(), &child.id().to_string()];
    // A terminal signals the group, and `kill` may name only the tool.
    for target in [format!("-{}", child.id()), child.id().to_string()] {
        for (signal, are_stopped) in [("TSTP", true), ("CONT", false)] {
            tool.folder.command("kill").args(["-s", signal, "--", &target]).succeeds();
            await_both(pids, are_stopped);
        }
    }
    drop(child.stdin.take());
    await_both(pids, true);
    send("CONT", &child);
    assert_eq!(child.wait().unwrap().code(), Some(7));
}

#[test]
fn the_hint_follows_from_what_the_program_loaded() {
    let tool = Tool::new();
    for (library, hint) in [("libcuda.so.1", "--collect cuda\n"), ("libamdhip64.so.6", "rocprofv3")]
    {
        tool.compile("libroctx.c", library, &[]);
        let said = tool
            .recording("env true")
            .env("LD_PRELOAD", tool.folder.path(library))
            .succeeds()
            .stderr;
        assert!(said.contains(hint) && said.lines().count() == 2, "{said}");
    }
}
