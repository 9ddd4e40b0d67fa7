use crate::*;
use std::io::Read;

fn with_fault(sandbox: &Sandbox, fault: &str, words: &str) -> Outcome {
    let libraries = Sandbox::new();
    let faults = shared_library("faults.c", libraries.path("libfaults.so"), "-ldl");
    scenario(sandbox, words).env("LD_PRELOAD", faults).env("FAULT", fault).succeeds()
}

fn with_file_size_limit(sandbox: &Sandbox, blocks: u32) -> Outcome {
    switched_on(sandbox, "sh")
        .args([
            "-c",
            &format!("ulimit -f {blocks}; exec $TEST_EMULATOR \"$0\" many_steps 50000"),
            SCENARIO,
        ])
        .succeeds()
}

/// A scenario whose trace is the pipe `pipe`, and whose temporary folder is the sandbox.
fn into_pipe(sandbox: &Sandbox, words: &str) -> Command {
    sandbox.command("mkfifo").arg("pipe").succeeds();
    let mut command = scenario(sandbox, words);
    command.env("DEBUGCAPS_TRACE", "pipe").env("TMPDIR", sandbox.dir());
    command
}

#[test]
fn the_path_takes_the_pid_and_rank_and_missing_folders_are_made() {
    for variable in ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID", "RANK"] {
        let sandbox = Sandbox::new();
        scenario(&sandbox, "many_steps 1")
            .env("DEBUGCAPS_TRACE", "new/rank %r/100%%-%p.json")
            .env(variable, "5")
            .succeeds();
        let written: Vec<_> = sandbox
            .path("new/rank 5")
            .read_dir()
            .unwrap()
            .map(|file| file.unwrap().path())
            .collect();
        let trace = Trace::read(&written[0]);
        assert_eq!(
            written,
            [sandbox.path(format!("new/rank 5/100%-{}.json", trace.slices[0].pid))]
        );
    }
}

#[test]
fn a_folder_a_link_and_a_gz_name_each_do_what_was_meant() {
    let sandbox = Sandbox::new();
    let run = |path| scenario(&sandbox, "many_steps 1").env("DEBUGCAPS_TRACE", path).succeeds();
    run("traces/");
    run("traces");
    assert_eq!(sandbox.path("traces").read_dir().unwrap().count(), 2);

    std::os::unix::fs::symlink("target.json", sandbox.path("link.json")).unwrap();
    run("link.json");
    assert!(
        sandbox.path("link.json").is_symlink() && sandbox.trace("target.json").slices.len() == 2
    );

    assert_says_once(&run("plain.json.gz").stderr, "not compressed at exit");
    assert_eq!(sandbox.trace("plain.json").slices.len(), 2);
}

#[test]
fn a_dash_is_the_standard_output_and_no_json_takes_another_formats_name() {
    let sandbox = Sandbox::new();
    let run = |path| scenario(&sandbox, "many_steps 1").env("DEBUGCAPS_TRACE", path).succeeds();
    assert_eq!(Trace::parse(run("-").stdout.as_bytes()).slices.len(), 2);
    for name in ["t.parquet", "t.pftrace"] {
        assert_says_once(&run(name).stderr, "debugcaps export ");
        assert_eq!(sandbox.trace(&format!("{name}.json")).slices.len(), 2);
    }
    assert_eq!(sandbox.files(), ["t.parquet.json", "t.pftrace.json"]);
}

#[test]
fn a_second_run_replaces_the_trace_of_the_first() {
    let sandbox = Sandbox::new();
    scenario(&sandbox, "many_steps 5").succeeds();
    scenario(&sandbox, "many_steps 1").succeeds();
    assert_eq!(sandbox.only_trace().slices.len(), 2);
}

#[test]
fn a_folder_that_cannot_be_written_sends_the_trace_to_the_temporary_one() {
    let sandbox = Sandbox::new();
    // Not even root can create a file there.
    let outcome = scenario(&sandbox, "many_steps 5")
        .env("DEBUGCAPS_TRACE", "/sys/trace.json")
        .env("TMPDIR", sandbox.dir())
        .succeeds();
    assert_says_once(&outcome.stderr, "cannot write the trace /sys/trace.json");
    assert_eq!(sandbox.only_trace().slices.len(), 6);

    let nowhere = scenario(&sandbox, "many_steps 5")
        .env("DEBUGCAPS_TRACE", "/sys/trace.json")
        .env("TMPDIR", "/sys")
        .succeeds();
    assert_says_once(&nowhere.stderr, "Nothing is recorded");
}

#[test]
fn where_no_file_can_be_mapped_memory_is_used_with_a_warning() {
    let sandbox = Sandbox::new();
    let outcome = with_fault(&sandbox, "unmappable", "many_steps 50000");
    assert_says_once(&outcome.stderr, "It is kept in memory, so a crash will lose it");
    assert_eq!(numbers(&sandbox.only_trace(), "step"), Vec::from_iter(0..50_000));
}

#[test]
fn a_journal_that_fills_the_disk_keeps_its_newest_events() {
    let sandbox = Sandbox::new();
    assert_says_once(
        &with_fault(&sandbox, "full", "many_steps 50000").stderr,
        "the journal cannot grow (No space left",
    );
    let trace = sandbox.only_trace();
    assert_eq!(numbers(&trace, "step"), Vec::from_iter(dropped(&trace) as u64..50_000));
    assert!((1..45_000).contains(&dropped(&trace)));
}

#[test]
fn a_pipe_gets_the_whole_trace() {
    let sandbox = Sandbox::new();
    let outcome = scenario(&sandbox, "many_steps 20000")
        .env("DEBUGCAPS_TRACE", "/dev/stdout")
        .env("TMPDIR", sandbox.dir())
        .succeeds();
    assert_eq!(Trace::parse(outcome.stdout.as_bytes()).slices.len(), 20_001);
    assert_eq!(sandbox.files(), [""; 0]);
}

#[test]
fn a_pipe_that_nobody_reads_neither_hangs_the_host_nor_loses_the_events() {
    let sandbox = Sandbox::new();
    assert_says_once(
        &into_pipe(&sandbox, "many_steps 5").succeeds().stderr,
        "nothing is reading from it",
    );
    assert_eq!(recovered(&sandbox.path(&sandbox.files()[0])).slices.len(), 6);
}

#[test]
fn a_reader_that_leaves_early_does_not_kill_the_host() {
    let sandbox = Sandbox::new();
    let mut command = into_pipe(&sandbox, "keeps_sigpipe");
    // For writing too, so that opening does not wait for the other end.
    let mut pipe =
        std::fs::File::options().read(true).write(true).open(sandbox.path("pipe")).unwrap();
    let child = command.stderr(Stdio::piped()).spawn().unwrap();
    pipe.read_exact(&mut [0; 100]).unwrap();
    drop(pipe);
    assert_says_once(&released(child), "The journal is kept");
}

#[cfg(target_os = "linux")]
#[test]
fn a_child_that_is_born_after_the_trace_and_outlives_its_launcher_keeps_it() {
    use std::os::unix::process::CommandExt;
    let sandbox = Sandbox::new();
    let late = r#"while kill -0 $$ 2>/dev/null && ! grep -q ') Z' /proc/$$/stat; do sleep 0.01; done; "$@" 1"#;
    let script = format!(r#""$@" 9; sleep 0.05; ({late}) &"#);
    let mut shell = switched_on(&sandbox, "sh");
    shell.args(["-c", &script, "sh"]).args(test_support::emulator()).args([SCENARIO, "many_steps"]);
    // Its stderr is ours, so this waits for the late child too.
    shell.process_group(0).succeeds();
    assert_eq!((sandbox.trace("trace.json").slices.len(), sandbox.files().len()), (10, 2));
}

/// An emulator writes files of its own, which `ulimit -f 0` forbids.
mod native {
    use super::*;

    #[test]
    fn under_ulimit_f_the_host_lives_and_the_journal_is_kept() {
        let sandbox = Sandbox::new();
        let outcome = with_file_size_limit(&sandbox, 400);
        assert_says_once(&outcome.stderr, "the journal cannot grow (`ulimit -f`");
        assert_says_once(
            &outcome.stderr,
            "The journal is kept; to get the trace, run: debugcaps export",
        );
        assert_eq!(sandbox.files(), [JOURNAL]);
        assert_eq!(numbers(&recovered(&sandbox.path(JOURNAL)), "step").last(), Some(&49_999));

        let no_files = Sandbox::new();
        assert_says_once(&with_file_size_limit(&no_files, 0).stderr, "cannot write the trace");
        assert_eq!(no_files.files(), [""; 0]);
    }
}
