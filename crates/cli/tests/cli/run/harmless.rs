//! Forks, cancellation, and the state that a C program keeps in its thread and its environment.

use crate::tool::Tool;
use test_support::Trace;

/// How many marks of that name each process made, in the order in which they began to record.
fn per_process(trace: &Trace, name: &str) -> Vec<usize> {
    let marks = trace.events("i", name);
    let count = |pid| marks.iter().filter(|mark| mark["pid"] == pid).count();
    trace.events("M", "debugcaps_run").iter().map(|run| count(run["pid"].clone())).collect()
}

#[test]
fn a_marker_may_stand_in_any_fork_handler() {
    let tool = Tool::with_hard_host();
    for case in ["early_handlers", "late_handlers", "first_marker_in_a_handler"] {
        let (trace, _) = tool.record(&format!("--collect roctx ./host {case}"));
        let counts = ["prepare", "parent", "child"].map(|name| per_process(&trace, name));
        assert_eq!(counts, [[1, 0], [1, 0], [0, 1]], "{case}");
    }
}

#[test]
fn a_child_has_its_own_journal_however_it_was_made() {
    let tool = Tool::with_hard_host();
    for way in ["fork", "_Fork", "raw"] {
        let (trace, _) = tool.record(&format!("--collect roctx ./host plain_fork {way}"));
        assert_eq!(per_process(&trace, "child's"), [0, 3000], "{way}");
        assert!(!trace.one("parent's").is_unfinished(), "{way}");
        let mark = trace.events("i", "child's")[0];
        assert_eq!(mark["tid"], mark["pid"], "{way}");
    }
}

#[test]
fn no_marker_is_a_cancellation_point() {
    let (trace, _) = Tool::with_hard_host().record("--collect roctx ./host cancels");
    assert_eq!(per_process(&trace, "pending"), [100_000]);
}

#[test]
fn errno_a_pending_dlerror_and_the_signal_mask_stay_as_they_were() {
    let (trace, _) = Tool::with_hard_host().record("--collect roctx ./host keeps_its_state");
    assert_eq!(per_process(&trace, "step"), [100_000]);
}

#[test]
fn clearing_the_environment_does_not_move_the_trace() {
    let tool = Tool::with_hard_host();
    let (trace, _) =
        tool.traced(tool.recording("--collect roctx ./host clears_variables").env("RANK", "4"));
    assert_eq!((per_process(&trace, "after"), &trace.run()["rank"]), (vec![1], &4.into()));
    assert_eq!(tool.folder.files(), ["host", "t.json"]);
}

#[test]
fn under_ulimit_v_the_program_keeps_its_address_space() {
    assert_eq!(
        Tool::with_hard_host().record("--collect roctx ./host is_confined").0.phase("i").len(),
        1
    );
}
