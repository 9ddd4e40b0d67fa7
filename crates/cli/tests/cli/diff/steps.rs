//! The step leads the verdict, and names are compared per step.

use super::{device_loop, host_loop, sides, verdict};
use crate::tensors::diff;
use crate::tool::*;
use serde_json::{Value, json};

const GEMM: (&str, &str, i64) = ("aten::mm", "gemm", 10_000);

#[test]
fn a_fixed_loader_is_said_to_be_faster_and_its_parts_add_up() {
    let tool = sides(&device_loop(4, 6000, &[GEMM]).0, &device_loop(4, 100, &[GEMM]).0);
    let expected = "A step takes 16.0 ms in A and 10.1 ms in B (-37%): it is faster. \
                    The change is sync -4.42 ms and host -1.48 ms, in load_batch";
    assert_eq!(verdict(&tool, "a.json b.json"), (expected.into(), 0));
    let result = diff(&tool, "b.json a.json", 1);
    let step = &result["step"];
    // The last of the four steps ends with its last call, a microsecond before its mark does.
    assert_eq!(
        json!([step["before_ns"], step["after_ns"], step["verdict"]]),
        json!([10_113_750, 16_013_750, "slower"])
    );
    for key in ["before_ns", "after_ns"] {
        let parts = result["parts"].as_array().unwrap().iter();
        assert_eq!(step[key], parts.map(|part| part[key].as_i64().unwrap()).sum::<i64>());
    }
    assert_eq!(result["names"][0]["name"], "load_batch");
}

#[test]
fn a_name_that_pays_for_a_quicker_step_fails_only_a_given_threshold() {
    let slower_gemm = ("aten::mm", "gemm", 14_000);
    let tool = sides(&device_loop(4, 12_000, &[GEMM]).0, &device_loop(4, 100, &[slower_gemm]).0);
    assert_eq!(diff(&tool, "a.json b.json", 0)["verdict"], "faster");
    diff(&tool, "a.json b.json --threshold 10", 1);
    diff(&tool, "a.json b.json --name gemm", 1);
}

#[test]
fn a_slower_kernel_is_blamed_and_not_the_call_that_waits_for_it() {
    let slow = [("aten::mm", "gemm", 15_000)];
    let tool = sides(&device_loop(10, 100, &[GEMM]).0, &device_loop(3, 100, &slow).0);
    let (line, status) = verdict(&tool, "a.json b.json");
    assert!(line.ends_with("it is slower. The change is compute +5.00 ms, in gemm"), "{line}");
    let result = diff(&tool, "a.json b.json", status);
    assert_eq!(
        json!([status, result["regressions"], result["names"][0]["name"]]),
        json!([1, 1, "gemm"])
    );
    assert_eq!(row(&result, "gemm")["after"], json!({"count": 1, "value": 15_000_000}));
}

/// A slow first step, time between the marks, and work before the loop and around it.
fn program(steps: i64, setup: i64, first: i64) -> Vec<Value> {
    let mut events = vec![slice("setup", 1, setup)];
    let mut now = 1 + setup;
    for number in 0..steps {
        let time = if number == 0 { first } else { 1000 };
        events.extend([slice("step", now, time + 2), slice("work", now + 1, time)]);
        events.push(slice(&format!("batch {number} is logged"), now + time + 2, 900));
        now += time + 1000;
    }
    events.push(slice("main", 0, now));
    events
}

#[test]
fn captures_of_different_lengths_are_equal() {
    let tool = sides(&program(6, 5000, 9000), &program(40, 5000, 9000));
    for options in ["", "--threshold 1", "--by count", "--by total --threshold 1"] {
        for files in ["a.json b.json", "b.json a.json"] {
            let result = diff(&tool, &format!("{files} {options}"), 0);
            assert_eq!(result["step"]["before_ns"], result["step"]["after_ns"]);
            assert_eq!(result["verdict"], "unchanged", "{files} {options}: {result}");
        }
    }
}

#[test]
fn what_comes_before_the_steady_steps_is_compared_once_a_run() {
    for (setup, first, blamed) in [(50_000, 9000, "setup"), (5000, 90_000, "(steps of warm-up)")] {
        let tool = Tool::new();
        for run in 0..3 {
            tool.write(&format!("a{run}"), list(&program(8, 5000 + run, 9000 + run)));
            tool.write(&format!("b{run}"), list(&program(12, setup + run, first + run)));
        }
        let result = diff(&tool, "a0 a1 a2 --after b0 b1 b2", 1);
        let name = &result["names"][0];
        assert_eq!(
            json!([result["regressions"], name["name"], name["per_step"]]),
            json!([1, blamed, false])
        );
        assert_eq!(result["step"]["verdict"], "unchanged");
    }
}

#[test]
fn time_that_no_name_has_still_slows_the_step() {
    let spaced =
        |period: i64| Vec::from_iter((0..9).map(|at| slice("step", 1 + at * period, 1000)));
    let result = diff(&sides(&spaced(1001), &spaced(2000)), "a.json b.json", 1);
    assert_eq!(json!([result["regressions"], result["step"]["after_ns"]]), json!([1, 2_000_000]));
}

#[test]
fn a_folder_is_a_job_and_several_folders_are_several_runs() {
    let tool = Tool::new();
    for (folder, extra) in [("a0", 0), ("a1", 9), ("b0", 6000), ("b1", 6011)] {
        std::fs::create_dir(tool.folder.path(folder)).unwrap();
        for rank in 0..4 {
            let own = if rank == 2 { extra } else { 0 };
            let kernels = [
                ("aten::mm", "gemm", 10_000 + own),
                ("c10d::allreduce_", "ncclKernel_AllReduce", 500 + extra - own),
            ];
            tool.write(
                &format!("{folder}/{rank}.json"),
                device_loop(4, 100, &kernels).of_rank(rank, 0),
            );
        }
        tool.write(&format!("{folder}/notes.txt"), "a good run");
    }
    let (line, status) = verdict(&tool, "a0 b0");
    assert_has(
        &line,
        "10.6 ms in A and 16.6 ms in B (+57%): it is slower. The own work of rank 2 went",
    );
    assert!(line.ends_with("The change is in gemm (+6.00 ms)"), "{line}");
    assert_eq!(status, 1);
    let result = diff(&tool, "a0 a1 --after b0 b1", 1);
    assert_eq!(json!([result["runs"]["after"], result["leading_rank"]["rank"]]), json!([2, 2]));
    assert_eq!(diff(&tool, "a0 a1", 0)["verdict"], "unchanged");
}

#[test]
fn a_least_change_is_of_the_whole_run() {
    let run = |time| host_loop(10, |_| vec![("work", time)]);
    let tool = sides(&run(1000), &run(2000));
    diff(&tool, "a.json b.json --threshold 10 --min-change 9ms", 1);
    diff(&tool, "a.json b.json --threshold 10 --min-change 11ms", 0);
}

#[test]
fn with_no_steps_a_quicker_program_passes_and_a_shorter_trace_hides_nothing() {
    let tool = Tool::new();
    for (side, loading, calls, time) in
        [("a", 90_000, 9, 1000), ("b", 100, 9, 1500), ("c", 100, 3, 4500)]
    {
        for run in 0..3 {
            let calls = (0..calls).map(|at| slice("work", 1 + loading + at * 5000, time + run));
            let events = Vec::from_iter(calls.chain([slice("load", 1, loading)]));
            tool.write(&format!("{side}{run}"), list(&events));
        }
    }
    assert_eq!(diff(&tool, "a0 a1 a2 --after b0 b1 b2", 0)["verdict"], "faster");
    diff(&tool, "a0 a1 a2 --after c0 c1 c2", 1);
}
