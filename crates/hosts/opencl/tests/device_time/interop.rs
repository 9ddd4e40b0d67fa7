use crate::pocl::Pocl;
use debugcaps_opencl::{DEVICE_TIME, queue_properties};
use opencl3::command_queue::CL_QUEUE_PROFILING_ENABLE;
use opencl3::event::{CL_COMPLETE, set_user_event_status};
use std::time::Duration;
use test_support::{Outcome, Sandbox, interop::assert_perfetto_imports, target_dir};

fn run(switch: &str, program: impl FnOnce()) -> (Sandbox, Outcome) {
    let (sandbox, cache) = (Sandbox::new(), target_dir().join("interop/pocl-cache"));
    let variables = [
        ("DEBUGCAPS_OPENCL", switch),
        ("DEBUGCAPS_TRACE", if switch == "0" { "" } else { "trace.json" }),
        ("POCL_CACHE_DIR", cache.to_str().unwrap()),
    ];
    let outcome = sandbox.run(&variables, program);
    (sandbox, outcome)
}

#[test]
fn each_kernel_lies_between_its_launch_and_the_wait_that_saw_it_finish() {
    let (sandbox, _) = run("1", || {
        let pocl = Pocl::new("PoCL", queue_properties());
        for round in 0..60 {
            let events: Vec<_> = (0..5).map(|size| pocl.spin(10_u32.pow(size))).collect();
            events.iter().for_each(Pocl::wait);
            std::thread::sleep(Duration::from_millis(round % 4 * 5));
        }
    });
    let trace = sandbox.only_trace();
    let (arrows, waits) = (trace.arrows(), trace.named("wait"));
    assert_eq!((arrows.len(), waits.len(), &trace.run()["dropped"]), (300, 300, &0.into()));
    for (((launch, kernel), wait), nth) in arrows.iter().zip(waits).zip(trace.named("enqueue")) {
        assert!(
            launch.start < kernel.start && kernel.end <= wait.end,
            "{launch:?} {kernel:?} {wait:?}"
        );
        assert_eq!(wait.args["nanos"], kernel.end - kernel.start);
        assert_eq!((launch.start, kernel.tid), (nth.start, arrows[0].1.tid));
    }
    let (launch, kernel) = arrows[0];
    assert_eq!((&*kernel.name, trace.track_of(kernel)), ("spin", "PoCL"));
    assert_eq!(kernel.args.to_string(), r#"{"global":"[256]","local":"[64]"}"#);
    assert_eq!(launch.args["command"], "spin");
    assert_perfetto_imports(&sandbox.path("trace.json"));
}

#[test]
fn neither_a_launch_nor_the_timer_waits_for_the_device() {
    let (sandbox, _) = run("1", || {
        let pocl = Pocl::new("PoCL", queue_properties());
        Pocl::wait(&pocl.spin(1));
        let gate = pocl.gate();
        let event = pocl.try_spin(10_000, 64, Some(&gate)).unwrap();
        pocl.timer.collect();
        drop(pocl.timer);
        let held = debugcaps::range!(DEVICE_TIME, "held back");
        std::thread::sleep(Duration::from_millis(100));
        drop(held);
        set_user_event_status(gate.get(), CL_COMPLETE).unwrap();
        Pocl::wait(&event);
        // Only the driver's callback is left to report it.
        std::thread::sleep(Duration::from_millis(200));
    });
    let trace = sandbox.only_trace();
    let ((launch, kernel), held) = (trace.arrows()[1], trace.one("held back"));
    assert!(launch.end <= held.start);
    assert!(kernel.start > held.start.midpoint(held.end), "{kernel:?} {held:?}");
}

#[test]
fn each_queue_has_its_own_track() {
    let (sandbox, _) = run("1", || {
        let queues = ["a", "b"].map(|track| Pocl::new(track, queue_properties()));
        let work = |pocl: Pocl| {
            (0..50).for_each(|_| drop(pocl.spin(1000)));
            pocl.read();
        };
        std::thread::scope(|scope| drop(queues.map(|pocl| scope.spawn(move || work(pocl)))));
    });
    let trace = sandbox.only_trace();
    for track in ["a", "b"] {
        let mut arrows = trace.arrows();
        arrows.retain(|(_, work)| trace.track_of(work) == track);
        assert_eq!((arrows.len(), &*arrows[50].1.name), (51, "read"));
        assert!(arrows.iter().all(|(launch, _)| launch.tid == arrows[0].0.tid));
    }
}

#[test]
fn the_switch_changes_no_result_and_off_leaves_nothing() {
    let program = || {
        let pocl = Pocl::new("PoCL", queue_properties());
        pocl.spin(100);
        eprintln!("{:?} {:?}", pocl.try_spin(1, 100, None).map(drop), pocl.read());
    };
    let ((off, plain), (on, timed)) = (run("0", program), run("1", program));
    assert_eq!(plain.stderr.lines().count(), 1);
    assert!(
        plain.stderr.starts_with("Err(ClError(-54)) [") && timed.stderr.contains(&plain.stderr)
    );
    assert!(off.files().is_empty());
    let trace = on.only_trace();
    assert_eq!(trace.named("enqueue")[1].args["error"], "CL_INVALID_WORK_GROUP_SIZE");
    assert_eq!((trace.arrows().len(), &trace.run()["dropped"]), (2, &0.into()));
}

#[test]
fn a_queue_without_profiling_is_explained_once_and_counted() {
    let (sandbox, outcome) = run("1", || {
        let pocl = Pocl::new("PoCL", 0);
        pocl.spin(1);
        pocl.read();
    });
    let cure = "`PoCL` has no device time: CL_PROFILING_INFO_NOT_AVAILABLE. \
        Create its queue with CL_QUEUE_PROFILING_ENABLE";
    assert_eq!(outcome.stderr.matches(cure).count(), 1, "{}", outcome.stderr);
    assert_eq!(sandbox.only_trace().run()["dropped"], 2);
}

#[test]
fn an_aborted_command_is_reported_and_counted() {
    let (sandbox, outcome) = run("1", || {
        let pocl = Pocl::new("PoCL", queue_properties());
        let gate = pocl.gate();
        let event = pocl.try_spin(1, 64, Some(&gate)).unwrap();
        set_user_event_status(gate.get(), -5).unwrap();
        assert!(event.wait().is_err());
    });
    assert!(outcome.stderr.contains("`PoCL` has no device time: CL_"), "{}", outcome.stderr);
    let trace = sandbox.only_trace();
    assert_eq!((trace.paths(), &trace.run()["dropped"]), (vec!["enqueue"], &1.into()));
}

#[test]
fn a_capture_holds_only_its_own_kernels() {
    let (sandbox, _) = run("0", || {
        let pocl = Pocl::new("PoCL", CL_QUEUE_PROFILING_ENABLE);
        for path in ["first.json", "second.json"] {
            pocl.spin(1);
            let capture = debugcaps::capture(path).set("DEBUGCAPS_OPENCL", "1").start().unwrap();
            Pocl::wait(&pocl.spin(1));
            pocl.timer.collect();
            let gate = pocl.gate();
            pocl.try_spin(1, 64, Some(&gate)).unwrap();
            capture.finish().unwrap();
            set_user_event_status(gate.get(), CL_COMPLETE).unwrap();
        }
        pocl.queue.finish().unwrap();
    });
    assert_eq!(sandbox.files(), ["first.json", "second.json"]);
    for trace in sandbox.files().iter().map(|name| sandbox.trace(name)) {
        assert_eq!((trace.named("spin").len(), &trace.run()["dropped"]), (1, &1.into()));
    }
}

#[test]
fn under_the_collector_each_kernel_appears_once() {
    use test_support::{Run, build};
    let kernels = |collected| {
        let folder = Sandbox::new();
        let mut tool = folder.command(build::program("debugcaps"));
        tool.args(["run", "--collect", collected, "-o", "t.json"]).arg(build::example("saxpy"));
        tool.env("DEBUGCAPS_OPENCL", "1").succeeds();
        let trace = folder.trace("t.json");
        assert_eq!(trace.run()["dropped"], 0);
        trace.named("saxpy").len()
    };
    assert_eq!([kernels("opencl"), kernels("nvtx")], [3, 3]);
}
