//! A program takes the same path under `run` as alone.

use super::{names, started};
use crate::tool::*;
use std::os::unix::process::CommandExt;
use test_support::{Run, Trace};

/// Records `program`, which must print what it does alone.
#[track_caller]
fn as_alone(tool: &Tool, options: &str, program: &str) -> (Trace, String) {
    let mut words = program.split(' ');
    let alone = tool.folder.command(words.next().unwrap()).args(words).succeeds().stdout;
    let (trace, outcome) = tool.record(&format!("{options} {program}"));
    assert_eq!(outcome.stdout, alone, "{options} {program}");
    (trace, alone)
}

fn with_opener() -> Tool {
    let tool = Tool::new();
    tool.compile("opener.c", "opener", &[]);
    tool
}

#[test]
fn an_absent_library_stays_absent() {
    let tool = with_opener();
    tool.compile("prober.c", "prober", &[]);
    tool.compile("prober.c", "prober.so", &[]);
    for options in ["", "--collect all,cuda"] {
        for program in ["./prober", "./opener ./prober.so main"] {
            let (_, answers) = as_alone(&tool, options, program);
            assert!(!answers.contains('1'), "{answers}");
        }
    }
    let (trace, outcome) = tool.record("--collect roctx,sparselt ./prober");
    assert_has(&outcome.stdout, "roctxRangePushA 1 1 0\nhipsparseLtInit 0 0 0\n");
    assert_eq!(trace.paths(), ["weakly"]);
}

#[test]
fn a_plug_in_that_lacks_its_library_fails_to_open_or_waits_for_it() {
    let tool = with_opener();
    tool.compile("libunlinked.c", "unlinked.so", &["-Wl,-z,lazy"]);
    tool.compile("libroctx.c", "libroctx64.so", &[]);
    assert_eq!(as_alone(&tool, "", "./opener ./unlinked.so").1, "cannot open ./unlinked.so\n");
    let late = "./opener lazy ./unlinked.so global ./libroctx64.so ./unlinked.so work work";
    assert_eq!(as_alone(&tool, "", late).0.paths(), ["by name"; 2]);
}

#[test]
fn each_call_reaches_the_copy_that_it_would_have_reached() {
    for linking in ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt", "-Wl,-z,noseparate-code"] {
        let tool = with_opener();
        for copy in ["a", "b"] {
            let name = format!("-DCOPY=\"{copy}: \"");
            tool.compile("libroctx.c", &format!("libroctx-{copy}.so"), &[&name]);
            let flags = [linking, &format!("-lroctx-{copy}")];
            tool.compile("libmarking.c", &format!("{copy}.so"), &flags);
        }
        for (opening, second_goes_to) in
            [("", "b"), ("lazy", "b"), ("lazy global", "a"), ("lazy global deep", "b")]
        {
            let steps = format!("./opener {opening} ./a.so work ./b.so work").replace("  ", " ");
            let (trace, said) = as_alone(&tool, "", &steps);
            assert!(said.ends_with(&format!("{second_goes_to}: pop \nwork = 0\n")), "{said}");
            assert_eq!(trace.paths(), ["loading", "by name"].repeat(2), "{linking} {opening}");
            assert_eq!(names(&trace, "i"), ["by a table"; 2], "{linking} {opening}");
        }
        let (trace, said) = as_alone(&tool, "", "./opener ./a.so look_up ./b.so look_up");
        assert!(said.ends_with("b: mark by name\nlook_up = 1\n"), "{said}");
        assert_eq!(names(&trace, "i"), ["by name"; 2]);

        // Both copies give the same id.
        let steps = "./opener ./a.so begin ./b.so begin end ./a.so work end";
        let (trace, _) = as_alone(&tool, "", steps);
        let mut started: Vec<_> = trace.named("by name");
        started.retain(|slice| trace.track_of(slice) == "async");
        started.sort_by_key(|slice| slice.start);
        assert!(started[0].end > started[1].end, "{started:?}");
    }
}

#[test]
fn a_library_that_is_closed_is_unloaded_and_recorded_again() {
    let tool = with_opener();
    tool.compile("libroctx.c", "libroctx64.so", &[]);
    tool.compile("libmarking.c", "a.so", &["-lroctx64"]);
    let (trace, _) = as_alone(&tool, "", "./opener lazy ./a.so work close ./a.so work close");
    assert_eq!(trace.paths(), ["loading", "by name"].repeat(2));
}

#[test]
fn a_functions_address_still_leads_to_its_own_library() {
    let tool = with_opener();
    tool.compile("libroctx.c", "libroctx64.so", &[]);
    tool.compile("libmarking.c", "a.so", &["-lroctx64"]);
    let (_, said) = as_alone(&tool, "", "./opener ./a.so locate");
    assert_has(&said, "roctxMarkA is in libroctx64.so\nlocate = 0\n");
}

#[test]
fn a_program_that_clears_the_traces_folder_keeps_its_status_and_its_events() {
    let script = "
import ctypes, os, shutil, sys
mark = ctypes.CDLL('libroctx64.so').roctxMarkA
for _ in range(int(sys.argv[1])):
    mark(b'before')
shutil.rmtree('out')
os.mkdir('out')
for _ in range(9000):
    mark(b'after')";
    for before in [0, 5] {
        let tool = Tool::new();
        let mut command = tool.command("run --collect roctx -o out/t.json python3 -c");
        assert_has(&command.args([script, &before.to_string()]).succeeds().stderr, "was removed");
        assert_eq!(tool.folder.trace("out/t.json").phase("i").len(), before + 9000);
    }
}

#[test]
fn a_program_that_is_not_position_independent_is_recorded() {
    let tool = Tool::with_roctx();
    tool.compile("roctx_client.c", "client", &["-no-pie", "-fno-pie", "-l:libroctx64.so.4"]);
    assert_eq!(as_alone(&tool, "", "./client names a b").0.paths(), ["a", "b"]);
}

#[test]
fn a_paused_run_adds_no_thread_to_a_program_that_marks_nothing() {
    let threads = Tool::new().run("run --paused grep Threads /proc/self/status").stdout;
    assert_eq!(threads, "Threads:\t1\n");
}

#[test]
fn a_signal_arrives_once_whoever_it_is_sent_to() {
    let tool = Tool::with_hard_host();
    let mut command = tool.recording("--collect roctx ./host counts_signals");
    let child = started(command.process_group(0));
    let (alone, group) = (child.id().to_string(), format!("-{}", child.id()));
    // These queue, so that none can hide behind another.
    let kill = |signal: &str, target: &str| {
        tool.folder.command("kill").args(["-s", signal, "--", target]).succeeds();
    };
    for target in [&group, &group] {
        kill("RTMIN", target);
    }
    for target in [&alone, &alone, &alone] {
        kill("RTMIN+1", target);
    }
    // Signals are passed on in order, so this one ends the count.
    kill("RTMIN+2", &alone);
    assert_eq!(child.wait_with_output().unwrap().stdout, b"2 3\n");
}

#[test]
fn a_limit_on_file_size_is_an_error_that_keeps_the_journal() {
    let tool = Tool::with_hard_host();
    let limited = |words: &str| {
        let script = format!(r#"ulimit -c 0; ulimit -f 200; exec "$0" {words}"#);
        tool.folder.command("sh").args(["-c", &script, env!("CARGO_BIN_EXE_debugcaps")]).outcome()
    };
    for words in
        ["run --collect roctx -o t.json ./host counts 99999", "export t.json.journal -o t.json"]
    {
        let outcome = limited(words);
        assert_eq!(outcome.status.code(), Some(2), "{outcome:?}");
        assert_has(&outcome.stderr, "File too large");
    }
    assert!(!tool.export("t.json.journal").phase("i").is_empty());
    let outcome = limited("run sh -c 'exec head -c 1M /dev/zero > big'");
    assert_has(&outcome.stderr, &format!("signal {}", libc::SIGXFSZ));
}

#[test]
fn ranges_from_a_signal_handler_are_kept_or_counted_even_after_a_kill() {
    let tool = Tool::with_hard_host();
    let outcome = tool.recording("--collect roctx ./host is_interrupted").outcome();
    let trace = tool.folder.trace("t.json");
    let dropped = trace.run()["dropped"].as_u64().unwrap();
    assert!(dropped > 0, "no signal came inside a marker");
    let kept = trace.named("tick").len();
    assert_eq!((kept as u64 + dropped).to_string(), outcome.stdout);
}

#[test]
fn run_export_and_report_give_one_count_of_events() {
    let tool = Tool::with_roctx();
    assert_has(&tool.record("./client nest").1.stderr, "wrote 6 events");
    for trace in ["t.json", "t.pftrace", "t.json.gz"] {
        assert_has(&tool.run(&format!("export t.json -o {trace}")).stderr, "wrote 6 events");
        assert_eq!(tool.report(trace)["events"], 6, "{trace}");
    }
}

#[test]
fn a_table_does_not_cost_a_crashed_run_its_journal() {
    let tool = Tool::with_roctx();
    tool.run("run -o whole.parquet ./client names x");
    assert!(!tool.folder.path("whole.parquet.journal").exists());
    let outcome = tool.command("run -o t.parquet ./client die 9").outcome();
    assert_has(&outcome.stderr, "wrote 1 row to t.parquet");
    assert!(
        tool.run("report t.parquet.journal")
            .stdout
            .starts_with("The program was killed inside last call")
    );
}
