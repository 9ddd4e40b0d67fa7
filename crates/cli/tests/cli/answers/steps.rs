use super::*;

/// Steps in which the host loads and then waits for a kernel, for these times.
fn looping(times: &[(i64, i64)]) -> Torch {
    let (mut torch, mut at) = (Torch::default(), 0);
    for (number, &(load, gemm)) in (0..).zip(times) {
        torch.step(number, at, load + gemm + 40);
        torch.host("cpu_op", "load", at + 1, load);
        torch.kernel("gemm", Some(at + load + 5), at + load + 15, gemm);
        torch.host("cuda_runtime", "cudaDeviceSynchronize", at + load + 12, gemm + 10);
        at += load + gemm + 40;
    }
    torch
}

#[test]
fn warm_up_is_told_from_an_outlier_and_each_has_what_grew() {
    let mut times = [(1000, 2000); 12];
    (times[0].0, times[4].0, times[9].1) = (30_000, 6000, 11_000);
    let report = looping(&times).tool().report("in.json");
    let steps = &finding(&report, "steps")["data"]["steps"];
    let told =
        [0, 1, 4, 9].map(|step| json!([steps[step]["verdict"], steps[step]["grew"][0]["name"]]));
    assert_eq!(
        json!(told),
        json!([["warm_up", "load"], ["typical", null], ["outlier", "load"], ["outlier", "gemm"]])
    );
    assert_has(
        &headline(&report, "steps"),
        "Step 9 took 12.0 ms, against a typical 3.04 ms: gemm on the device grew by 9.00 ms",
    );
}

#[test]
fn noise_is_no_outlier_and_a_planted_one_is_always_found() {
    let mut random = fastrand::Rng::with_seed(2);
    for round in 0..30 {
        let mut times: Vec<_> = (0..random.usize(5..60))
            .map(|_| (random.i64(900..1100), random.i64(1800..2200)))
            .collect();
        let planted = (round % 2 == 0).then(|| random.usize(1..times.len()));
        planted.inspect(|step| times[*step].0 += 3000);
        let report = looping(&times).tool().report("in.json");
        let steps = finding(&report, "steps")["data"]["steps"].as_array().unwrap();
        let slow = steps
            .iter()
            .filter(|it| it["verdict"] != "typical")
            .map(|it| it["step"].as_u64().unwrap() as usize);
        assert_eq!(Vec::from_iter(slow), Vec::from_iter(planted));
        assert!(
            steps
                .iter()
                .zip(&times[..times.len() - 1])
                .all(|(step, (load, gemm))| step["duration_ns"] == (load + gemm + 40) * 1000)
        );
    }
}

#[test]
fn the_stub_of_a_step_at_the_profilers_end_is_no_step() {
    let mut torch = looping(&[(1000, 2000); 3]);
    torch.step(3, 9120, 40);
    assert_eq!(
        headline(&torch.tool().report("in.json"), "steps"),
        "The 3 steps are even, at 3.04 ms"
    );
}

#[test]
fn the_inferences_of_two_models_are_not_compared() {
    let inference = |network, n: i64, at, dur| {
        let args = json!({"network": network, "iteration": n});
        with(
            slice("inference", n * 10_000 + at, dur),
            json!({"cat": "debugcaps_gpu", "args": args}),
        )
    };
    let mut events: Vec<_> = (0..9).map(|n| inference("decoder", n, 5000, 2000)).collect();
    events.push(inference("encoder", 4, 0, 4000));
    assert_eq!(
        headline(&Tool::with(list(&events)).report("in.json"), "steps"),
        "The 9 steps are even, at 2.00 ms"
    );
}

#[test]
fn a_lasting_slowdown_is_found_and_a_rhythm_is_not() {
    let said = |is_slow: fn(usize) -> bool| {
        let times = (0..20).map(|step| (if is_slow(step) { 30_000 } else { 1000 }, 2000));
        headline(&looping(&Vec::from_iter(times)).tool().report("in.json"), "steps")
    };
    let lasting = said(|step| step >= 8);
    assert_has(&lasting, "against a typical 3.04 ms: load grew by 29.0 ms");
    assert_has(&lasting, "12 of 20 steps were slow, and every one from step 8 on");
    assert_has(&said(|step| step < 9), "The 11 steps after warm-up are even, at 3.04 ms");
    assert_has(&said(|step| step % 3 != 0), "of two kinds: 7 take 3.04 ms, and 13 take 32.0 ms");
}

#[test]
fn pytorchs_range_named_step_is_one_unless_the_profiler_marks_them() {
    for (mut torch, said) in
        [(Torch::default(), "at 700 µs"), (looping(&[(1000, 2000); 4]), "at 3.04 ms")]
    {
        for step in 0..4 {
            torch.host("user_annotation", "step", step * 700 + 2, 500);
        }
        assert_has(
            &headline(&torch.tool().report("in.json"), "steps"),
            &format!("The 4 steps are even, {said}"),
        );
    }
}

#[test]
fn kernels_without_steps_get_a_hint_at_what_to_record() {
    let hint = "put a range named step around each turn";
    let mut torch = Torch::default();
    torch.kernel("gemm", Some(5), 15, 100);
    assert_has(&torch.tool().run("report in.json").stdout, hint);
    assert!(!looping(&[(1000, 2000); 4]).tool().run("report in.json").stdout.contains(hint));
}

#[test]
fn a_long_loop_is_judged_whole_and_its_slowest_steps_are_listed() {
    let mut times = vec![(10, 20); 10_050];
    times[10_040].0 = 5000;
    let tool = looping(&times).tool();
    let printed = tool.run("report in.json --top 0").stdout;
    assert_has(&printed, "the 50 quickest steps are not listed");
    assert!(!printed.contains("--top 0 shows all"));
    let report = tool.report("in.json");
    let data = &finding(&report, "steps")["data"];
    assert_eq!((data["steps"].as_array().unwrap().len(), &data["omitted"]), (10_000, &json!(50)));
    assert_eq!(data["steps"][9999]["step"], 10_040);
    assert_has(&headline(&report, "steps"), "Step 10040 took");
}

#[test]
fn a_slow_step_is_put_down_to_the_users_range_and_not_to_the_system_call_inside_it() {
    let mut torch = Torch::default();
    let mut at = 0;
    for number in 0..8 {
        let loading = if number == 5 { 40_000 } else { 1000 };
        torch.host("nvtx", "step", at, loading + 100);
        torch.host("nvtx", "load_batch", at + 1, loading);
        torch.host("osrt_api", "usleep", at + 2, loading - 2);
        at += loading + 100;
    }
    assert_has(&headline(&torch.tool().report("in.json"), "steps"), "load_batch grew by 39.0 ms");
}
