//! Windows of a server that was started with nothing but `DEBUGCAPS_ATTACH=1`.

use crate::{ALLOWED, Service, eventually, finished, interrupted, lives};
use test_service::window_begun;
use test_support::{Run, assert_has};

#[test]
fn two_windows_in_a_row_each_have_their_own_requests_and_no_other() {
    let service = Service::server(&ALLOWED);
    let mut client = service.program.client();
    for requests in [3, 5] {
        client.get("/before");
        let (trace, said) = service.window("--set SERVER_MARKERS=1", || {
            assert_has(&service.list(), "SERVER_MARKERS=on");
            (0..requests).for_each(|_| _ = client.get("/"));
        });
        assert_eq!(trace.paths().iter().filter(|it| **it == "request/infer").count(), requests);
        assert_eq!(lives(&trace, "request").len(), requests);
        assert_eq!(said.lines().count(), 1, "{said}");
        assert_has(&service.list(), "SERVER_MARKERS=off");
    }
    assert_eq!(
        (service.folder.files(), service.litter()),
        (vec!["tmp".into(), "window.json".into()], 0)
    );
}

#[test]
fn a_window_ends_by_itself_and_one_with_no_name_replaces_no_other() {
    let service = Service::server(&ALLOWED);
    for _ in 0..2 {
        let said = service.attach("--for 20ms").succeeds().stderr;
        assert_has(&said, "try --set SERVER_MARKERS=1");
    }
    assert_eq!(service.folder.files().len(), 3);
}

#[test]
fn a_killed_tool_has_its_switches_put_back() {
    let service = Service::server(&ALLOWED);
    let mut tool = window_begun(&mut service.attach("--set SERVER_MARKERS=1"));
    assert_has(&service.refusal("--for 1s"), "another `debugcaps attach`");
    tool.kill().unwrap();
    tool.wait().unwrap();
    eventually(|| service.list().contains("is not recording"));
    assert_has(&service.list(), "SERVER_MARKERS=off");
    assert_eq!(service.litter(), 0);
}

#[test]
fn a_process_that_dies_in_the_window_leaves_all_up_to_then_and_what_was_open() {
    let mut service = Service::server(&ALLOWED);
    let tool = window_begun(&mut service.attach("--set SERVER_MARKERS=1 -o t.json"));
    let mut client = service.program.client();
    client.get("/");
    client.send("/hang");
    service.program.next_line();
    std::thread::sleep(std::time::Duration::from_millis(100));
    service.program.child.kill().unwrap();
    assert_has(&finished(tool), "The trace has all up to then");

    let trace = service.folder.trace("t.json");
    let [done, open] = trace.named("infer")[..] else { panic!("{:?}", trace.paths()) };
    let (done, open) = if open.is_unfinished() { (done, open) } else { (open, done) };
    assert!(!done.is_unfinished() && open.is_unfinished() && open.millis() >= 100.0);
    assert_eq!(service.litter(), 0);
}

#[test]
fn a_range_that_is_open_when_a_window_ends_raises_no_alarm() {
    let mut service = Service::server(&ALLOWED);
    let tool = window_begun(&mut service.attach("--set SERVER_MARKERS=1 -o t.json"));
    let mut client = service.program.client();
    client.send("/hang");
    service.program.next_line();
    interrupted(tool);
    assert!(service.folder.trace("t.json").one("infer").is_unfinished());
    let report = service.tool("report t.json").succeeds().stdout;
    assert!(!report.contains("died") && !report.contains("ended"), "{report}");
}

#[test]
fn one_bad_setting_refuses_all_before_anything_changes() {
    let service = Service::server(&ALLOWED);
    for (setting, reason) in [
        ("SERVER_MARKER=1", "Did you mean SERVER_MARKERS?"),
        ("SERVER_ROUNDS=many", "an integer"),
        ("SERVER_STOP=1", "would change what the program does"),
        ("SERVER_MARKERS", "SERVER_MARKERS=1"),
        ("SERVER_ROUNDS=1 -o no/such/folder.json", "cannot write the trace"),
    ] {
        assert_has(&service.refusal(&format!("--set SERVER_MARKERS=1 --set {setting}")), reason);
    }
    assert_has(&service.list(), "SERVER_MARKERS=off");
    assert_eq!(service.folder.files(), ["tmp"]);
}

#[test]
fn a_switch_that_cannot_take_effect_is_said_to_be_so() {
    let service = Service::server(&ALLOWED);
    let said = service.attach("--set SERVER_THREADS=4 --set SERVER_ROUNDS=5 --for 20ms").succeeds();
    assert_has(&said.stderr, "SERVER_THREADS was read once");
    assert_has(&service.list(), "SERVER_THREADS=2  (read once, at start)");
    assert_has(&said.stderr, "never looked at SERVER_ROUNDS");
}
