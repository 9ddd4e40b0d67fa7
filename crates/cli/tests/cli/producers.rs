//! Each profiler's rows and slices, taken for what they are.

use crate::answers::finding;
use crate::tool::*;
use crate::training;
use serde_json::{Value, json};

fn process(pid: i64, name: &str) -> Value {
    with(metadata("process_name", json!({"name": name})), json!({"pid": pid}))
}

fn thread(pid: i64, tid: impl Into<Value>, name: &str) -> Value {
    with(metadata("thread_name", json!({"name": name})), json!({"pid": pid, "tid": tid.into()}))
}

fn on(pid: i64, tid: impl Into<Value>, name: &str, ts: i64, dur: i64) -> Value {
    with(slice(name, ts, dur), json!({"pid": pid, "tid": tid.into()}))
}

fn of(category: &str, args: Value, event: Value) -> Value {
    with(event, json!({"cat": category, "args": args}))
}

#[track_caller]
fn assert_reads(events: &[Value], expected: &[&str]) -> Tool {
    let tool = Tool::with(list(events));
    assert_times(&tool, "in.json", expected);
    assert_eq!(alarms(&tool.report("in.json")), json!([]));
    tool
}

#[test]
fn pytorchs_window_annotations_and_waits_are_not_work() {
    let stream = json!({"stream": 7, "device": 0});
    let tool = assert_reads(
        &[
            of("Trace", json!({}), on(9, "PyTorch Profiler", "PyTorch Profiler (0)", 0, 900)),
            of("cpu_op", json!({}), on(1, 1, "aten::conv", 10, 70)),
            of("gpu_user_annotation", json!({}), on(0, 7, "forward", 100, 500)),
            of("kernel", stream.clone(), on(0, 7, "winograd", 100, 40)),
            of("gpu_memcpy", stream.clone(), on(0, 7, "Memcpy", 580, 20)),
            of("cuda_sync", stream, on(0, 7, "Stream Sync", 140, 400)),
        ],
        &["device Memcpy 1 20 20", "device winograd 1 40 40", "host aten::conv 1 70 70"],
    );
    let report = tool.report("in.json");
    let roles = report["not_work"].as_array().unwrap().iter().map(|row| &row["role"]);
    assert_eq!(json!(roles.collect::<Vec<_>>()), json!(["window", "annotation", "wait"]));
}

#[test]
fn a_healthy_training_job_raises_no_alarm() {
    let outcome = Tool::with(training::rank(1)).run("report in.json --json");
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!((&*outcome.stderr, &alarms(&report)), ("", &json!([])));
}

#[test]
fn devices_that_vendors_add_to_pytorch_are_devices() {
    let link = json!({"correlation": 4});
    let tool = assert_reads(
        &[
            of("cpu_op", json!({}), on(1, 1, "aten::sum", 0, 30)),
            of("musa_runtime", link.clone(), on(1, 1, "musaLaunchKernel", 5, 10)),
            of("kernel", link, on(0, 2, "reduce", 20, 50)),
        ],
        &["device reduce 1 50 50", "host aten::sum 1 30 20", "host musaLaunchKernel 1 10 10"],
    );
    assert_eq!(times(&tool.report("in.json --where op=aten::sum")), ["device reduce 1 50 50"]);
    assert_reads(
        &[
            process(3, "Ascend Hardware"),
            process(4, "Overlap Analysis"),
            on(3, 2, "MatMulV2", 0, 50),
            of("", json!({"Task Type": "EVENT_WAIT"}), on(3, 5, "EVENT_WAIT", 0, 50)),
            on(4, 0, "Computing", 0, 50),
        ],
        &["device MatMulV2 1 50 50"],
    );
}

#[test]
fn the_autograd_profiler_has_a_process_for_devices() {
    let events = [("CPU functions", 5), ("CUDA functions", 40)]
        .map(|(pid, dur)| with(slice("mm", 0, dur), json!({"pid": pid})));
    assert_reads(&events, &["device mm 1 40 40", "host mm 1 5 5"]);
}

#[test]
fn a_category_that_only_sounds_like_a_devices_is_the_hosts() {
    let events = [
        of("kernel", json!({}), on(1, 1, "syscall", 0, 9)),
        of("kernel", json!({}), on(1, 1, "page fault", 2, 3)),
        on(1, 1, "Total recall", 20, 1),
    ];
    assert_reads(
        &events,
        &["host Total recall 1 1 1", "host page fault 1 3 3", "host syscall 1 9 6"],
    );
}

#[test]
fn an_old_tensorflow_timeline_counts_each_kernel_once() {
    let events = [
        process(1, "/job:worker/replica:0/task:0/device:GPU:1 Compute"),
        process(2, "/device:GPU:1/stream:all Compute"),
        process(3, "/device:GPU:1/stream:14 Compute"),
        on(1, 0, "Conv2D", 0, 8),
        on(2, 0, "Conv2D", 10, 70),
        on(3, 0, "Conv2D", 10, 70),
    ];
    assert_reads(&events, &["device Conv2D 1 70 70", "host Conv2D 1 8 8"]);
}

#[test]
fn xlas_derived_rows_are_not_work_but_a_tpus_ops_are() {
    let gpu = [
        process(1, "/device:GPU:0"),
        thread(1, 1, "Stream #13(Compute)"),
        thread(1, 2, "XLA Ops"),
        thread(1, 3, "Steps"),
        of("", json!({"hlo_op": "dot.1"}), on(1, 1, "gemm", 5, 40)),
        on(1, 2, "dot.1", 5, 40),
        on(1, 3, "12", 0, 90),
    ];
    let tool = assert_reads(&gpu, &["device gemm 1 40 40"]);
    assert_eq!(times(&tool.report("in.json --step 12 --where op=dot.1")), ["device gemm 1 40 40"]);
    let tpu = [
        process(1, "/device:TPU:0"),
        thread(1, 2, "XLA Ops"),
        on(1, 2, "while", 0, 50),
        on(1, 2, "fusion", 5, 40),
    ];
    assert_reads(&tpu, &["device fusion 1 40 40", "device while 1 50 10"]);
}

#[test]
fn xlas_steps_have_the_numbers_in_their_arguments_whatever_their_name() {
    for name in ["train", "step", "train_step"] {
        let step = |it: i64| of("", json!({"step_num": it}), on(1, 1, name, 100 * it, 90));
        let work = [process(1, "/host:CPU"), on(1, 1, "load", 410, 20)];
        let events: Vec<_> = work.into_iter().chain((4..7).map(step)).collect();
        let tool = Tool::with(list(&events));
        let report = tool.report("in.json");
        let steps = finding(&report, "steps")["data"]["steps"].as_array().unwrap();
        assert_eq!(steps.iter().map(|it| &it["step"]).collect::<Vec<_>>(), [4, 5, 6], "{name}");
        assert_eq!(
            times(&tool.report("in.json --step 4 --where name=load")),
            ["host load 1 20 20"]
        );
    }
}

#[test]
fn rows_that_xprof_derives_from_a_stream_are_not_work() {
    let mut events = vec![process(1, "/device:GPU:0"), thread(1, 1, "Stream #9(Compute)")];
    for (tid, row) in [(2, "XLA Modules"), (3, "XLA Ops"), (4, "Source code")] {
        events.extend([thread(1, tid, &format!("{row} - from #9")), on(1, tid, "all", 0, 900)]);
    }
    events.push(on(1, 1, "fusion", 100, 30));
    assert_reads(&events, &["device fusion 1 30 30"]);
}

#[test]
fn a_tpus_loop_is_not_the_kernel_of_its_body() {
    let mut events = vec![process(3, "/device:TPU:0"), thread(3, 1, "XLA Ops")];
    events.extend([on(3, 1, "while.2", 0, 100), on(3, 1, "dot", 5, 40), on(3, 1, "dot", 50, 40)]);
    let report = Tool::with(list(&events)).report("in.json");
    let op = &finding(&report, "device_ops")["data"]["ops"][0];
    assert_eq!((&op["kernel"], &op["total_ns"]), (&json!("dot"), &json!(80_000)));
}

#[test]
fn a_devices_waits_and_callbacks_are_no_kernels() {
    let stream = json!({"stream": 7, "device": 0});
    assert_reads(
        &[
            of("kernel", stream.clone(), on(0, 7, "gemm", 0, 10)),
            of("graph_host_node", stream.clone(), on(0, 7, "callback", 10, 500)),
            of("mtia_ccp_events", stream.clone(), on(0, 7, "event_wait", 510, 500)),
            of("mtia_runtime", stream, on(0, 7, "synchronize", 1010, 500)),
        ],
        &["device gemm 1 10 10"],
    );
}

#[test]
fn a_users_crate_that_is_named_for_a_profilers_category_makes_no_device() {
    let run = metadata("debugcaps_run", json!({"format": 1, "pid": 1, "ended": "finished"}));
    let own =
        |category| of(category, json!({"device": 0, "stream": 1}), on(1, 1, "step one", 0, 9));
    for category in ["kernel", "gpu_memcpy", "gpu_op", "kernel_dispatch"] {
        assert_reads(&[run.clone(), own(category)], &["host step one 1 9 9"]);
    }
}

#[test]
fn the_numbers_that_emit_nvtx_adds_to_a_name_are_arguments() {
    let range = |n: i64| on(1, 1, &format!("aten::mm, seq = {n}, op_id = {n}"), n * 10, 5);
    let tool = assert_reads(&[range(1), range(2)], &["host aten::mm 2 10 10"]);
    assert_eq!(row(&tool.report("in.json --where seq=2"), "aten::mm")["count"], 1);
}

#[test]
fn onnx_runtimes_streams_are_told_apart() {
    let kernel = |name, stream, ts, dur| {
        of("Kernel", json!({"stream": stream, "op_name": "Relu"}), on(-1, -1, name, ts, dur))
    };
    let events = [kernel("wide", "3", 0, 90), kernel("narrow", "4", 10, 20)];
    let tool = assert_reads(&events, &["device narrow 1 20 20", "device wide 1 90 90"]);
    let trace = tool.export("in.json");
    assert_eq!(
        ["wide", "narrow"].map(|it| trace.track_of(trace.one(it))),
        ["stream 3", "stream 4"]
    );
}

#[test]
fn rocprofs_processes_are_apis_devices_and_copies() {
    let events = [
        process(1, "COPY"),
        process(2, "CPU HIP API"),
        process(6, "GPU0"),
        on(1, 0, "CopyHostToDevice", 0, 5),
        on(2, 9, "hipLaunchKernel", 5, 3),
        on(6, 1, "stencil", 9, 30),
        on(6, 1, "<barrier packet>", 40, 30),
    ];
    let expected =
        ["device CopyHostToDevice 1 5 5", "device stencil 1 30 30", "host hipLaunchKernel 1 3 3"];
    assert_reads(&events, &expected);
}

#[test]
fn the_queues_of_intels_tools_are_devices() {
    let id = json!({"id": 1});
    let intercept = [
        thread(5, 1.1, "IOQ 0x55 Arc"),
        on(5, 5, "clFinish", 0, 60),
        of("", id.clone(), on(5, 1.1, "sobel (Queued)", 0, 9)),
        of("", id, on(5, 1.1, "sobel", 10, 45)),
    ];
    assert_reads(&intercept, &["device sobel 1 45 45", "host clFinish 1 60 60"]);
    let unitrace = [
        process(7, "DEVICE<node1>Max 1550 #0.0"),
        of("gpu_op", json!({}), on(7, 1, "zeCommandListAppendBarrier", 0, 9)),
        of("gpu_op", json!({}), on(7, 1, "sobel", 10, 45)),
    ];
    assert_reads(&unitrace, &["device sobel 1 45 45"]);
}

#[test]
fn clangs_totals_do_not_count_twice() {
    let total = of("", json!({"count": 1, "avg ms": 0}), on(1, 2, "Total Frontend", 0, 70));
    assert_reads(&[on(1, 1, "Frontend", 5, 70), total], &["host Frontend 1 70 70"]);
}

#[test]
fn the_user_names_the_device_tracks_of_a_producer_that_is_not_known() {
    let events = [thread(1, 2, "npu queue"), on(1, 1, "submit", 0, 4), on(1, 2, "blur", 3, 8)];
    let tool = assert_reads(&events, &["host blur 1 8 8", "host submit 1 4 4"]);
    let expected = ["device blur 1 8 8", "host submit 1 4 4"];
    assert_eq!(times(&tool.report("in.json --device-tracks ^npu")), expected);
    tool.export("in.json --device-tracks ^npu");
    assert_eq!(times(&tool.report("out.json")), expected);
    assert_has(&tool.run("report in.json --device-tracks ^tpu").stderr, "npu queue");
}
