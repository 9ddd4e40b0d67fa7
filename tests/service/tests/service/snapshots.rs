//! A server that records all the time.

use crate::{Service, eventually, lives};
use test_support::{Run, assert_has};

const RECORDING: [(&str, &str); 3] =
    [("DEBUGCAPS_ATTACH", "1"), ("SERVER_MARKERS", "1"), ("DEBUGCAPS_TRACE", "whole.json")];

#[test]
fn a_handler_that_notices_its_slow_request_leaves_a_snapshot_that_shows_why() {
    let mut service = Service::server(&RECORDING);
    let mut client = service.program.client();
    client.get("/long-ago");
    std::thread::sleep(std::time::Duration::from_millis(300));
    client.get("/slow");
    client.get("/later");

    let trace = service.folder.trace("slow.json");
    let [request] = lives(&trace, "request")[..] else { panic!("{}", trace.json) };
    assert_eq!(request.args["path"], "/slow");
    let report = service.report("slow.json");
    let total = |track: &str, name: &str| {
        let mut rows = report["names"].as_array().unwrap().iter();
        rows.find(|row| row["track"] == track && row["name"] == name).unwrap()["total_ns"].as_u64()
    };
    // It waited and did not compute, which only the future's whole life can show.
    assert!(total("async", "fetch from store") >= Some(200_000_000), "{report}");
    assert!(total("host", "fetch from store") < total("async", "fetch from store"));
    assert!(total("async", "request") >= total("async", "fetch from store"));

    drop(service.program.child.stdin.take());
    assert!(service.program.child.wait().unwrap().success());
    assert_eq!(service.folder.trace("whole.json").named("infer").len(), 3);
}

#[test]
fn a_second_snapshot_of_one_name_keeps_the_first() {
    let service = Service::server(&RECORDING);
    let mut client = service.program.client();
    client.get("/slow");
    let first = std::fs::read(service.folder.path("slow.json")).unwrap();
    client.get("/slow");
    assert_eq!(std::fs::read(service.folder.path("slow.json")).unwrap(), first);
    assert!(!lives(&service.folder.trace("slow-2.json"), "request").is_empty());
}

#[test]
fn with_no_recording_a_snapshot_says_why() {
    let service = Service::server(&[]);
    assert_has(&service.program.client().get("/slow"), "nothing is being recorded");
    assert_eq!(service.folder.files(), ["tmp"]);
}

#[test]
fn attaching_to_a_recording_process_takes_a_snapshot_and_only_set_is_refused() {
    let service = Service::server(&RECORDING);
    let mut client = service.program.client();
    assert_has(&service.refusal("--set SERVER_ROUNDS=1"), "recording already");
    for (requests, options) in [(1, ""), (2, "--for 20ms")] {
        client.get("/");
        service.attach(&format!("{options} -o now.json")).succeeds();
        assert_eq!(service.folder.trace("now.json").named("infer").len(), requests);
    }
}

#[test]
fn the_journal_can_be_kept_or_discarded_at_exit_and_a_crash_always_leaves_it() {
    for (at_exit, is_killed, is_left) in
        [("keep", false, true), ("discard", false, false), ("discard", true, true)]
    {
        let mut service =
            Service::server(&[&RECORDING[..], &[("DEBUGCAPS_AT_EXIT", at_exit)]].concat());
        service.program.client().get("/");
        let server = &mut service.program.child;
        if is_killed {
            server.kill().unwrap();
        }
        drop(server.stdin.take());
        eventually(|| server.try_wait().unwrap().is_some());
        let left = if is_left { &["tmp", "whole.json.journal"][..] } else { &["tmp"] };
        assert_eq!(service.folder.files(), left, "{at_exit}");
        if is_left {
            service.tool("export whole.json.journal -o t.json").succeeds();
            service.folder.trace("t.json").one("infer");
        }
    }
}
