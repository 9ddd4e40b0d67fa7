use crate::*;
use std::collections::BTreeSet;

fn pids(trace: &Trace) -> BTreeSet<u64> {
    trace.slices.iter().map(|slice| slice.pid).collect()
}

#[test]
fn threads_may_still_be_recording_at_exit() {
    let (trace, _) = traced("busy_at_exit", &[("DEBUGCAPS_MAX_SIZE", "256K")]);
    assert_eq!(trace.named("busy").iter().filter(|slice| slice.is_unfinished()).count(), 3);
    assert!(trace.named("step").iter().all(|slice| slice.path == "busy/step"));
}

#[test]
fn a_forked_child_joins_the_trace_as_a_process_of_its_own() {
    let (trace, outcome) = traced("forks", &[]);
    assert_ne!(trace.one("parent").pid, trace.one("child").pid);
    let count = |path| trace.paths().iter().filter(|found| **found == path).count();
    assert_eq!((count("parent/step"), count("child/step")), (3, 2000));
    assert!(
        trace.one("parent").start < trace.one("child").start
            && trace.one("child").end < trace.one("parent").end
    );
    assert_eq!(trace.events("M", "debugcaps_run")[1]["args"]["metadata"]["model"], "tiny");
    assert_eq!(outcome.stderr.lines().count(), 1);
}

#[test]
fn with_the_default_name_a_forked_child_has_a_trace_of_its_own() {
    let sandbox = Sandbox::new();
    scenario(&sandbox, "forks").env_remove("DEBUGCAPS_TRACE").succeeds();
    let sizes: BTreeSet<_> =
        sandbox.files().iter().map(|name| sandbox.trace(name).slices.len()).collect();
    assert_eq!(sizes, [4, 2001].into());
}

#[test]
fn a_fork_beside_busy_threads_inherits_no_held_lock() {
    let (trace, _) = traced("forks_under_load", &[("DEBUGCAPS_MAX_SIZE", "128K")]);
    assert_eq!((trace.named("child").len(), pids(&trace).len()), (20, 21));
}

#[test]
fn events_from_before_an_exec_are_in_the_trace_of_the_new_program() {
    let (trace, _) = traced("execs", &[]);
    assert!(trace.one("before exec").is_unfinished());
    assert_eq!((trace.named("step").len(), pids(&trace).len()), (2, 1));
}

#[test]
fn children_that_inherit_one_path_give_one_trace() {
    let (trace, _) = traced("spawns", &[]);
    assert_eq!((trace.named("step").len(), pids(&trace).len()), (6, 4));
}

#[test]
fn a_trace_that_a_child_has_already_written_is_not_overwritten() {
    let sandbox = Sandbox::new();
    let outcome = scenario(&sandbox, "spawns late").succeeds();
    let files = sandbox.files();
    assert_eq!(sandbox.trace("trace.json").named("step").len(), 2);
    assert_eq!(sandbox.trace(&files[0]).paths(), ["afterwards"]);
    assert_says_once(&outcome.stderr, &files[0]);
}

#[test]
fn ranks_share_one_trace_that_the_last_writes_even_if_one_crashes() {
    let sandbox = Sandbox::new();
    let rank =
        |number: &str| hanging(scenario(&sandbox, "hangs").env("OMPI_COMM_WORLD_RANK", number));
    let [first, mut second, third] = ["0", "1", "2"].map(rank);
    assert_says_once(&released(first), "is still recording; the last to finish will write");
    second.kill().unwrap();
    second.wait().unwrap();
    assert_eq!(sandbox.files(), [JOURNAL]);
    released(third);

    let trace = sandbox.only_trace();
    let names: Vec<_> = trace
        .events("M", "process_name")
        .iter()
        .map(|event| event["args"]["name"].clone())
        .collect();
    assert_eq!(names, ["scenario (rank 0)", "scenario (rank 1)", "scenario (rank 2)"]);
    assert_eq!(
        (trace.slices.len(), trace.slices.iter().filter(|slice| slice.is_unfinished()).count()),
        (3, 1)
    );
}

#[test]
fn a_host_that_closes_our_descriptor_keeps_its_files_and_we_keep_our_events() {
    let sandbox = Sandbox::new();
    let child = hanging(&mut scenario(&sandbox, "closes_descriptors"));
    assert_eq!(recovered(&sandbox.path(JOURNAL)).run()["ended"], "running");
    released(child);
    (0..4).for_each(|number| {
        assert_eq!(std::fs::read(sandbox.path(format!("own-{number}"))).unwrap(), b"mine")
    });
    assert_eq!(sandbox.trace("trace.json").named("step").len(), 50_001);
}

#[test]
fn a_changed_working_folder_does_not_move_the_trace() {
    let elsewhere = Sandbox::new();
    let (trace, _) = traced(&format!("moves {}", elsewhere.dir().display()), &[]);
    assert_eq!((trace.slices.len(), elsewhere.files().len()), (50_001, 0));
}

#[test]
fn a_marker_in_a_signal_handler_is_kept_or_counted() {
    let (trace, outcome) = traced("signals", &[]);
    assert_eq!(trace.named("step").len(), 50_000);
    assert_eq!(
        trace.events("i", "signal").len() + dropped(&trace),
        outcome.stdout.trim().parse::<usize>().unwrap()
    );
}

#[test]
fn markers_leave_errno_as_it_was() {
    assert_eq!(traced("checks_errno", &[]).0.slices.len(), 6000);
}

#[test]
fn the_global_allocator_may_hold_a_marker() {
    let (trace, _) = traced("marks_allocations", &[]);
    assert!(trace.events("i", "allocation").iter().any(|event| event["args"]["bytes"] == 12_345));
    assert_eq!(trace.named("step").len(), 2000);
}

/// An emulator ignores the advice that keeps a mapping from a child, and has threads of its own.
mod native {
    use super::*;

    /// The moment is too short to hit with a fork. But no thread of `std` can start with this stack.
    #[test]
    fn the_listener_is_no_thread_of_std_whose_start_holds_a_lock_that_a_fork_inherits() {
        let sandbox = Sandbox::new();
        let too_large = (1_u64 << 60).to_string();
        let outcome = switched_off(&sandbox, "listens").env("RUST_MIN_STACK", too_large).succeeds();
        assert_eq!((outcome.stdout.trim(), outcome.stderr.as_str()), ("2", ""));
    }

    #[test]
    fn a_forked_child_does_not_keep_its_dead_parents_journal_live() {
        let sandbox = Sandbox::new();
        let mut parent = scenario(&sandbox, "orphan").stdin(Stdio::piped()).spawn().unwrap();
        let _keeps_the_child_alive = parent.stdin.take();
        parent.wait().unwrap();
        assert_eq!(recovered(&sandbox.path(JOURNAL)).run()["ended"], "crashed");
    }
}
