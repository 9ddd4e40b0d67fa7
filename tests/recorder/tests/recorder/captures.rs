use crate::*;

#[test]
fn each_window_holds_its_own_events_and_ignores_guards_from_before() {
    let sandbox = Sandbox::new();
    assert_eq!(switched_off(&sandbox, "two_windows").succeeds().stderr, "");
    assert_eq!(sandbox.files(), ["first.json", "second.json"]);

    let first = sandbox.trace("first.json");
    assert_eq!(first.paths(), ["left open", "left open/step", "left open/step", "left open too"]);
    assert!(first.one("left open").is_unfinished() && first.one("left open too").is_unfinished());

    let second = sandbox.trace("second.json");
    assert_eq!(second.paths(), ["outer", "outer/step", "outer/step", "outer/step", "outer too"]);
    assert!(second.one("outer").args.is_null() && second.phase("s").is_empty());
    assert!(second.one("outer too").end > second.named("step")[2].end);
    assert_eq!(second.run()["metadata"]["model"], "tiny");
    assert_eq!(second.run()["switches"]["SCENARIO_MARKERS"], "1");
}

#[test]
fn a_second_capture_of_one_name_keeps_the_first_and_a_new_run_replaces_it() {
    let sandbox = Sandbox::new();
    for _ in 0..2 {
        let names = switched_off(&sandbox, "windows_of_one_name").succeeds().stdout;
        assert!(names.starts_with("slow.json\n"), "{names}");
        let steps = names.lines().map(|name| sandbox.trace(name).slices.len());
        assert_eq!(Vec::from_iter(steps), [1, 2, 3]);
    }
}

#[test]
fn a_capture_that_cannot_start_says_why_and_changes_nothing() {
    let sandbox = Sandbox::new();
    let errors = switched_off(&sandbox, "capture_errors").succeeds().stdout;
    let causes = [
        "Did you mean SCENARIO_MARKERS?",
        "SCENARIO_MARKERS=\"maybe\" is not valid: expected a boolean",
        "cannot write the trace /sys/no/a.json",
        "a trace is already being recorded",
    ];
    assert_eq!(errors.lines().count(), causes.len());
    errors.lines().zip(causes).for_each(|(error, cause)| assert_says_once(error, cause));
    assert_eq!(sandbox.only_trace().paths(), ["step"]);
}

#[test]
fn windows_open_and_close_under_busy_threads_without_a_stray_trace_or_a_leak() {
    let sandbox = Sandbox::new();
    let mappings =
        switched_off(&sandbox, "windows_under_load").env("SCENARIO_CACHED", "8").succeeds().stdout;
    assert_eq!(sandbox.only_trace().named("own").len(), 1);
    assert!(
        mappings.trim().parse::<u32>().unwrap() <= 2,
        "at most one journal for each thread that is ending"
    );
}

#[test]
fn a_capture_still_running_at_exit_is_written() {
    let sandbox = Sandbox::new();
    switched_off(&sandbox, "capture_left_open").succeeds();
    assert_eq!(sandbox.only_trace().paths(), ["step", "step"]);
}

#[test]
fn a_forked_child_leaves_its_parents_capture_alone() {
    let sandbox = Sandbox::new();
    switched_off(&sandbox, "fork_in_capture").succeeds();
    assert_eq!(sandbox.only_trace().paths(), ["step", "step"]);
}

#[test]
fn a_child_forked_while_another_thread_reads_a_switch_can_capture() {
    let sandbox = Sandbox::new();
    switched_off(&sandbox, "fork_beside_a_reader").succeeds();
    assert_eq!(sandbox.files(), ["child.json", "parent.json"]);
}

#[test]
fn a_switch_that_is_on_for_the_whole_run_records_after_a_window() {
    let sandbox = Sandbox::new();
    switched_off(&sandbox, "whole_run_after_a_window").env("DEBUGCAPS_TRACE", "1").succeeds();
    let files = sandbox.files();
    assert!(files[0].starts_with("debugcaps-scenario-"), "{files:?}");
    assert_eq!(sandbox.trace(&files[0]).paths(), ["later"]);
}

/// An emulator keeps a list of mappings of its own.
mod native {
    use super::*;

    #[test]
    fn fifty_windows_beside_a_pool_of_threads_leave_as_much_open_as_one() {
        let sandbox = Sandbox::new();
        let printed = switched_off(&sandbox, "windows_beside_a_pool").succeeds().stdout;
        let first = printed.lines().next().unwrap();
        assert!(first.ends_with(" 0 journals"), "{first}");
        assert_eq!(Vec::from_iter(printed.lines()), [first; 50]);
        assert_eq!(sandbox.only_trace().paths(), ["step", "step"]);
    }
}
