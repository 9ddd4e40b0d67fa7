//! What marks a step, in any format, and what a step is called after an export.

use super::*;

fn step_numbers(report: &Value) -> Value {
    column(&finding(report, "steps")["data"]["steps"], "step")
}

#[test]
fn each_convention_marks_steps_in_a_trace_of_any_producer() {
    type Naming = fn(i64) -> String;
    let namings: [(Naming, [i64; 3]); 7] = [
        (|_| "step".into(), [0, 1, 2]),
        (|n| format!("step {}", n + 11), [11, 12, 13]),
        (|n| format!("training_step_{}", n + 11), [11, 12, 13]),
        (|n| format!("Iteration #{n}"), [0, 1, 2]),
        (|n| format!("execute_context_0(0)_generation_{n}({n})"), [0, 1, 2]),
        (|n| format!("step[DECODE bs={}]", 8 << n), [0, 1, 2]),
        (|_| "Inference::pipeline".into(), [0, 1, 2]),
    ];
    for (name, numbers) in namings {
        for category in ["", "user_annotation", "my domain"] {
            let step = |n| with(slice(&name(n), n * 1000, 900), json!({"cat": category}));
            let report = Tool::with(list(&[0, 1, 2].map(step))).report("in.json");
            assert_eq!(step_numbers(&report), json!(numbers), "{} in {category:?}", name(0));
        }
    }
}

#[test]
fn a_start_and_an_end_mark_a_step() {
    let edge = |phase, n: i64, ts| with(event(phase, "step", ts), json!({"cat": "nvtx", "id": n}));
    let events = (0..4).flat_map(|n| [edge("b", n, n * 100), edge("e", n, n * 100 + 90)]);
    let report = Tool::with(list(&Vec::from_iter(events))).report("in.json");
    assert_eq!(step_numbers(&report), json!([0, 1, 2, 3]));
}

#[test]
fn a_kernel_is_no_step_whatever_it_is_called() {
    let mut torch = Torch::default();
    for n in 0..4 {
        torch.kernel("step", Some(n * 100), n * 100 + 10, 50);
    }
    assert!(!has(&torch.tool().report("in.json"), "steps"));
}

#[test]
fn numbers_that_start_again_are_more_steps() {
    let step = |n: i64| slice(&format!("step {}", n % 4), n * 1000, if n == 9 { 999 } else { 900 });
    let report = Tool::with(list(&Vec::from_iter((0..12).map(step)))).report("in.json");
    assert_eq!(step_numbers(&report), json!([0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3]));
}

#[test]
fn a_step_keeps_its_number_in_an_export() {
    let events =
        (0..9).flat_map(|n| [slice("step", n * 100, 90), slice("work", n * 100 + 1, 10 + n)]);
    let tool = Tool::with(list(&Vec::from_iter(events)));
    for output in ["part.json", "part.pftrace"] {
        tool.run(&format!("export in.json --step 5,6,7 -o {output}"));
        assert_eq!(step_numbers(&tool.report(output)), json!([5, 6, 7]));
        assert_eq!(row(&tool.report(&format!("{output} --step 7")), "work")["total_ns"], 17_000);
    }
}

#[test]
fn a_step_lasts_as_long_as_the_device_needs_when_the_host_runs_ahead() {
    let mut torch = Torch::default();
    let mut free_at = 20;
    for n in 0..8 {
        let time = if n == 5 { 20_000 } else { 5000 };
        torch.step(n, n * 300, 300);
        torch.kernel("gemm", Some(n * 300 + 10), free_at, time);
        free_at += time;
    }
    let report = torch.tool().report("in.json");
    assert_has(&headline(&report, "steps"), "Step 5 took 20.0 ms, against a typical 5.00 ms: gemm");
}

#[test]
fn a_stall_between_two_marks_is_of_the_step_before() {
    let step = |n: i64| slice("step", n * 1000 + if n > 3 { 50_000 } else { 0 }, 990);
    let report = Tool::with(list(&Vec::from_iter((0..8).map(step)))).report("in.json");
    assert_has(&headline(&report, "steps"), "Step 3 took 51.0 ms");
}

#[test]
fn the_time_that_the_profiler_takes_to_stop_is_no_slow_step() {
    let mut torch = Torch::default();
    for n in 0..5 {
        torch.step(n, n * 1000, if n == 4 { 80_000 } else { 1000 });
        torch.host("cpu_op", "aten::mm", n * 1000 + 5, 980);
    }
    assert_has(&headline(&torch.tool().report("in.json"), "steps"), "The 5 steps are even");
}
