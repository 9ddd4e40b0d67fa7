//! The figures, the findings, and their three forms.

use crate::tool::*;
use serde_json::{Value, json};

/// A run that panicked on a worker, while the main thread waited for it.
pub(crate) fn crashed_run() -> Vec<Value> {
    let run = json!({
        "format": 1, "host": "node7", "pid": 1, "command": ["infer", "--batch", "8"],
        "ended": "crashed", "dropped": 1200, "switches": {"MYLIB_ENABLE_MARKER": "1"},
        "metadata": {"model": "bert"},
    });
    let panic =
        json!({"message": "index out of bounds\nsecond line", "location": "src/gemm.rs:9:5"});
    let on_worker = |event| with(event, json!({"tid": 2}));
    vec![
        metadata("debugcaps_run", run),
        metadata("thread_name", json!({"name": "main"})),
        on_worker(metadata("thread_name", json!({"name": "worker"}))),
        with(slice("join", 0, 100), json!({"args": {"unfinished": true}})),
        on_worker(slice("load", 0, 10)),
        on_worker(with(slice("launch", 30, 70), json!({"args": {"unfinished": true}}))),
        on_worker(with(slice("matmul", 20, 80), json!({"args": {"m": 64, "unfinished": true}}))),
        on_worker(with(event("i", "panic", 100), json!({"cat": "debugcaps", "args": panic}))),
    ]
}

#[test]
fn the_terminal_form_puts_the_crash_first() {
    let expected = "\
The program panicked: index out of bounds
  worker (pid 1, tid 2) panicked at src/gemm.rs:9:5, 100 µs into the trace:
    index out of bounds
    second line
  worker (pid 1, tid 2) was inside:
    matmul m=64  (for at least 80.0 µs)
      launch  (for at least 70.0 µs)
  main (pid 1, tid 1) was inside:
    join  (for at least 100 µs)
  See how it got there: debugcaps view in.json

The recorder dropped 1,200 events
  Counts and totals are too low. Raise DEBUGCAPS_MAX_SIZE, or record less.

in.json
  5 events over 100 µs: 4 slices on 2 tracks
  command   infer --batch 8
  process   1 on node7, crashed
  switches  MYLIB_ENABLE_MARKER=1
  model     bert

Host time
  count    total     self  self %     mean      p50      p99      max  name
      1   100 µs   100 µs   52.6%   100 µs   100 µs   100 µs   100 µs  join
      1  70.0 µs  70.0 µs   36.8%  70.0 µs  70.0 µs  70.0 µs  70.0 µs  launch
  … 2 more rows (--top 0 shows all)

Instants
  count  name
      1  panic
";
    assert_eq!(Tool::with(list(&crashed_run())).run("report in.json --top 2").stdout, expected);
}

#[test]
fn without_a_panic_the_headline_names_the_calls() {
    let mut events = crashed_run();
    events.pop();
    let report = Tool::with(list(&events)).report("in.json");
    assert_eq!(report["findings"][0]["headline"], "The program died inside matmul and join");
}

#[test]
fn a_panic_that_was_caught_does_not_hide_what_came_later() {
    let headline = |events: &[Value]| {
        Tool::with(list(events)).report("in.json")["findings"][0]["headline"].clone()
    };
    let after = "inside matmul and join, after a panic: index out of bounds";
    let mut events = crashed_run();
    events.last_mut().unwrap()["ts"] = json!(5);
    assert_eq!(headline(&events), format!("The program died {after}"));

    let mut events = crashed_run();
    events[0]["args"]["ended"] = json!("running");
    assert_eq!(headline(&events), format!("The program is still alive, {after}"));
}

#[test]
fn an_open_async_range_does_not_hide_the_innermost_call() {
    let mut events = crashed_run();
    events.pop();
    events.retain(|event| event["name"] != "join");
    events.push(with(event("b", "request", 0), json!({"cat": "app", "id": 1})));
    let ending = &Tool::with(list(&events)).report("in.json")["findings"][0];
    assert_eq!(ending["data"]["threads"][1]["track"], "async");
    assert_eq!(ending["headline"], "The program died inside launch");
}

#[test]
fn the_json_form_is_as_promised() {
    let counter = |ts, value| with(event("C", "memory", ts), json!({"args": {"value": value}}));
    let events = [
        with(slice("a", 1, 4), json!({"args": {"m": 2, "unfinished": true}})),
        counter(3, json!(1)),
        counter(1, json!("5")),
        counter(4, json!("NaN")),
        event("i", "tick", 2),
    ];
    let trace = json!({"traceEvents": events, "baseTimeNanoseconds": 5000});
    let open = json!([{"name": "a", "start_ns": 0, "open_ns": 4000, "args": {"m": 2}}]);
    let expected = json!({
        "format": 1, "file": "in.json", "events": 5, "slices": 1, "duration_ns": 4000,
        "start_unix_ns": 6000, "dropped": 0, "runs": [], "metadata": {"baseTimeNanoseconds": 5000},
        "damage": {"skipped_events": 0, "repaired_events": 0, "places": [], "notes": []},
        "findings": [{
            "kind": "ending", "severity": "warning", "headline": "The trace ends inside a",
            "data": {"ended": null, "panic_count": 0, "panics": [], "python": null, "threads": [
                {"pid": 1, "tid": 1, "name": null, "track": "host", "open_count": 1, "open": open},
            ]},
        }],
        "names": [{
            "name": "a", "track": "host", "count": 1, "total_ns": 4000, "self_ns": 4000,
            "mean_ns": 4000, "p50_ns": 4000, "p99_ns": 4000, "max_ns": 4000,
        }],
        "counters": [{
            "name": "memory", "pid": 1, "samples": 3, "not_finite": 1,
            "min": 1.0, "mean": 3.0, "max": 5.0, "last": 1.0,
        }],
        "instants": [{"name": "tick", "count": 1}],
        "tree": [
            {"name": "a", "track": "host", "depth": 0, "count": 1, "total_ns": 4000, "self_ns": 4000},
        ],
    });
    assert_eq!(Tool::with(trace.to_string()).report("in.json --tree"), expected);
}

#[test]
fn percentiles_are_durations_of_real_slices() {
    let mut events: Vec<_> = (1..=200).map(|n| slice("op", n * 1000, n)).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut events);
    let report = Tool::with(list(&events)).report("in.json");
    let figures = ["count", "total_ns", "mean_ns", "p50_ns", "p99_ns", "max_ns"];
    let figures = figures.map(|key| row(&report, "op")[key].as_i64().unwrap());
    assert_eq!(figures, [200, 20_100_000, 100_500, 100_000, 198_000, 200_000]);
    assert_eq!(alarms(&report), json!([]));
}

#[test]
fn self_time_is_what_a_count_of_every_microsecond_gives() {
    /// Fills `start..end` with nested slices, and notes the innermost at each microsecond.
    fn fill(random: &mut fastrand::Rng, range: (i64, i64), to: &mut (Vec<Value>, Vec<usize>)) {
        let mut at = range.0;
        while at < range.1 && random.u8(0..5) > 0 {
            let start = random.i64(at..range.1);
            let (end, name) = (random.i64(start + 1..=range.1), random.usize(0..4));
            to.0.push(slice(&name.to_string(), start, end - start));
            to.1[start as usize..end as usize].fill(name);
            fill(random, (start, end), to);
            at = end;
        }
    }
    let mut random = fastrand::Rng::with_seed(11);
    for _ in 0..30 {
        let mut made = (vec![slice("4", 0, 2000)], vec![4; 2000]);
        fill(&mut random, (0, 2000), &mut made);
        let report = Tool::with(list(&made.0)).report("in.json --tree");
        for row in report["names"].as_array().unwrap() {
            let name: usize = row["name"].as_str().unwrap().parse().unwrap();
            let expected = made.1.iter().filter(|&&owner| owner == name).count() as i64 * 1000;
            let nodes = report["tree"].as_array().unwrap().iter();
            let in_tree = nodes.filter(|n| n["name"] == row["name"]).map(|n| &n["self_ns"]);
            assert_eq!(row["self_ns"], expected);
            assert_eq!(in_tree.flat_map(Value::as_i64).sum::<i64>(), expected);
        }
    }
}

#[test]
fn children_that_overlap_are_taken_from_their_parent_once() {
    let events = [slice("parent", 0, 10), slice("a", 1, 4), slice("b", 3, 4)];
    assert_eq!(row(&Tool::with(list(&events)).report("in.json"), "parent")["self_ns"], 4000);
}

#[test]
fn host_device_and_async_time_stay_apart() {
    let kernel = json!({"pid": 0, "tid": 7, "cat": "kernel", "args": {"stream": 7}});
    let request = |phase, id, ts| with(event(phase, "gemm", ts), json!({"id": id}));
    let tool = Tool::with(list(&[
        slice("gemm", 0, 5),
        with(slice("gemm", 1, 2000), kernel),
        // PyTorch files some Python threads under the pid of the first GPU.
        with(metadata("process_labels", json!({"labels": "GPU 0"})), json!({"pid": 0})),
        with(slice("gemm", 0, 1), json!({"pid": 0, "tid": 0, "cat": "python_function"})),
        request("e", 2, 20),
        request("b", 1, 0),
        request("b", 2, 10),
        request("e", 1, 30),
    ]));
    let report = tool.report("in.json");
    let rows = report["names"].as_array().unwrap().iter();
    let rows: Vec<_> =
        rows.map(|row| json!([row["track"], row["count"], row["self_ns"]])).collect();
    assert_eq!(
        json!(rows),
        json!([["host", 2, 6000], ["device", 1, 2_000_000], ["async", 2, 40_000]])
    );
}

#[test]
fn rows_can_be_sorted_filtered_and_shown_as_a_tree() {
    let events =
        [slice("step", 0, 100), slice("gemm", 0, 60), slice("copy", 60, 5), slice("copy", 1, 5)];
    let tool = Tool::with(list(&events));
    let names = |options: &str| {
        let report = tool.report(&format!("in.json {options}"));
        json!(report["names"].as_array().unwrap().iter().map(|r| &r["name"]).collect::<Vec<_>>())
    };
    assert_eq!(names(""), json!(["gemm", "step", "copy"]));
    assert_eq!(names("--sort total"), json!(["step", "gemm", "copy"]));
    assert_eq!(names("--sort count --name (?i)COPY|step"), json!(["copy", "step"]));
    let tree = "
       100 µs 100.0%   35.0 µs         1  step
      60.0 µs  60.0%   55.0 µs         1    gemm
      5.00 µs   5.0%   5.00 µs         1      copy
      5.00 µs   5.0%   5.00 µs         1    copy
";
    assert_has(&tool.run("report in.json --tree").stdout, tree);
}

#[test]
fn runaway_recursion_gives_a_short_report() {
    let events: Vec<_> = (0..50_000).map(|n| event("B", "descend", n)).collect();
    let tool = Tool::with(list(&events));
    let text = tool.run("report in.json --tree").stdout;
    assert_has(&text, "… 49976 further out");
    assert_has(&text, " slices did not fit the tree");
    assert!(text.lines().count() < 300);
}

#[test]
fn names_cannot_steer_the_terminal() {
    let tool = Tool::with(list(&AWKWARD_NAMES.map(|name| event("B", name, 0))));
    let mut command = tool.command("report in.json --tree --top 0");
    let text = test_support::Run::succeeds(command.env("CLICOLOR_FORCE", "1")).stdout;
    assert_has(&text, r"\u{1b}[2J\u{1b}]0;title\u{7}");
    assert_has(&text, r"two\nlines");
    assert_has(&text, "行列 × 🚀");
    assert!(text.contains("\x1b[1m") && !text.contains("\x1b[2J") && !text.contains('\0'));
}

#[test]
fn an_async_slice_may_end_in_another_process_unless_its_id_is_local() {
    let tool = Tool::with(
        r#"[{"ph":"b","name":"call","id":"0x1","pid":1,"ts":10},
            {"ph":"e","name":"call","id":"0x1","pid":2,"ts":30},
            {"ph":"b","name":"own","id":2,"pid":1,"ts":0},
            {"ph":"b","name":"own","id":2,"pid":2,"ts":5},
            {"ph":"e","name":"own","id":2,"pid":1,"ts":6},
            {"ph":"e","name":"own","id":2,"pid":2,"ts":12},
            {"ph":"b","name":"local","id2": { "local": "0x3" },"pid":1,"ts":40},
            {"ph":"e","name":"local","id2":{"local":"0x3"},"pid":2,"ts":41},
            {"ph":"e","name":"local","id2":{"local":"0x3"},"pid":1,"ts":45},
            {"ph":"i","name":"last","pid":1,"ts":1000}]"#,
    );
    assert_eq!(tool.report("in.json")["damage"]["notes"][0], "ignored 1 end event with no begin");
    tool.run("export in.json -o out.json");
    for file in ["in.json", "out.json"] {
        let report = tool.report(file);
        let longest = ["call", "own", "local"].map(|name| &row(&report, name)["max_ns"]);
        assert_eq!(json!(longest), json!([20_000, 7000, 5000]), "{file}");
        assert_eq!(report["findings"], json!([]), "{file}");
    }
}

#[test]
fn counters_of_one_name_are_told_apart_by_their_ids() {
    let sample =
        |id, value| with(event("C", "queue", 1), json!({"id": id, "args": {"value": value}}));
    let report = Tool::with(list(&[sample("0xa", 1), sample("0xb", 100)])).report("in.json");
    let counters = report["counters"].as_array().unwrap().iter();
    let means: Vec<_> = counters.map(|counter| [&counter["name"], &counter["mean"]]).collect();
    assert_eq!(json!(means), json!([["queue[0xa]", 1.0], ["queue[0xb]", 100.0]]));
}

#[test]
fn keys_that_python_has_escaped_are_shown_as_text() {
    let tool = Tool::with(
        r#"{"caf\u00e9":1,"traceEvents":[{"ph":"C","name":"wait","ts":1,"args":{"\u00b5s":1}},
            {"ph":"X","name":"step","ts":1,"dur":1,"args":{"\u03b1":2,"unfinished":true}}]}"#,
    );
    let report = tool.report("in.json");
    assert_eq!(report["counters"][0]["name"], "wait µs");
    assert_eq!(report["metadata"], json!({"café": 1}));
    assert_has(&tool.run("report in.json").stdout, "step α=2");
}

#[test]
fn a_pattern_that_matches_nothing_is_reported() {
    let tool = Tool::with(list(&[slice("gemm", 0, 1)]));
    assert_has(&tool.run("report in.json --name GEMM").stderr, "no name matches --name GEMM");
    assert_eq!(tool.run("report in.json --name (?i)GEMM").stderr, "");
}

#[test]
fn a_slice_that_export_moved_to_another_lane_still_holds_its_children() {
    let events = [slice("profiler", 0, 20), slice("step", 10, 100), slice("gemm", 30, 70)];
    for (kind, more) in [("host", json!({})), ("device", json!({"tid": 2}))] {
        let mut events = events.clone().map(|event| with(event, more.clone())).to_vec();
        events.push(with(
            metadata("debugcaps_track", json!({"kind": "device", "role": "range"})),
            json!({"tid": 2}),
        ));
        let tool = Tool::with(list(&events));
        let trace = tool.export("in.json");
        assert_ne!(trace.one("step").tid, trace.one("gemm").tid);
        let (before, after) = (tool.report("in.json --tree"), tool.report("out.json --tree"));
        let step = row(&after, "step");
        assert_eq!(json!([step["track"], step["self_ns"]]), json!([kind, 30_000]));
        assert_eq!((&before["names"], &before["tree"]), (&after["names"], &after["tree"]));
    }
}
