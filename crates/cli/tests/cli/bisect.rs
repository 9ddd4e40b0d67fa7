//! `debugcaps bisect`, on a compiler with a planted fault.

use crate::tool::*;
use test_support::build::example;
use test_support::{Outcome, Run};

fn bisect(tool: &Tool, arguments: &str) -> Outcome {
    tool.command("bisect --").arg(example("planted")).args(arguments.split(' ')).outcome()
}

/// Bisects a shell script, in which `$0` is the compiler.
fn bisect_script(tool: &Tool, script: &str) -> Outcome {
    tool.command("bisect -- sh -c").arg(script).arg(example("planted")).outcome()
}

fn kept(tool: &Tool, name: &str) -> String {
    String::from_utf8(tool.read(&format!("debugcaps-bisect/{name}"))).unwrap()
}

#[test]
fn a_wrong_pass_among_200_is_found_in_at_most_10_runs_and_confirmed_in_8() {
    for planted in [1, 2, 3, 64, 100, 101, 137, 198, 199, 200] {
        let tool = Tool::new();
        let outcome =
            bisect_script(&tool, &format!("echo >> runs; $0 wrong {planted} 2>/dev/null"));
        assert!(outcome.status.success(), "{outcome:?}");
        assert_has(&outcome.stdout, &format!("Pass {planted}, Step{} on main, is", planted % 10));
        assert_has(&outcome.stdout, "+add 100");
        assert_has(&outcome.stdout, &format!("DEBUGCAPS_PASS_LIMIT={planted}\n"));
        assert!(tool.read("runs").len() <= 18, "{outcome:?}");
        for (limit, result) in [(planted - 1, "succeeds"), (planted, "fails")] {
            let line = format!("limit {limit} again: {result}");
            assert_eq!(outcome.stderr.matches(&line).count(), 4, "{outcome:?}");
        }

        assert_eq!(kept(&tool, "before.txt") + "add 100\n", kept(&tool, "after.txt"));
        assert!(kept(&tool, "change.diff").ends_with("\n+add 100\n"));
        assert_eq!(kept(&tool, "failing.log"), "the sum is 104\n");
        assert_eq!(kept(&tool, "passing.log"), "the sum is 4\n");
    }
}

#[test]
fn a_pass_that_aborts_leaves_its_input() {
    let tool = Tool::new();
    let outcome = bisect(&tool, "abort 77");
    assert_has(&outcome.stdout, "Pass 77, ");
    assert_has(&outcome.stdout, "never returned");
    assert_eq!(kept(&tool, "before.txt"), "add 1\n".repeat(4) + "add 0\n");
}

#[test]
fn a_pass_that_changed_no_text_is_blamed_with_a_caution() {
    assert_has(&bisect(&Tool::new(), "hidden 7").stdout, "left the IR's text as it was");
}

#[test]
fn a_pass_of_25_rewrites_is_bisected_to_one() {
    let outcome = bisect(&Tool::new(), "rewrite 19");
    assert_has(&outcome.stdout, "Pass 26, Fold19 on main, is the first");
    assert_has(&outcome.stdout, "one rewrite");
}

#[test]
fn every_pass_is_minus_one() {
    let tool = Tool::new();
    bisect_script(&tool, "echo $DEBUGCAPS_PASS_LIMIT >> limits; $0 wrong 9");
    assert!(tool.read("limits").starts_with(b"-1\n0\n100\n"));
}

#[test]
fn limits_that_cannot_be_tested_are_passed_over() {
    let skipping = |from: i32, to: i32| {
        let script = format!(
            "n=$DEBUGCAPS_PASS_LIMIT; test $n -ge {from} -a $n -le {to} && exit 125; $0 wrong 137"
        );
        bisect_script(&Tool::new(), &script)
    };
    for (from, to) in [(0, 120), (100, 135), (138, 199)] {
        assert_has(&skipping(from, to).stdout, "Pass 137, Step7 on main, is the first");
    }
    let outcome = skipping(135, 138);
    assert_has(&outcome.stdout, "One of these is the first");
    let listed = outcome
        .stdout
        .lines()
        .filter_map(|line| line.trim().strip_prefix("Pass ")?.split(' ').next());
    assert_eq!(Vec::from_iter(listed), ["135", "136", "137", "138", "139"]);
    assert_eq!(outcome.status.code(), Some(1));
    assert_has(&skipping(-1, -1).stdout, "The command cannot test");
}

#[test]
fn the_processes_of_a_command_share_one_count() {
    let outcome = bisect_script(&Tool::new(), "$0 wrong 0 first && cd / && $0 wrong 33 second");
    assert_has(&outcome.stdout, "Pass 233, Step3 on second, ");
    assert!(!outcome.stdout.contains("DEBUGCAPS_PASS_LIMIT"));
}

#[test]
fn it_says_why_no_pass_can_be_blamed() {
    for (arguments, verdict, runs, files) in [
        ("wrong 0", "never fails", 5, 0),
        ("required 0", "always fails", 6, 1),
        ("unsteady 9", "numbers its passes differently from run to run", 2, 0),
    ] {
        let tool = Tool::new();
        let outcome = bisect(&tool, arguments);
        assert_has(&outcome.stdout, verdict);
        assert_eq!((outcome.status.code(), outcome.stderr.lines().count()), (Some(1), runs));
        assert_eq!(tool.folder.files().len(), files);
    }
}

#[test]
fn a_failure_that_does_not_come_back_blames_no_pass() {
    let outcome = bisect_script(&Tool::new(), "$0 wrong 0; test -e seen || ! touch seen");
    assert_has(&outcome.stdout, "fails at random");
    assert_eq!(outcome.status.code(), Some(1));
}

#[test]
fn a_flaky_command_blames_no_pass_wherever_the_search_ends() {
    // Each fails on some of its runs, whatever the passes.
    for fails in ["n % 2 == 1", "n % 3 == 1", "n % 3 != 0", "n % 5 != 2", "n == 3", "n < 5"] {
        let tool = Tool::new();
        let script = format!("$0 wrong 0; echo >> runs; n=$(wc -l < runs); exit $(({fails}))");
        let outcome = bisect_script(&tool, &script);
        assert!(outcome.stdout.starts_with("The command fails at random\n"), "{outcome:?}");
        assert_eq!((outcome.status.code(), tool.folder.files().len()), (Some(1), 1));
    }
}

#[cfg(unix)]
#[test]
fn an_interruption_leaves_no_folder_behind() {
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    // A terminal signals the whole group, and a job runner only the tool.
    for (kill, signal) in [("-INT 0", 2), ("-TERM $PPID", 15)] {
        let tool = Tool::new();
        std::fs::create_dir(tool.folder.path("tmp")).unwrap();
        let script = format!(
            "test $DEBUGCAPS_PASS_LIMIT = 100 && kill {kill} && exec sleep 60; $0 wrong 137"
        );
        // A test run in the background inherits an ignored Ctrl-C.
        let mut command = tool.folder.command("env");
        command.args(["--default-signal=INT", env!("CARGO_BIN_EXE_debugcaps")]);
        command
            .args(["bisect", "-o", "deep/er", "--", "sh", "-c", &script])
            .arg(example("planted"));
        let outcome = command.env("TMPDIR", tool.folder.path("tmp")).process_group(0).outcome();
        assert_eq!((outcome.status.signal(), &*outcome.stdout), (Some(signal), ""), "{outcome:?}");
        assert_eq!(tool.folder.path("tmp").read_dir().unwrap().count(), 0);
        assert!(!tool.folder.path("deep").exists());
    }
}

#[test]
fn a_command_with_no_passes_is_refused_with_the_cure() {
    let tool = Tool::new();
    let message = tool.refuses("bisect -- echo hello");
    assert_has(&message, "run with DEBUGCAPS_PASS_LIMIT=-1");
    assert_has(&message, "last output was: hello");
    assert_has(&tool.refuses("bisect -- ./missing"), "cannot start ./missing");
    assert!(tool.folder.files().is_empty());
}

#[test]
fn a_program_that_is_compiled_out_is_quoted_on_how_to_rebuild_it() {
    let tool = Tool::new();
    let hint =
        "`mylib` was built without its `debug` feature. Rebuild with `--features mylib/debug`";
    tool.write("said", format!("debugcaps: DEBUGCAPS_PASS_LIMIT is set, but {hint}\nmismatch\n"));
    assert_has(&tool.refuses("bisect -- cat said"), &format!("no optional pass, since {hint}"));
}

#[test]
fn an_earlier_result_is_kept() {
    let tool = Tool::new();
    bisect(&tool, "wrong 1");
    assert_has(&bisect(&tool, "wrong 160").stdout, "debugcaps-bisect-2/after.txt");
    assert_eq!(kept(&tool, "before.txt"), "add 1\n".repeat(4));
}
