//! Comparing the times of two traces.

use crate::tool::*;
use serde_json::{Value, json};
use test_support::Run;

fn pair() -> Tool {
    let tool = Tool::new();
    let before = [slice("gemm", 0, 1000), slice("copy", 2000, 10), slice("old", 3000, 500)];
    let after = [slice("gemm", 0, 1200), slice("copy", 2000, 20)];
    tool.write("a.json", list(&before));
    tool.write("b.json", list(&after));
    tool
}

#[test]
fn regressions_come_first_and_the_largest_change_leads() {
    let outcome = pair().command("diff a.json b.json").outcome();
    let expected = "\
2 names got slower by more than 10% (total)
  A  a.json, which lasts 3.50 ms
  B  b.json, which lasts 2.02 ms
   change         %        A        B  count A  count B  track  name
   200 µs    +20.0%  1.00 ms  1.20 ms        1        1  host   gemm
  10.0 µs   +100.0%  10.0 µs  20.0 µs        1        1  host   copy

Other changes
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
        ("b.json a.json --name old", 1),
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
    let text = pair().command("diff a.json b.json --json --name gemm").outcome().stdout;
    let expected = json!({
        "format": 1, "by": "total", "threshold_percent": 10.0, "regressions": 1,
        "duration_ns": {"before": 3_500_000, "after": 2_020_000},
        "names": [{
            "name": "gemm", "track": "host", "change": 200_000, "percent": 20.0, "regression": true,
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
