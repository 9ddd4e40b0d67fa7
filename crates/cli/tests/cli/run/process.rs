//! The tool between the user and the program: streams, signals, statuses, paths and children.

use super::{process_names, send, started};
use crate::tool::Tool;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use test_support::{Run, Trace};

const TOOL: &str = env!("CARGO_BIN_EXE_debugcaps");

#[test]
fn a_program_that_uses_nothing_runs_unchanged_and_the_user_is_told_what_to_check() {
    let tool = Tool::with("from stdin\n");
    let mut command = tool.command("run -- sh -c");
    command.arg(r#"cat; echo "$@" >&2; exit 42"#).args(["sh", "-o", "--help"]);
    let outcome =
        command.stdin(std::fs::File::open(tool.folder.path("in.json")).unwrap()).outcome();
    assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(42), "from stdin\n"));
    assert!(outcome.stderr.starts_with("-o --help\ndebugcaps: saw nothing"), "{outcome:?}");
    assert!(outcome.stderr.contains("--collect also has l0, opencl, cuda"));
    assert_eq!(tool.folder.files(), ["in.json"]);
}

#[test]
fn a_crash_leaves_the_open_range_and_the_same_status() {
    let tool = Tool::with_roctx();
    for signal in [libc::SIGSEGV, libc::SIGABRT, libc::SIGKILL] {
        let outcome = tool.recording(&format!("./client die {signal}")).outcome();
        assert_eq!(outcome.status.signal(), Some(signal), "{outcome:?}");
        assert!(outcome.stderr.contains(&format!("./client was ended by signal {signal}")));
        let trace = tool.folder.trace("t.json");
        assert!(trace.one("last call").is_unfinished());
        assert_eq!(trace.run()["ended"], "crashed");
    }
}

#[test]
fn signals_reach_the_program_which_decides_what_they_mean() {
    let tool = Tool::with_roctx();
    for signal in ["TERM", "USR1", "ALRM"] {
        let script = format!(
            "trap './client names {signal}; exit 7' {signal}; echo; while :; do sleep 0.05; done"
        );
        let mut child = started(tool.recording("sh -c").arg(script));
        send(signal, &child);
        assert_eq!(child.wait().unwrap().code(), Some(7));
        assert_eq!(tool.folder.trace("t.json").paths(), [signal]);
    }
}

#[test]
fn killing_the_tool_kills_the_program_and_the_next_run_keeps_the_journal() {
    let tool = Tool::with_roctx();
    let mut child = started(
        tool.recording("sh -c").arg("./client names early >/dev/null; echo; exec sleep 600"),
    );
    send("KILL", &child);
    // The pipe ends only when the program has gone too.
    std::io::read_to_string(child.stdout.take().unwrap()).unwrap();
    child.wait().unwrap();
    let (trace, outcome) = tool.record("./client names late");
    assert_eq!(trace.paths(), ["late"]);
    assert!(outcome.stderr.contains("t.json.earlier-1.journal"), "{outcome:?}");
    assert_eq!(tool.export("t.json.earlier-1.journal").paths(), ["early"]);
}

#[test]
fn children_are_followed_wherever_they_move() {
    let tool = Tool::with_roctx();
    let script = "./client names a; mkdir sub; cd sub; ../client names b & ../client die 9; wait";
    let (trace, outcome) = tool.traced(tool.recording("sh -c").arg(script));
    assert_eq!(process_names(&trace), ["client"; 3]);
    assert!(trace.one("a").end < trace.one("b").start);
    assert!(trace.one("last call").is_unfinished());
    assert_eq!(outcome.stderr.matches("debugcaps:").count(), 1, "{outcome:?}");
}

#[test]
fn a_child_that_outlives_the_program_is_not_waited_for_and_loses_nothing() {
    let tool = Tool::with_roctx();
    let script = "exec 3<&0; ./client wait <&3 & until [ $(ls t.json.journal | wc -l) = 2 ]; do sleep 0.01; done; sleep 0.2";
    let mut child = started(tool.recording("sh -c").arg(script));
    let keeps_it_waiting = child.stdin.take();
    assert!(child.wait().unwrap().success());
    assert_eq!(tool.folder.trace("t.json").run()["ended"], "running");

    drop(keeps_it_waiting);
    let said = std::io::read_to_string(child.stderr.take().unwrap()).unwrap();
    assert!(said.contains("is still recording"), "{said}");
    let last = tool.folder.files().into_iter().find(|file| file.starts_with("t-")).expect(&said);
    assert!(!tool.folder.trace(&last).one("waiting").is_unfinished());
}

#[test]
fn the_users_preload_stays_and_another_profiler_keeps_its_markers() {
    let tool = Tool::with_roctx();
    let mut command = tool.recording("printenv LD_PRELOAD NVTX_INJECTION64_PATH");
    command.env("LD_PRELOAD", "./libroctx64.so.4").env("NVTX_INJECTION64_PATH", "nsys.so");
    let outcome = command.succeeds();
    assert!(
        outcome.stdout.ends_with("/debugcaps-collector:./libroctx64.so.4\nnsys.so\n"),
        "{outcome:?}"
    );
    assert!(outcome.stderr.contains("gave to nvtx went to nsys.so"), "{outcome:?}");
    assert!(!outcome.stderr.contains("must mark its work"), "{outcome:?}");

    let mut command = tool.recording("--collect ITT printenv LD_PRELOAD NVTX_INJECTION64_PATH");
    let outcome =
        command.env_remove("LD_PRELOAD").env("NVTX_INJECTION64_PATH", "nsys.so").outcome();
    assert_eq!(outcome.stdout, "nsys.so\n");
}

#[test]
fn the_trace_goes_where_it_is_asked_to() {
    let tool = Tool::with_roctx();
    let run = |arguments: &str| {
        let mut command = tool.command(&format!("run {arguments} ./client names x"));
        command.env("RANK", "3").env("DEBUGCAPS_TRACE", "from-variable.json").succeeds()
    };
    std::os::unix::fs::symlink("target.json", tool.folder.path("link.json")).unwrap();
    tool.write("target.json", "old");
    for (arguments, file) in [
        ("", "from-variable.json"),
        ("-o new/folder/%r-100%%p.json", "new/folder/3-100%p.json"),
        ("-o t.json.gz", "t.json.gz"),
        ("-o link.json", "target.json"),
    ] {
        assert_eq!(run(arguments).stderr.lines().count(), 1);
        assert_eq!(tool.export(file).paths(), ["x"]);
    }
    assert!(tool.read("t.json.gz").starts_with(b"\x1f\x8b"));
    let printed = run("-o -").stdout;
    assert_eq!(
        Trace::parse(printed.strip_prefix("push x\npop \n").unwrap().as_bytes()).paths(),
        ["x"]
    );

    tool.run("run ./client names x");
    assert!(tool.folder.files().iter().any(|file| file.starts_with("debugcaps-client-")));
    assert!(!tool.folder.files().iter().any(|file| file.ends_with(".journal")));
}

#[test]
fn dropped_events_are_reported_with_the_cure() {
    let tool = Tool::with_roctx();
    let (trace, outcome) =
        tool.traced(tool.recording("./client many").env("DEBUGCAPS_MAX_SIZE", "64K"));
    assert_eq!(trace.slices.len() as u64 + trace.run()["dropped"].as_u64().unwrap(), 50_000);
    assert!(outcome.stderr.contains("raise DEBUGCAPS_MAX_SIZE"), "{outcome:?}");
}

#[test]
fn a_run_that_died_or_whose_journal_wrapped_does_not_pass_diff() {
    let tool = Tool::with_roctx();
    tool.run("run -o whole.json ./client nest");
    tool.command("run -o died.json ./client die 9").outcome();
    tool.command("run -o wrapped.json ./client many").env("DEBUGCAPS_MAX_SIZE", "64K").succeeds();
    for (file, status, start) in [("died", 1, "### B died"), ("wrapped", 2, "### B is incomplete")]
    {
        let outcome = tool.command(&format!("diff whole.json {file}.json --markdown")).outcome();
        assert!(outcome.stdout.starts_with(start), "{outcome:?}");
        assert_eq!(outcome.status.code(), Some(status));
    }
}

#[test]
fn mistakes_are_refused_before_the_program_runs() {
    let tool = Tool::with("");
    assert!(
        tool.refuses("run -o in.json/t.json touch ran")
            .contains("cannot write the trace in.json/t.json")
    );
    assert!(
        tool.refuses("run --collect nvtx,hip touch ran").contains("roctx, nvtx, itt, sparselt")
    );
    assert!(tool.refuses("run --colect nvtx touch ran").contains("--collect"));
    assert_eq!(tool.recording("./absent").outcome().status.code(), Some(127));
    assert_eq!(tool.recording("./in.json").outcome().status.code(), Some(126));
    assert_eq!(tool.folder.files(), ["in.json"]);
}

#[test]
fn the_tool_works_from_any_folder_that_also_has_its_collector() {
    let tool = Tool::with_roctx();
    let folder = tool.folder.path("my tools: $LIB");
    std::fs::create_dir(&folder).unwrap();
    let mut command = tool.folder.command(folder.join("debugcaps"));
    command.args("run -o t.json ./client names x".split(' '));
    Command::new("cp").arg(TOOL).arg(&folder).succeeds();
    assert!(command.outcome().stderr.contains("the collector is missing"));

    Command::new("cp")
        .arg(Path::new(TOOL).with_file_name("debugcaps-collector"))
        .arg(&folder)
        .succeeds();
    assert_eq!(tool.traced(&mut command).0.paths(), ["x"]);
}

#[test]
fn the_collector_says_what_it_is_when_it_is_run() {
    let outcome = Command::new(env!("CARGO_BIN_EXE_debugcaps-collector")).arg("--help").outcome();
    assert_eq!(outcome.status.code(), Some(2), "{outcome:?}");
    assert!(outcome.stderr.ends_with("see `debugcaps run --help`\n"), "{outcome:?}");
}

#[test]
fn a_list_may_have_spaces_and_capitals() {
    let tool = Tool::with_roctx();
    let mut command = tool.recording("--collect");
    command.arg(" itt, ROCTX").args(["./client", "names", "x"]);
    assert_eq!(tool.traced(&mut command).0.paths(), ["x"]);
}

#[test]
fn the_users_preload_keeps_its_own_dlsym_and_exit() {
    let tool = Tool::with_roctx();
    tool.compile("libshim.c", "libshim.so", &[]);
    tool.compile("opener.c", "opener", &[]);
    let run = |program| tool.recording(program).env("LD_PRELOAD", "./libshim.so").outcome();
    assert_eq!(run("./opener cuMemAlloc").stdout, "cuMemAlloc = 42\n");
    assert_eq!(run("./client _exit").status.code(), Some(66));
}

#[test]
fn the_program_ignores_the_signals_that_it_would_without_the_tool() {
    let tool = Tool::new();
    for traps in ["", "trap '' PIPE HUP INT;"] {
        let show = "grep SigIgn /proc/self/status";
        let script = format!(r#"{traps} {show}; "$0" run {show}"#);
        let stdout = tool.folder.command("sh").args(["-c", &script, TOOL]).succeeds().stdout;
        let (alone, recorded) = stdout.trim_end().split_once('\n').unwrap();
        assert_eq!(alone, recorded);
    }
}

#[test]
fn a_run_that_only_logs_is_not_said_to_have_seen_nothing() {
    let outcome =
        Tool::new().command("run --collect l0 true").env("DEBUGCAPS_L0", "log").succeeds();
    assert!(outcome.stderr.ends_with("to record them too, add trace\n"), "{outcome:?}");
    assert_eq!(outcome.stderr.lines().count(), 1, "{outcome:?}");
}
