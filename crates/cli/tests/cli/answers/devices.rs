use super::*;

fn device(report: &Value) -> &Value {
    &finding(report, "device_time")["data"]["devices"][0]
}

#[test]
fn a_devices_times_are_what_a_count_of_every_microsecond_gives() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..40 {
        let (mut torch, mut covered) = (Torch::default(), [[false; 3]; 2400]);
        for _ in 0..random.usize(1..40) {
            let (sort, start, length) =
                (random.usize(0..3), random.i64(200..2000), random.i64(1..150));
            let launch = (random.u8(0..4) > 0).then(|| start - random.i64(1..200));
            let kernel = torch.kernel(
                ["gemm", "ncclDevKernel_AllReduce", "Memcpy"][sort],
                launch,
                start,
                length,
            );
            kernel["tid"] = random.u8(7..11).into();
            kernel["cat"] = ["kernel", "kernel", "gpu_memcpy"][sort].into();
            covered[start as usize..(start + length) as usize]
                .iter_mut()
                .for_each(|it| it[sort] = true);
        }
        let count = |test: fn(&[bool; 3]) -> bool| {
            covered.iter().filter(|it| test(it)).count() as i64 * 1000
        };
        let is_busy = |it: &[bool; 3]| it.contains(&true);
        let span = (1 + covered.iter().rposition(is_busy).unwrap()
            - covered.iter().position(is_busy).unwrap()) as i64
            * 1000;
        let expected = [
            span,
            count(is_busy),
            count(|it| it[0]),
            count(|it| it[1]),
            count(|it| it[0] && it[1]),
        ];
        let report = torch.tool().report("in.json");
        let keys = ["span_ns", "busy_ns", "compute_ns", "communication_ns", "overlap_ns"];
        assert_eq!(keys.map(|key| device(&report)[key].as_i64().unwrap()), expected);
        let idle: Vec<_> =
            device(&report)["idle"].as_object().unwrap().values().flat_map(Value::as_i64).collect();
        assert!(
            idle.iter().all(|it| *it >= 0) && idle.iter().sum::<i64>() == span - count(is_busy),
            "{idle:?}"
        );
    }
}

#[test]
fn each_gap_is_put_down_to_its_cause() {
    let mut torch = Torch::default();
    torch.kernel("first", Some(0), 100, 100);
    torch.kernel("at once", Some(10), 204, 96);
    torch.kernel("queued in time", Some(20), 500, 100);
    torch.host("python_function", "loader.py(7): next", 590, 1000);
    torch.kernel("late", Some(1595), 1600, 100);
    torch.host("cuda_runtime", "cudaEventSynchronize", 1700, 300);
    torch.kernel("after a wait for nothing", Some(2005), 2010, 90);
    torch.kernel("from nowhere", None, 2150, 50);
    let report = torch.tool().report("in.json");
    let idle = json!({"late_launch_ns": 1_310_000, "wait_ns": 0, "between_kernels_ns": 4000, "unknown_ns": 250_000});
    assert_eq!(device(&report)["idle"], idle);
    assert_has(&headline(&report, "causes"), "loader.py(7): next costs 990 µs");
    let gaps = &finding(&report, "device_gaps")["data"]["gaps"];
    assert_eq!(
        column(gaps, "cause"),
        json!(["late launch", "late launch", "unknown", "unknown", "between kernels"])
    );
    assert_eq!(
        (&gaps[0]["host_inside"], &gaps[0]["launched_after_ns"]),
        (&json!(["loader.py(7): next"]), &json!(995_000))
    );
}

#[test]
fn with_no_launches_the_cause_is_unknown_and_the_report_says_what_to_record() {
    let mut torch = Torch::default();
    torch.kernel("gemm", None, 0, 10);
    torch.kernel("gemm", None, 90, 10);
    let text = torch.tool().run("report in.json").stdout;
    assert_has(&text, "Idle time that the trace cannot explain costs 80.0 µs (80%)");
    assert_has(&text, "record the host's calls to the device's");
    assert!(!text.contains("for the host"), "{text}");
}

#[test]
fn a_busy_device_is_told_so_and_a_selection_makes_it_no_idler() {
    let mut torch = Torch::default();
    for n in 0..50 {
        torch.kernel(["gemm", "relu"][n as usize % 2], Some(n * 10), 100 + n * 100, 98);
    }
    let whole = torch.tool().run("report in.json").stdout;
    assert_has(&whole, "computes for 96% of that time, so only faster kernels would help much.");
    let selected = torch.tool().run("report in.json --where name=gemm").stdout;
    assert_has(&selected, "The selected work kept the device busy for 50%");
    for text in [whole, selected] {
        assert!(!text.contains("gap") && !text.contains("dle"), "{text}");
    }
}

#[test]
fn every_kernel_of_a_graph_has_the_op_around_its_launch() {
    let mut torch = Torch::default();
    torch.host("user_annotation", "decode", 0, 50);
    torch.host("cuda_runtime", "cudaGraphLaunch", 10, 20)["args"] = json!({"correlation": 900});
    for start in [40, 60, 80] {
        torch.kernel("node", None, start, 15)["args"]["correlation"] = 900.into();
    }
    torch.host("cpu_op", "aten::add", 100, 20);
    torch.kernel("add", Some(105), 115, 5);
    let report = torch.tool().report("in.json");
    assert_eq!(
        headline(&report, "device_ops"),
        "The costliest op is decode, with 90% of the compute"
    );
}

#[test]
fn a_report_and_a_selection_agree_on_each_kernels_op_and_step() {
    let mut random = fastrand::Rng::with_seed(5);
    for by_arrows in [false, true] {
        let mut torch = Torch::default();
        for n in 0..60 {
            let at = n * 100;
            if n % 20 == 0 {
                torch.step(n / 20, at, 2000);
            }
            torch.host("cpu_op", &format!("op{}", random.u8(0..3)), at + 1, 90);
            let inner =
                [("cpu_op", "inner"), ("user_annotation", "remark"), ("python_function", "f")];
            let (category, name) = inner[random.usize(0..3)];
            torch.host(category, name, at + 2, 80);
            let start = at + random.i64(20..900);
            let kernel = torch.kernel("k", Some(at + 10), start, random.i64(1..20));
            kernel["tid"] = (100 + n).into();
            if by_arrows {
                kernel["args"]["correlation"] = (-1).into();
                let point =
                    |phase, ts| with(event(phase, "launch", ts), json!({"id": n, "bp": "e"}));
                torch.0.push(with(point("s", at + 12), json!({"pid": 40, "tid": 40})));
                torch.0.push(with(point("f", start), json!({"pid": 0, "tid": 100 + n})));
            }
        }
        let tool = torch.tool();
        let groups = tool.report("in.json --group-by op,step")["groups"].take();
        assert_eq!(groups.as_array().unwrap().len(), 12);
        for group in groups.as_array().unwrap() {
            let (op, step) = (group["keys"]["op"].as_str().unwrap(), &group["keys"]["step"]);
            let selected = tool.report(&format!("in.json --where op={op} --step {step}"));
            assert_eq!(row(&selected, "k")["total_ns"], group["total_ns"], "{group}");
        }
    }
}
