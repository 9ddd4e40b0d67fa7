//! Events that are sound JSON, and still would give a wrong answer if taken at their word.

use crate::tool::*;
use serde_json::{Value, json};

fn kernel(name: &str, ts: i64, dur: i64) -> Value {
    with(slice(name, ts, dur), json!({"cat": "kernel", "pid": 0, "tid": 3, "args": {"stream": 3}}))
}

fn task(phase: &str, name: &str, ts: i64) -> Value {
    with(event(phase, name, ts), json!({"cat": "net", "id": "0x2"}))
}

#[test]
fn async_events_pair_by_time_in_any_file_order() {
    let mut events = [("b", 0), ("e", 7), ("b", 50), ("e", 58)].map(|(ph, ts)| task(ph, "get", ts));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..6 {
        random.shuffle(&mut events);
        assert_times(&Tool::with(list(&events)), "in.json", &["async get 2 15 15"]);
    }
}

/// Two async slices that fill a third, and share its start and its end.
pub(crate) fn flush_tasks() -> String {
    let events = [
        ("b", "all", 0),
        ("b", "dns", 0),
        ("e", "dns", 4),
        ("b", "tls", 4),
        ("e", "tls", 30),
        ("e", "all", 30),
    ];
    list(&events.map(|(phase, name, ts)| task(phase, name, ts)))
}

#[test]
fn async_slices_that_share_a_time_keep_their_nesting() {
    let expected = ["async all 1 30 0", "async dns 1 4 4", "async tls 1 26 26"];
    assert_times(&Tool::with(flush_tasks()), "in.json", &expected);
}

#[test]
fn a_child_that_rounding_has_pushed_past_its_parent_is_still_its_child() {
    let child = with(slice("child", 30, 0), json!({"dur": 20.002}));
    let tool = Tool::with(list(&[slice("parent", 0, 50), child]));
    assert_times(&tool, "in.json", &["host child 1 20.002 20.002", "host parent 1 50 30"]);
}

#[test]
fn kernels_whose_times_were_lost_are_counted_apart_and_do_not_upset_a_merge() {
    let now = 1_750_000_000_000_000;
    let lost = [kernel("conv", 0, 0), kernel("conv", 0, 0), kernel("conv", 0, now + 9)];
    let rank = |late| [slice("step", now + late, 400), kernel("conv", now + late + 5, 60)];
    let tool = Tool::with(list(&[&rank(0)[..], &lost].concat()));
    assert_times(&tool, "in.json", &["device conv 1 60 60", "host step 1 400 400"]);
    let report = tool.report("in.json");
    assert_eq!(report["duration_ns"], 400_000);
    assert_has(&report["damage"]["notes"].to_string(), "3 kernels without times");

    tool.write("other.json", list(&rank(20)));
    let merged = tool.export("in.json other.json");
    let starts: Vec<_> = merged.named("step").iter().map(|step| step.start).collect();
    assert_eq!(starts[1] - starts[0], 20_000);
}

#[test]
fn a_trace_that_really_starts_at_zero_raises_no_alarm() {
    let tool = Tool::with(list(&[kernel("conv", 0, 60), kernel("conv", 60, 9), slice("a", 0, 0)]));
    let report = tool.report("in.json");
    assert_eq!(
        json!([report["slices"], alarms(&report), report["damage"]["notes"]]),
        json!([3, [], []])
    );
}

#[test]
fn kernels_never_nest_and_an_end_that_covers_later_ones_is_doubted() {
    let later = [100, 200, 300].map(|ts| kernel("add", ts, 50));
    let tool = Tool::with(list(&[&[kernel("scan", 10, 9000)][..], &later].concat()));
    assert_times(&tool, "in.json", &["device add 3 150 150", "device scan 1 9000 9000"]);
    let finding = &tool.report("in.json")["findings"][0];
    assert_eq!(json!([finding["kind"], finding["severity"]]), json!(["late_ends", "warning"]));
    assert_has(&finding.to_string(), "scan");

    let node = |kernel| with(kernel, json!({"args": {"stream": 3, "graph node id": 8}}));
    let branches =
        Tool::with(list(&[node(kernel("long", 10, 900)), node(kernel("short", 20, 50))]));
    assert_eq!(alarms(&branches.report("in.json")), json!([]));

    // With dependent launch, a kernel starts a little before the one ahead of it ends.
    let tool = Tool::with(list(&[0, 48, 96].map(|ts| kernel("add", ts, 50))));
    assert_eq!(alarms(&tool.report("in.json")), json!([]));
}

/// Two counters that only their ids tell apart.
pub(crate) fn twin_counters() -> String {
    let sample = |id, ts| with(event("C", "free", ts), json!({"id": id, "args": {"bytes": ts}}));
    list(&[sample("left", 1), sample("right", 2), sample("left", 3)])
}

#[test]
fn counters_that_differ_by_id_stay_apart_in_a_merge() {
    let tool = Tool::with(twin_counters());
    tool.write("other.json", list(&[slice("a", 0, 1)]));
    for output in ["out.json", "out.pftrace"] {
        tool.run(&format!("export in.json other.json -o {output}"));
        let report = tool.report(output);
        let samples = report["counters"].as_array().unwrap().iter().map(|it| &it["samples"]);
        assert_eq!(json!(samples.collect::<Vec<_>>()), json!([2, 1]), "{output}");
    }
}

#[test]
fn two_profilers_of_one_process_share_its_threads_and_two_machines_do_not() {
    let run = json!({"format": 1, "host": "node1", "pid": 1, "ended": "finished"});
    let ours = json!({
        "baseTimeNanoseconds": 1_700_000_000_000_100_000_i64,
        "traceEvents": [slice("block", 0, 90), metadata("debugcaps_run", run)],
    });
    let tool = Tool::with(ours.to_string());
    for (host, own) in [("node1", 30), ("node2", 90)] {
        let theirs = json!({
            "host_name": host,
            "baseTimeNanoseconds": 1_700_000_000_000_000_000_i64,
            "traceEvents": [with(slice("aten::add", 110, 60), json!({"cat": "cpu_op"}))],
        });
        tool.write("torch.json", theirs.to_string());
        tool.export("in.json torch.json");
        assert_eq!(row(&tool.report("out.json"), "block")["self_ns"], own * 1000, "{host}");
    }
}

#[test]
fn a_run_of_days_keeps_what_it_did_at_time_zero() {
    let tool = Tool::with(list(&[slice("load", 0, 7), slice("save", 200_000_000_000, 2)]));
    assert_times(&tool, "in.json", &["host load 1 7 7", "host save 1 2 2"]);
}

#[test]
fn ranks_that_were_joined_with_cat_are_not_all_the_last() {
    let tool = Tool::with([0, 1].map(crate::training::rank).concat());
    assert_has(&tool.run("report in.json").stderr, "their ranks are lost");
    tool.refuses("report in.json --where rank=1");
}
