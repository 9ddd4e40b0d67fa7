//! The Level Zero findings, from events in the form in which they are stored.

use crate::tool::*;
use serde_json::{Value, json};

fn instant(name: &str, ts: i64, args: Value) -> Value {
    with(event("i", name, ts), json!({"cat": "debugcaps_l0", "args": args}))
}

fn created(id: u64, ts: i64) -> Value {
    let args = json!({"id": id, "kind": "host memory", "handle": "0x10", "call": "zeMemAllocHost", "size": id as f64});
    instant("L0 created", ts, args)
}

fn released(id: u64, ts: i64) -> Value {
    instant("L0 released", ts, json!({"id": id, "handle": "0x10"}))
}

#[test]
fn leaks_and_their_markers_do_not_depend_on_the_order_of_events() {
    let mut random = fastrand::Rng::with_seed(8);
    let (mut events, mut expected) = (vec![slice("all", 0, 100_000)], Vec::new());
    for id in 1..200 {
        let (start, mut markers) = (100 * id as i64, vec!["all"]);
        let name = random.choice(AWKWARD_NAMES).unwrap();
        // Around the call, or over before it.
        let is_around = random.bool();
        events.push(slice(name, start, if is_around { 50 } else { 5 }));
        markers.extend(is_around.then_some(name));
        events.extend([slice("zeMemAllocHost", start + 10, 10), created(id, start + 15)]);
        if random.bool() {
            events.push(with(released(id, start + 60), json!({"tid": 2})));
        } else {
            // Another process's object of the same number.
            events.push(with(released(id, start + 60), json!({"pid": 2})));
            expected.insert(0, json!([id, markers]));
        }
    }
    random.shuffle(&mut events);
    let tool = Tool::with(list(&events));
    let report = tool.report("in.json");
    let live = report["findings"][0]["data"]["live"].as_array().unwrap();
    let found: Vec<_> = live.iter().map(|it| json!([it["size"], it["markers"]])).collect();
    assert_eq!(found, expected);
    assert!(!tool.run("report in.json").stdout.contains('\x1b'));
}

#[test]
fn only_errors_are_failures() {
    let results = [
        "ZE_RESULT_NOT_READY",
        "ZE_RESULT_QUERY_FALSE",
        "0x78000022",
        "ZE_RESULT_WARNING_DROPPED_DATA",
        "ZE_RESULT_ERROR_DEVICE_LOST",
        "0x7800001c",
    ];
    let calls = results.iter().zip(0..).map(|(result, ts)| {
        with(
            slice("zeEventQueryStatus", ts, 1),
            json!({"cat": "debugcaps_l0", "args": {"result": result}}),
        )
    });
    let report = Tool::with(list(&calls.collect::<Vec<_>>())).report("in.json");
    let failures = report["findings"][0]["data"]["failures"].as_array().unwrap();
    assert_eq!(failures.iter().map(|it| &it["result"]).collect::<Vec<_>>(), results[4..]);
}
