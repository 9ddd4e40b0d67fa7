//! Comparing the times of two traces.

mod causes;
mod flaws;
mod one_run;
mod renames;
mod runs;
mod steps;

use crate::answers::Torch;
use crate::tool::*;
use serde_json::{Value, json};
use test_support::Run;

/// The first line of `diff`, and its exit status.
fn verdict(tool: &Tool, arguments: &str) -> (String, i32) {
    let outcome = tool.command(&format!("diff {arguments}")).outcome();
    let first_line = outcome.stdout.lines().next().unwrap_or(&outcome.stderr);
    (first_line.into(), outcome.status.code().unwrap())
}

/// Steps that each do `stages` one after another. `stages` gets the step's number.
fn host_loop(steps: i64, mut stages: impl FnMut(i64) -> Vec<(&'static str, i64)>) -> Vec<Value> {
    let mut events = Vec::new();
    let mut now = 1;
    for number in 0..steps {
        let start = now;
        for (name, time) in stages(number) {
            events.push(slice(name, now, time));
            now += time;
        }
        events.push(slice("step", start, now - start + 1));
        now += 1;
    }
    events
}

/// Steps that each load a batch, launch `kernels` under their ops, and wait for the device.
fn device_loop(steps: i64, loading: i64, kernels: &[(&str, &str, i64)]) -> Torch {
    let mut torch = Torch::default();
    let mut now = 1000;
    for number in 0..steps {
        let start = now;
        torch.host("user_annotation", "load_batch", now + 1, loading);
        now += loading + 2;
        let mut device_is_free = now + 10;
        for (op, kernel, time) in kernels {
            torch.host("cpu_op", op, now, 9);
            torch.kernel(kernel, Some(now + 1), device_is_free, *time);
            now += 10;
            device_is_free += time;
        }
        torch.host("cuda_runtime", "cudaDeviceSynchronize", now, device_is_free + 1 - now);
        now = device_is_free + 2;
        torch.step(number, start, now - start);
    }
    torch
}

fn sides(a: &[Value], b: &[Value]) -> Tool {
    let tool = Tool::new();
    tool.write("a.json", list(a));
    tool.write("b.json", list(b));
    tool
}

fn pair() -> Tool {
    let before = [slice("gemm", 0, 1000), slice("copy", 2000, 10), slice("old", 3000, 500)];
    let after = [slice("gemm", 0, 1200), slice("copy", 2000, 20)];
    sides(&before, &after)
}

#[test]
fn regressions_come_first_and_the_largest_change_leads() {
    let outcome = pair().command("diff a.json b.json --threshold 10").outcome();
    let expected = "\
The work takes 3.50 ms in A and 2.02 ms in B (-42%): it is faster. The change is in old (-500 µs). 2 names got slower by more than 10% (total), led by gemm
  A  a.json, of 3.50 ms
  B  b.json, of 2.02 ms

Slower names
   change         %        A        B  count A  count B  track  name
   200 µs    +20.0%  1.00 ms  1.20 ms        1        1  host   gemm
  10.0 µs   +100.0%  10.0 µs  20.0 µs        1        1  host   copy

Faster names
   change         %       A     B  count A  count B  track  name
  -500 µs      gone  500 µs  0 ns        1        0  host   old
";
    assert_eq!((outcome.stdout.as_str(), outcome.status.code()), (expected, Some(1)));
}

#[test]
fn the_exit_status_follows_the_threshold() {
    let tool = pair();
    for (arguments, status) in [
        ("a.json a.json --threshold 0", 0),
        ("a.json b.json --threshold 100%", 0),
        ("a.json b.json --threshold 99.9%", 1),
        ("a.json b.json --threshold 20 --min-change 50us", 0),
        ("a.json b.json --threshold 19 --min-change 50us", 1),
        ("a.json b.json --by count", 0),
        ("a.json b.json --name old", 0),
        ("b.json a.json --name old --threshold 10", 1),
        ("a.json b.json --name misspelt", 2),
        ("a.json b.json --threshold fast", 2),
        ("a.json absent.json", 2),
    ] {
        let outcome = tool.command(&format!("diff {arguments}")).outcome();
        assert_eq!(outcome.status.code(), Some(status), "{arguments}: {outcome:?}");
    }
}

#[test]
fn the_json_form_is_as_promised() {
    let text =
        pair().command("diff a.json b.json --json --name gemm --threshold 10").outcome().stdout;
    let expected = json!({
        "format": 1, "by": "total", "threshold_percent": 10.0, "regressions": 1,
        "verdict": "slower", "flaws": {"before": [], "after": []}, "step": null, "parts": [],
        "leading_names": [], "leading_rank": null, "unmarked_function": null,
        "headline": "The work takes 3.50 ms in A and 2.02 ms in B (-42%): it is faster. 1 name got slower by more than 10% (total), led by gemm",
        "uncertain": 0, "runs": {"before": 1, "after": 1},
        "duration_ns": {"before": 3_500_000, "after": 2_020_000},
        "names": [{
            "name": "gemm", "track": "host", "change": 200_000, "percent": 20.0, "regression": true,
            "renamed_from": null, "per_step": false, "is_op": false, "verdict": "slower", "interval_percent": null, "more_runs": null,
            "before": {"count": 1, "value": 1_000_000}, "after": {"count": 1, "value": 1_200_000},
        }],
    });
    assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), expected);
}

#[test]
fn addresses_and_line_numbers_in_names_do_not_count_as_changes() {
    let tool = Tool::new();
    for (file, address, line) in
        [("a.json", "7f0e01de4d20", 1743), ("b.json", "7f99aa000010", 1755)]
    {
        let method = format!("<built-in method norm of type object at 0x{address}>");
        let function = format!("module.py({line}): _call_impl");
        tool.write(file, list(&[slice(&method, 0, 5), slice(&function, 10, 5)]));
    }
    assert_has(&tool.run("diff a.json b.json").stdout, "Nothing got slower");
}

#[test]
fn a_later_step_of_pytorch_is_not_a_new_name() {
    let tool = Tool::with(list(&[slice("ProfilerStep#6", 0, 100)]));
    tool.write("later.json", list(&[slice("ProfilerStep#17", 0, 101)]));
    assert_has(&tool.run("diff in.json later.json").stdout, "+1.0%");
}

#[test]
fn names_whose_numbers_move_are_one_and_numbered_layers_are_not() {
    let run = |first: i64, slow_layer: i64| {
        let jobs = (0..20).map(|n| slice(&format!("job {} done", first + n), n * 100, 50));
        let layers = (0..6).map(|n| {
            slice(&format!("layer.{n}"), 5000 + n * 100, if n == slow_layer { 70 } else { 50 })
        });
        list(&Vec::from_iter(jobs.chain(layers)))
    };
    let tool = Tool::with(run(0, 9));
    tool.write("b.json", run(10, 4));
    let result = crate::tensors::diff(&tool, "in.json b.json --threshold 10", 1);
    assert_eq!(
        (&result["regressions"], &result["names"][0]["name"]),
        (&json!(1), &json!("layer.4"))
    );
    assert_eq!(row(&result, "job … done")["after"]["count"], 20);
}

#[test]
fn one_slow_leaf_is_one_finding() {
    let run = |leaf: i64| {
        list(&[
            slice("main", 0, 120 + leaf),
            slice("block", 5, 110 + leaf),
            slice("leaf", 10, 100 + leaf),
        ])
    };
    let tool = Tool::with(run(0));
    tool.write("b.json", run(50));
    for (options, blamed) in [("", "leaf"), ("--by p99", "leaf"), ("--name main|block", "block")] {
        let result =
            crate::tensors::diff(&tool, &format!("in.json b.json --threshold 10 {options}"), 1);
        assert_eq!(
            (&result["regressions"], &result["names"][0]["name"]),
            (&json!(1), &json!(blamed))
        );
    }
}

#[test]
fn devices_with_different_kernels_are_compared_by_op() {
    let run = |vendor: &str, attention| {
        let mut torch = Torch::default();
        for (op, at, time) in [("aten::mm", 0, 200), ("attention", 1000, attention)] {
            torch.host("cpu_op", op, at, 20);
            torch.kernel(&format!("{vendor}_kernel_of_{op}"), Some(at + 1), at + 10, time);
        }
        list(&torch.0)
    };
    let tool = Tool::with(run("one", 37));
    tool.write("same.json", run("other", 38));
    tool.write("slow.json", run("other", 114));
    tool.run("diff in.json same.json");
    let (line, status) = verdict(&tool, "in.json slow.json");
    assert_has(&line, "1 name got slower by more than 10% (self), led by attention");
    assert_eq!(status, 1);
}

#[test]
fn a_comment_for_a_pull_request_keeps_names_as_text() {
    let name = "a|b <img> *x* [l](u) @team";
    let tool = Tool::with(list(&[slice(name, 0, 10)]));
    tool.write("b.json", list(&[slice(name, 0, 20)]));
    let outcome = tool.command("diff in.json b.json --markdown --threshold 10").outcome();
    assert!(outcome.stdout.starts_with("### The work takes") && outcome.status.code() == Some(1));
    assert_has(&outcome.stdout, "| host | a\\|b \\<img\\> \\*x\\* \\[l\\](u) \\@\u{2060}team |\n");
}
