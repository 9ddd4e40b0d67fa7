//! Several inputs on one timeline.

use crate::tool::*;
use serde_json::{Value, json};
use test_support::Trace;

const ANCHOR: i64 = 1_700_000_000_000_000_000;

/// Every rank uses pid 1 and arrow 1, and starts its step at 100 µs on its own clock.
pub(crate) fn rank(rank: u32, anchor: Option<i64>) -> String {
    let arrow =
        |phase, tid, ts| with(event(phase, "go", ts), json!({"id": 1, "tid": tid, "bp": "e"}));
    let events = [
        metadata("process_name", json!({"name": "python3"})),
        slice(&format!("step {rank}"), 100, 50),
        with(slice(&format!("kernel {rank}"), 120, 10), json!({"tid": 7})),
        arrow("s", 1, 110),
        arrow("f", 7, 120),
    ];
    let mut trace = json!({"distributedInfo": {"rank": rank}, "traceEvents": events});
    if let Some(anchor) = anchor {
        trace["baseTimeNanoseconds"] = anchor.into();
    }
    trace.to_string()
}

fn merge(a: impl AsRef<[u8]>, b: impl AsRef<[u8]>) -> (Trace, String) {
    let tool = Tool::new();
    tool.write("a.json", a);
    tool.write("b.json", b);
    let messages = tool.run("export a.json b.json -o out.json").stderr;
    (tool.folder.trace("out.json"), messages)
}

fn process_of<'a>(trace: &'a Trace, slice: &str) -> &'a Value {
    let names = trace.events("M", "process_name");
    &names.iter().find(|name| name["pid"] == trace.one(slice).pid).unwrap()["args"]["name"]
}

#[test]
fn ranks_are_aligned_named_and_kept_apart() {
    let (trace, messages) = merge(rank(0, Some(ANCHOR)), rank(1, Some(ANCHOR + 1_600_001)));
    assert!(!messages.contains("warning"), "{messages}");
    assert_eq!((trace.one("step 0").start, trace.one("step 1").start), (0, 1_600_001));
    assert_eq!(trace.json["baseTimeNanoseconds"], ANCHOR + 100_000);
    assert_eq!(process_of(&trace, "step 0"), "rank 0: python3");
    assert_eq!(process_of(&trace, "kernel 1"), "rank 1: python3");
    let ends = |phase| trace.phase(phase).iter().map(|e| (&e["pid"], &e["id"])).collect::<Vec<_>>();
    let starts = ends("s");
    assert_eq!(starts, ends("f"));
    assert!(starts[0].0 != starts[1].0 && starts[0].1 != starts[1].1);
    assert_eq!(trace.json["debugcapsInputs"][1]["fields"]["distributedInfo"]["rank"], 1);
}

#[test]
fn a_missing_anchor_is_reported() {
    let (trace, messages) = merge(rank(0, Some(ANCHOR)), rank(1, None));
    assert_has(&messages, "b.json has no clock anchor");
    assert_eq!(trace.one("step 1").start, 0);
    let (trace, messages) = merge(rank(0, None), rank(1, None));
    assert_has(&messages, "no clock anchor (baseTimeNanoseconds) in any of the 2 inputs");
    assert_eq!(trace.one("step 1").start, 100_000);
}

#[test]
fn inputs_that_are_hours_apart_are_reported() {
    let (_, messages) = merge(rank(0, Some(ANCHOR)), rank(1, Some(ANCHOR + 7_200_000_000_000)));
    assert_has(&messages, "b.json starts 7200 s after");
}

#[test]
fn the_anchors_of_different_producers_agree() {
    let clang = json!({"traceEvents": [slice("parse", 5, 1)], "beginningOfTime": ANCHOR / 1000});
    let unix_times = list(&[slice("step", ANCHOR / 1000 + 25, 1)]);
    let (trace, _) = merge(clang.to_string(), unix_times);
    assert_eq!(spans(&trace), [("parse", 0, 1), ("step", 20, 21)]);
    assert_eq!(process_of(&trace, "parse"), "a.json");
    assert_eq!(process_of(&trace, "step"), "b.json: pid 1");
}

#[test]
fn two_files_of_one_rank_are_told_apart() {
    let other = rank(0, Some(ANCHOR)).replace("step 0", "again");
    let (trace, _) = merge(rank(0, Some(ANCHOR)), other);
    assert_eq!(process_of(&trace, "again"), "rank 0 of b.json: python3");
}

#[cfg(unix)]
#[test]
fn there_can_be_more_inputs_than_open_files() {
    let tool = Tool::new();
    for n in 0..60 {
        tool.write(&format!("rank{n}.json"), rank(n, Some(ANCHOR)));
    }
    let trace = tool.export_with_few_files("rank*.json");
    assert_eq!(trace.slices.len(), 120);
    assert_eq!(process_of(&trace, "step 59"), "rank 59: python3");
}

#[test]
fn a_merge_does_not_take_in_its_own_earlier_output() {
    let tool = Tool::new();
    tool.write("a.json", rank(0, Some(ANCHOR)));
    tool.write("b.json", rank(1, Some(ANCHOR)));
    tool.export("a.json b.json");
    assert_has(&tool.run("export a.json b.json out.json -o out.json").stderr, "left out out.json");
    assert_eq!(tool.folder.trace("out.json").slices.len(), 4);
}

#[test]
fn traces_joined_with_cat_are_reported_if_their_anchors_differ() {
    let messages = |anchor| {
        let joined = rank(0, Some(ANCHOR)) + &rank(0, Some(anchor));
        Tool::with(joined).run("report in.json").stderr
    };
    assert_eq!(messages(ANCHOR), "");
    assert_has(&messages(ANCHOR + 1), "joins traces that differ in baseTimeNanoseconds");
}
