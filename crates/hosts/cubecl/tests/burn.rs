//! The example, on the real burn and wgpu over lavapipe.

use serde_json::Value;
use test_support::interop::assert_perfetto_imports;
use test_support::{Run, Sandbox, build};

const MARKERS: [(&str, &str); 2] =
    [("OV_GPU_ENABLE_MARKER", "1"), ("DEBUGCAPS_TRACE", "trace.json")];

/// The scores of each inference.
fn run(folder: &Sandbox, variables: &[(&str, &str)]) -> Vec<String> {
    let mut example = folder.command(build::example("burn"));
    let printed = example.envs(variables.iter().copied()).succeeds().stdout;
    printed.lines().filter_map(|line| Some(line.split_once("] in ")?.0.into())).collect()
}

#[test]
fn each_kernel_follows_its_launch_and_has_its_operations_and_the_results_keep_their_bits() {
    let (off, on) = (Sandbox::new(), Sandbox::new());
    let scores = run(&off, &[]);
    assert_eq!((scores.len(), run(&on, &MARKERS)), (3, scores));
    assert!(!off.files().iter().any(|name| name.contains("debugcaps")));

    assert_perfetto_imports(&on.path("trace.json"));
    let trace = on.trace("trace.json");
    assert_eq!(
        (trace.arrows().len(), &trace.run()["dropped"]),
        (trace.named("launch").len(), &0.into())
    );
    for (launch, kernel) in trace.arrows() {
        assert!(launch.start < kernel.start && launch.args["kernel"] == *kernel.name, "{kernel:?}");
    }
    let is_fused = |text: &str| text.ends_with("MulScalar + Tanh + AddScalar");
    let fused = trace.named("ElemwiseFuse");
    assert!(fused.iter().any(|it| it.args["operations"].as_str().is_some_and(is_fused)));

    let mut tool = on.command(build::program("debugcaps"));
    let report = tool.args(["report", "trace.json", "--json", "--where", "op=Random"]).succeeds();
    let report: Value = serde_json::from_str(&report.stdout).unwrap();
    assert_eq!(
        [&report["names"][0]["name"], &report["names"][0]["track"]],
        ["PrngKernel", "device"]
    );
    assert!(report["findings"].as_array().unwrap().iter().all(|it| it["severity"] == "info"));
}

#[test]
fn the_report_has_one_device_that_is_idle_while_the_host_compiles_and_has_each_step() {
    let folder = Sandbox::new();
    run(&folder, &MARKERS);
    let mut tool = folder.command(build::program("debugcaps"));
    let report = tool.args(["report", "trace.json", "--json"]).succeeds();
    let report: Value = serde_json::from_str(&report.stdout).unwrap();
    let data = |kind: &str| {
        &report["findings"].as_array().unwrap().iter().find(|it| it["kind"] == kind).unwrap()["data"]
    };
    let [device] = &data("device_time")["devices"].as_array().unwrap()[..] else { panic!() };
    assert_eq!(device["device"], "CubeCL");
    assert!(
        device["idle"]["late_launch_ns"].as_u64() > device["idle"]["wait_ns"].as_u64(),
        "{device}"
    );
    assert_eq!(data("steps")["steps"].as_array().unwrap().len(), 3);
}

#[test]
fn a_search_for_nans_is_said_not_to_happen() {
    let folder = Sandbox::new();
    let mut example = folder.command(build::example("burn"));
    let said = example.arg("0").env("OV_GPU_VALIDATE_OUTPUT_BUFFER", "1").succeeds().stderr;
    test_support::assert_has(&said, "burn shows no tensors");
}

#[test]
fn kernels_still_have_times_while_cubecls_own_profiling_log_is_on() {
    let folder = Sandbox::new();
    let log = [("CUBECL_DEBUG_LOG", "cubecl.log"), ("CUBECL_DEBUG_OPTION", "profile")];
    run(&folder, &[MARKERS, log].concat());
    let trace = folder.trace("trace.json");
    assert!(trace.arrows().len() > 10 && trace.arrows().len() == trace.named("launch").len());
}
