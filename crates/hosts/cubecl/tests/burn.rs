//! The example, on the real burn and wgpu over lavapipe.

use serde_json::Value;
use test_support::interop::assert_perfetto_imports;
use test_support::{Run, Sandbox, assert_has, build};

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
    let (launch, first) =
        trace.arrows().into_iter().min_by_key(|(launch, _)| launch.start).unwrap();
    assert!(first.start > (launch.start + launch.end) / 2, "{first:?} is before its compilation");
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
    assert_has(&said, "burn shows no tensors");
}

#[test]
fn kernels_still_have_times_while_cubecls_own_profiling_log_is_on() {
    let folder = Sandbox::new();
    let log = [("CUBECL_DEBUG_LOG", "cubecl.log"), ("CUBECL_DEBUG_OPTION", "profile")];
    run(&folder, &[MARKERS, log].concat());
    let trace = folder.trace("trace.json");
    assert!(trace.arrows().len() > 10 && trace.arrows().len() == trace.named("launch").len());
}

fn double() {
    use burn::tensor::{Device, DeviceKind, Tensor};
    let device = Device::wgpu(DeviceKind::DefaultDevice);
    (Tensor::<1>::from_floats([1.0, 2.0], &device) * 2.0).into_data();
}

#[test]
fn a_capture_that_starts_after_observe_has_the_kernels_of_its_inferences() {
    let folder = Sandbox::new();
    folder.run(&[], || {
        let _kernels = debugcaps_cubecl::observe();
        debugcaps_cubecl::infer(double);
        let capture = debugcaps::capture("window.json").set("OV_GPU_ENABLE_MARKER", "1");
        let capture = capture.start().unwrap();
        debugcaps_cubecl::infer(double);
        capture.finish().unwrap();
    });
    assert!(!folder.trace("window.json").arrows().is_empty());
}

#[test]
fn an_observer_that_saw_no_kernel_says_which_versions_it_sees() {
    let outcome = Sandbox::new().run(&MARKERS, || drop(debugcaps_cubecl::observe()));
    assert_has(&outcome.stderr, "another version than CubeCL 0.11 and burn 0.22");
}

#[test]
fn the_programs_own_observer_keeps_its_kernels() {
    use cubecl_runtime::logging::{LaunchObservation, LaunchObserver};
    struct Own;
    impl LaunchObserver for Own {
        fn launched(&self, _: &'static str) {
            eprintln!("its own saw one");
        }
    }
    let outcome = Sandbox::new().run(&MARKERS, || {
        let _own = LaunchObservation::new(std::sync::Arc::new(Own));
        debugcaps_cubecl::infer(double);
    });
    assert_has(&outcome.stderr, "its own saw one");
    assert_has(&outcome.stderr, "the program has its own LaunchObserver");
}
