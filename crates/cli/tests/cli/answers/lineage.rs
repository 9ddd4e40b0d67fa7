//! Each kernel's op, and whether it communicates.

use super::*;

fn ops(report: &Value) -> Value {
    let ops = finding(report, "device_ops")["data"]["ops"].as_array().unwrap().iter();
    ops.map(|op| (op["op"].as_str().unwrap_or("none"), op["total_ns"].as_u64().unwrap() / 1000))
        .collect()
}

/// Whether a kernel counts as communication, when it is launched inside these ranges.
fn communicates(kernel: &str, ranges: &[&str]) -> bool {
    let mut torch = Torch::default();
    for (depth, name) in (0..).zip(ranges) {
        torch.host("cpu_op", name, depth, 50 - 2 * depth);
    }
    torch.kernel(kernel, Some(10), 20, 100);
    let report = torch.tool().report("in.json");
    finding(&report, "device_time")["data"]["devices"][0]["communication_ns"] == 100_000
}

#[test]
fn communication_is_known_by_its_op_before_its_name() {
    assert!(communicates("next_years_kernel", &["c10d::allreduce_"]));
    assert!(communicates("next_years_kernel", &["symm_mem::two_shot_all_reduce_"]));
    assert!(communicates("void vllm::cross_device_reduce_1stage<half, 4>(RankData*)", &[]));
    assert!(communicates("void deep_ep::intranode::dispatch<8>(int4*)", &["moe"]));
    assert!(communicates("void flashinfer::allreduce_fusion_kernel<1>()", &[]));
    assert!(!communicates("next_years_kernel", &["aten::mm"]));
    assert!(!communicates(
        "triton_red_fused_all_gather_add_3",
        &["triton_red_fused_all_gather_add_3"]
    ));
    assert!(!communicates(
        "void at::native::vectorized_elementwise_kernel<4>()",
        &["c10d::allreduce_"]
    ));
}

#[test]
fn the_profilers_own_record_of_a_collective_is_no_op() {
    let mut torch = Torch::default();
    torch.host("cpu_op", "c10d::allgather_", 0, 50);
    torch.host("cpu_op", "record_param_comms", 2, 40);
    torch.kernel("ncclDevKernel_Generic", Some(10), 20, 100);
    torch.host("cpu_op", "record_param_comms", 200, 40)["args"] =
        json!({"Collective name": "broadcast"});
    torch.kernel("ncclDevKernel_Generic", Some(210), 220, 30);
    assert_eq!(
        ops(&torch.tool().report("in.json")),
        json!({"c10d::allgather_": 100, "broadcast": 30})
    );
}

#[test]
fn a_range_that_a_start_and_an_end_mark_is_an_op() {
    let mut torch = Torch::default();
    for (id, name, at, time) in [(1, "prefill", 0, 70), (2, "decode", 100, 20)] {
        let edge =
            |phase, ts| with(event(phase, name, ts), json!({"pid": 40, "cat": "nvtx", "id": id}));
        torch.0.extend([edge("b", at), edge("e", at + 50)]);
        torch.kernel("k", Some(at + 10), at + 20, time);
    }
    assert_eq!(ops(&torch.tool().report("in.json")), json!({"prefill": 70, "decode": 20}));
}

#[test]
fn an_argument_counts_however_late_it_first_appears() {
    let mut events = vec![metadata("process_name", json!({"name": "/device:GPU:0"}))];
    events.push(metadata("thread_name", json!({"name": "Stream #3(Compute)"})));
    events.extend((0..5000).map(|n| with(slice("gemm", n * 2, 1), json!({"args": {"n": n}}))));
    events.push(with(slice("gemm", 20_000, 7), json!({"args": {"hlo_op": "dot.4"}})));
    assert_eq!(
        ops(&Tool::with(list(&events)).report("in.json")),
        json!({"none": 5000, "dot.4": 7})
    );
}

#[test]
fn a_kernel_that_was_launched_before_the_recording_has_no_step() {
    let mut torch = Torch::default();
    torch.step(2, 0, 1000);
    torch.kernel("leftover", None, 10, 300);
    torch.kernel("gemm", Some(20), 310, 200);
    let report = torch.tool().report("in.json --step 2 --where kind=device");
    assert_eq!(column(&report["names"], "name"), json!(["gemm"]));
}

#[test]
fn a_fill_whose_end_covers_later_kernels_is_suspect() {
    let mut torch = Torch::default();
    torch.kernel("Memset", Some(0), 10, 90_000_000)["cat"] = "gpu_memset".into();
    for n in 1..6 {
        torch.kernel("gemm", Some(n * 200), n * 200 + 10, 100);
    }
    assert!(has(&torch.tool().report("in.json"), "late_ends"));
}

#[test]
fn an_export_keeps_the_self_times_of_async_slices_that_begin_together() {
    let edge = |phase, name, ts| with(event(phase, name, ts), json!({"cat": "app", "id": 1}));
    let events = [
        edge("b", "outer", 5),
        edge("b", "inner", 5),
        edge("e", "inner", 35),
        edge("e", "outer", 35),
    ];
    assert_times(
        &Tool::with(list(&events)),
        "in.json",
        &["async inner 1 30 30", "async outer 1 30 0"],
    );
}
