//! What `report` says of a model's layers.

use crate::tensors::observe;
use crate::tool::*;
use debugcaps::gpu::{DType, Tensor};
use serde_json::{Value, json};
use std::time::Duration;

/// Three inferences of three layers. `<scale>` overflows from the second on, and `out` is slow to
/// fetch.
pub(crate) fn overflowing_run() -> Tool {
    let tool = Tool::new();
    observe(
        &tool,
        &[("ENABLE_MARKER", "1"), ("VALIDATE_OUTPUT_BUFFER", "1")],
        |step, iteration| {
            let x = [1.0_f32, if iteration == 0 { 2.0 } else { 3e38 }];
            step.input("x", Tensor::new(&x, &[2]));
            let layer = step.layer("Mul", "<scale>", [Tensor::new(&x, &[2])]);
            let y = x.map(|value| value * 2.0);
            layer.finish([Tensor::new(&y, &[2])]);
            let fetch = || {
                std::thread::sleep(Duration::from_millis(10));
                Ok(y.map(f32::to_ne_bytes).concat())
            };
            let layer = step.layer("Result", "out", [Tensor::new(&y, &[2])]);
            layer.finish([Tensor::on_device(DType::F32, &fetch, &[2])]);
        },
    );
    tool
}

fn finding<'a>(report: &'a Value, kind: &str) -> &'a Value {
    let found = report["findings"].as_array().unwrap().iter().find(|it| it["kind"] == kind);
    &found.unwrap_or_else(|| panic!("no {kind} in {report}"))["data"]
}

#[test]
fn the_first_bad_layer_and_the_layer_table_are_shown() {
    let tool = overflowing_run();
    tool.run("report trace.json --html page.html");
    let page =
        String::from_utf8(tool.read("page.html")).unwrap().replace("&lt;scale&gt;", "<scale>");
    for text in [&tool.run("report trace.json").stdout, &page] {
        assert_has(text, "mul:<scale> produced the first infinity, at iteration 1");
        assert_has(text, "input 0: f32[2] from 1.0 to 3e38");
        assert_has(text, "1 later layer passed it on: result:out");
        assert_has(text, "3 layers ran");
    }
    let first = finding(&tool.report("trace.json"), "bad_layer")["first"].clone();
    assert_eq!([&first["first_index"], &first["inputs_finite"]], [&json!("[1]"), &json!(true)]);
}

#[test]
fn a_layers_time_leaves_out_the_reading_of_its_tensors() {
    let report = overflowing_run().report("trace.json");
    let layers = finding(&report, "layers")["layers"].as_array().unwrap();
    assert_eq!(
        layers.iter().map(|it| &it["id"]).collect::<Vec<_>>(),
        ["parameter:x", "mul:<scale>", "result:out"]
    );
    let out = &layers[2];
    assert_eq!(
        [&out["type"], &out["count"], &out["outputs"]],
        [&json!("Result"), &json!(3), &json!("f32[2]")]
    );
    assert!(out["debugging_ns"].as_u64().unwrap() >= 29_000_000);
    assert_eq!(out["total_ns"], row(&report, "result:out")["self_ns"]);
}

#[test]
fn the_slowest_layer_is_not_the_one_that_holds_all_others() {
    let layer = |name, ts, dur| {
        with(slice(name, ts, dur), json!({"cat": "debugcaps_gpu", "args": {"network": 1}}))
    };
    let tool = Tool::with(list(&[
        layer("model:m", 0, 100),
        layer("conv:a", 5, 30),
        layer("conv:b", 40, 50),
    ]));
    assert_has(&tool.run("report in.json").stdout, "3 layers ran, and conv:b took the longest");
}

#[test]
fn a_scan_after_the_run_is_not_taken_off_a_layer_that_the_runtime_timed() {
    let ours = |name, ts, dur, tid, args| {
        with(
            slice(name, ts, dur),
            json!({"cat": "debugcaps_gpu", "pid": 1, "tid": tid, "args": args}),
        )
    };
    let tool = Tool::with(list(&[
        json!({"ph": "M", "name": "thread_name", "pid": 1, "tid": 9, "args": {"name": "provider"}}),
        ours("matmul:big", 1, 50, 9, json!({"network": 1})),
        ours("add:small", 60, 5, 9, json!({"network": 1})),
        ours(
            "scan tensor",
            100,
            80,
            1,
            json!({"network": 1, "layer": "matmul:big", "port": "dst0"}),
        ),
    ]));
    let said = tool.run("report in.json --device-tracks provider").stdout;
    assert_has(&said, "2 layers ran, and matmul:big took the longest");
}

#[test]
fn a_layer_that_changes_its_name_is_not_counted_twice_and_a_selection_is_said_not_to_apply() {
    let layer = |name, ts, iteration| {
        let args = json!({"network": 1, "iteration": iteration});
        with(slice(name, ts, 10), json!({"cat": "debugcaps_gpu", "args": args}))
    };
    let tool = Tool::with(list(&[
        layer("layer:layer", 1, 0),
        layer("conv:a", 20, 0),
        layer("layer:encoder.0", 40, 1),
        layer("conv:a", 60, 1),
    ]));
    let (whole, part) =
        (tool.run("report in.json").stdout, tool.run("report in.json --step 1").stdout);
    assert_has(&whole, "Up to 2 layers ran in an inference, and conv:a took the longest");
    assert!(part.contains("of the whole trace") && !whole.contains("of the whole trace"), "{part}");
}
