//! The first line names what has changed, and neither a wait nor noise.

use super::{device_loop, host_loop, sides, verdict};
use crate::tensors::diff;
use crate::tool::*;
use serde_json::{Value, json};

const STEPS: i64 = 20;

/// Each rank spends its `unmarked` time and its `forward` time, and then waits in `backward` for an
/// all-reduce, whose time varies as a network's does.
fn job(unmarked: [i64; 2], forward: [i64; 2], network: i64) -> Vec<Value> {
    let mut events = Vec::new();
    for rank in 0..2 {
        let on = |tid: usize, event| with(event, json!({"pid": 10 + rank, "tid": tid}));
        let run = json!({"format": 1, "pid": 10 + rank, "rank": rank, "world_size": 2, "ended": "finished"});
        events.push(on(1, metadata("debugcaps_run", run)));
        let mut now = 1;
        for step in 0..STEPS {
            let last_ready = (unmarked[0] + forward[0]).max(unmarked[1] + forward[1]);
            let end = now + last_ready + network * (1 + step % 4 * 8);
            let start = now + unmarked[rank];
            let ready = start + forward[rank];
            events.extend([
                on(1, slice("step", start, end + 2 - start)),
                on(1, slice("forward", start + 1, forward[rank] - 1)),
                on(1, slice("backward", ready, end + 1 - ready)),
                on(2, slice("gloo:all_reduce", ready + 100, end - ready - 100)),
            ]);
            now = end + 2;
        }
    }
    events
}

#[test]
fn a_rank_that_slows_every_step_fails_and_the_wait_for_it_is_not_blamed() {
    let healthy = job([30_000; 2], [2000; 2], 500);
    for (unmarked, forward, cause) in [
        ([30_000, 100_000], [2000; 2], "unmarked code (+70.0 ms)"),
        ([100_000; 2], [2000; 2], "unmarked code (+70.0 ms)"),
        ([30_000; 2], [2000, 72_000], "forward (+70.0 ms)"),
    ] {
        let tool = sides(&healthy, &job(unmarked, forward, 500));
        let (line, status) = verdict(&tool, "a.json b.json");
        assert!(line.ends_with(&format!("The change is in {cause}")) && status == 1, "{line}");
        assert_eq!(row(&diff(&tool, "a.json b.json", 1), "backward")["regression"], false);
    }
}

#[test]
fn waits_that_only_vary_more_settle_nothing() {
    let tool = sides(&job([1000; 2], [500; 2], 200), &job([1000; 2], [500; 2], 900));
    assert_eq!(diff(&tool, "a.json b.json", 0)["verdict"], "uncertain");
}

#[test]
fn interruptions_are_not_blamed_beside_a_real_slowdown() {
    let run = |block, interruption| {
        host_loop(STEPS, |step| {
            let lost = |turn| if step % 2 == turn { interruption } else { 0 };
            vec![("block", block), ("backward", 6000 + 3 * lost(0)), ("small", 1000 + lost(1))]
        })
    };
    let tool = sides(&run(1000, 0), &run(26_000, 4000));
    let (line, _) = verdict(&tool, "a.json b.json");
    assert!(line.ends_with("it is slower. The change is in block (+25.0 ms)"), "{line}");
    let result = diff(&tool, "a.json b.json", 1);
    assert_eq!(
        json!([result["regressions"], row(&result, "backward")["verdict"]]),
        json!([1, "uncertain"])
    );
}

/// Each step is 40 ms of `parse` and then `augment`, in no range. Their lines are `shift` further down.
fn sampled(augment: i64, is_in_the_mark: bool, shift: i64) -> Vec<Value> {
    let period = 41_000 + augment;
    let mut events = Vec::new();
    for start in (0..STEPS).map(|step| 1 + step * period) {
        events.push(slice("step", start, if is_in_the_mark { period } else { 1000 }));
        events.push(slice("forward", start + 1, 998));
    }
    for now in (1..STEPS * period / 7000).map(|sample| sample * 7000) {
        let (function, line) = if now % period < 41_000 { ("parse", 2) } else { ("augment", 4) };
        let stack = format!("<module> (t.py:9)\n{function} (t.py:{})", line + shift);
        let args =
            json!({"pid": 1, "main": true, "samples": 1, "time_ns": 7_000_000, "stack": stack});
        events
            .push(with(event("i", "stack", now), json!({"cat": "debugcaps_python", "args": args})));
    }
    events
}

#[test]
fn unmarked_code_is_named_with_the_function_that_grew() {
    for is_in_the_mark in [false, true] {
        let tool = sides(&sampled(5000, is_in_the_mark, 0), &sampled(35_000, is_in_the_mark, 1));
        assert_has(
            &verdict(&tool, "a.json b.json").0,
            "The change is in unmarked code (+30.0 ms). By Python's samples, augment (t.py:5) grew the most",
        );
        assert_has(&verdict(&tool, "b.json a.json").0, "augment (t.py:5) shrank the most");
    }
}

#[test]
fn unmarked_code_that_a_device_waits_for_is_named_and_a_wait_for_the_device_is_not() {
    let run = |loading, kernel, unrecorded: &str| {
        let mut events = device_loop(6, loading, &[("aten::mm", "gemm", kernel)]).0;
        events.retain(|event| event["name"] != unrecorded);
        events
    };
    let tool = sides(&run(100, 10_000, "load_batch"), &run(9000, 10_000, "load_batch"));
    let (line, _) = verdict(&tool, "a.json b.json");
    assert!(line.ends_with(", in unmarked code"), "{line}");
    let wait = "cudaDeviceSynchronize";
    let tool = sides(&run(100, 10_000, wait), &run(5100, 20_000, wait));
    let (line, _) = verdict(&tool, "a.json b.json");
    assert!(line.contains("in load_batch") && !line.contains("unmarked"), "{line}");
}
