//! Slices and the profile.

use crate::*;
use serde_json::json;

const MARKERS: (&str, &str) = ("ENABLE_MARKER", "1");

#[test]
fn each_layer_is_a_slice_with_its_type_and_shapes() {
    let trace = run("eager", &[MARKERS]).0.only_trace();
    let expected = json!({
        "type": "Mul", "network": 1, "iteration": 3, "call": 2,
        "inputs": "f32[2,2]", "outputs": "f32[2,2]", "kernel": "mul, tiled",
    });
    assert_eq!(trace.named("mul:double#2")[3].args, expected);
    assert_eq!(trace.named("add:body")[0].path, "loop:l/add:body");
    assert_eq!(trace.named("inference").len(), 4);
}

#[test]
fn a_slice_follows_each_change_from_the_last_inference() {
    let (folder, outcome) = run("changing", &[MARKERS]);
    let trace = folder.only_trace();
    let mut layers: Vec<_> =
        trace.slices.iter().filter(|slice| slice.name != "inference").collect();
    layers.sort_by_key(|slice| slice.start);
    let mut shown = String::new();
    for layer in layers {
        let text = |key: &str| layer.args[key].as_str().unwrap();
        let (name, iteration) = (&layer.name, &layer.args["iteration"]);
        shown += &format!(
            "{name} {iteration} {} {} {}\n",
            text("type"),
            text("inputs"),
            text("outputs")
        );
    }
    assert_eq!(shown + "done\n", outcome.stdout);
}

#[test]
fn fetching_dumping_and_scanning_are_slices_of_their_own() {
    let variables = [MARKERS, DUMP, ("VALIDATE_OUTPUT_BUFFER", "1"), ("DUMP_LAYER_NAMES", "a")];
    let folder = Sandbox::new();
    runtime(&folder, "device", &variables).env("DEBUGCAPS_TRACE", "trace.json").succeeds();
    let trace = folder.trace("trace.json");
    for part in ["fetch", "dump", "scan"] {
        assert_eq!(trace.named(&format!("{part} tensor"))[0].path, format!("conv:a/{part} tensor"));
    }
    assert!(trace.named("fetch tensor")[0].millis() >= 19.0);
    assert_has(&text(&folder, trace.one("conv:a").args["dumps"].as_str().unwrap()), "\n1.500000\n");
    assert_eq!(trace.one("conv:b").args["dumps"], Value::Null);
}

#[test]
fn the_profile_is_upstreams_csv_even_if_the_network_is_never_dropped() {
    for arguments in ["eager", "static"] {
        let (folder, _) = run(arguments, &[("DUMP_PROFILING_DATA_PATH", "times")]);
        let csv = text(&folder, "times/perf_raw1.csv");
        let rows: Vec<_> = csv.lines().map(|line| line.rsplit_once(',').unwrap()).collect();
        assert_eq!(rows.len(), 7, "{csv}");
        assert_eq!(
            rows[0],
            ("prim_id,prim_type,stage,net_in_shapes,in_shapes,out_shapes,impl,iters", "time_usec")
        );
        let x = "f32:bfyx:2x2:nopad";
        assert_eq!(
            rows[3].0,
            format!("mul:double,Mul,inference,{x};boolean:bfyx:1x2:nopad,{x},{x},\"mul, tiled\",4")
        );
        assert!(
            rows[6].0.starts_with("add:body,") && rows[6].1.parse::<u64>().unwrap() >= 2000,
            "{csv}"
        );
    }
}
