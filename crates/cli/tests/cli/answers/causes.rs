//! The budget, and the causes that lead a report.

use super::*;

const PARTS: [&str; 7] = ["compute", "communication", "copy", "sync", "host", "latency", "unknown"];

/// The first cause's kind and name, and its gain in percent of the judged time.
#[track_caller]
fn first_cause(report: &Value) -> (&str, &str, i64) {
    let data = &finding(report, "causes")["data"];
    let cause = &data["causes"][0];
    let percent = 100.0 * cause["gain_ns"].as_f64().unwrap() / data["total_ns"].as_f64().unwrap();
    (cause["kind"].as_str().unwrap(), cause["name"].as_str().unwrap(), percent.round() as i64)
}

/// Six steps of `length`. `fill` gets each one's number and start.
fn looping(length: i64, mut fill: impl FnMut(&mut Torch, i64, i64)) -> Torch {
    let mut torch = Torch::default();
    for number in 0..6 {
        torch.step(number, number * length, length);
        fill(&mut torch, number, number * length);
    }
    torch
}

#[test]
fn the_parts_add_up_to_the_judged_time_and_the_busy_ones_are_what_a_count_gives() {
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..25 {
        let mut doing = [3; 3000];
        let torch = looping(400, |torch, _, at| {
            for _ in 0..random.usize(1..5) {
                let launch = at + random.i64(1..390);
                let start = launch + random.i64(6..300);
                let length = random.i64(1..200);
                let part = random.usize(0..3);
                let name = ["gemm", "ncclDevKernel_AllReduce", "Memcpy"][part];
                let kernel = torch.kernel(name, Some(launch), start, length);
                kernel["tid"] = (100 + start).into();
                kernel["cat"] = ["kernel", "kernel", "gpu_memcpy"][part].into();
                for first in &mut doing[start as usize..(start + length) as usize] {
                    *first = part.min(*first);
                }
            }
            torch.host("cuda_runtime", "cudaStreamSynchronize", at + 395, 4);
        });
        let report = torch.tool().report("in.json");
        let device = &finding(&report, "budget")["data"]["devices"][0];
        let parts = PARTS.map(|part| device[format!("{part}_ns")].as_u64().unwrap());
        assert_eq!(parts.iter().sum::<u64>(), device["total_ns"]);
        let counted = [0, 1, 2]
            .map(|part| 1000 * doing.iter().filter(|first| **first == part).count() as u64);
        assert_eq!(parts[..3], counted);
    }
}

#[test]
fn the_loader_is_named_and_not_the_sleep_inside_it_or_the_step_around_it() {
    let torch = looping(10_000, |torch, _, at| {
        torch.host("nvtx", "load_batch", at + 5, 5990);
        torch.host("osrt_api", "usleep", at + 10, 5980);
        torch.kernel("gemm", Some(at + 5996), at + 6005, 3990);
        torch.host("cuda_runtime", "cudaDeviceSynchronize", at + 6002, 3995);
    });
    let report = torch.tool().report("in.json");
    assert_eq!(first_cause(&report), ("host", "load_batch", 60));
    assert_eq!(
        headline(&report, "budget"),
        "A step takes 10.0 ms, and the device computes for 40% of it"
    );
    assert_has(&headline(&report, "causes"), "load_batch costs 5.99 ms a step (60%)");
    assert_has(&headline(&report, "causes"), "prefetching");
}

#[test]
fn idle_time_before_the_first_kernel_of_a_step_counts() {
    let mut torch = Torch::default();
    torch.step(0, 0, 10_000);
    torch.host("user_annotation", "tokenize", 10, 6980);
    torch.kernel("gemm", Some(6992), 7000, 3000);
    assert_eq!(first_cause(&torch.tool().report("in.json")), ("host", "tokenize", 70));
}

#[test]
fn a_synchronisation_that_drains_the_queue_is_named_by_its_caller() {
    let torch = looping(4000, |torch, _, at| {
        for n in 0..50 {
            torch.host("cpu_op", "aten::add", at + n * 20, 15);
            torch.kernel("add", Some(at + n * 20 + 5), at + n * 20 + 12, 1);
        }
        torch.kernel("gemm", Some(at + 1000), at + 1006, 2980);
        torch.host("cpu_op", "aten::item", at + 1010, 2985);
        torch.host("cpu_op", "aten::_local_scalar_dense", at + 1011, 2983);
        torch.host("cuda_runtime", "cudaStreamSynchronize", at + 1012, 2980);
    });
    let report = torch.tool().report("in.json");
    assert_eq!(first_cause(&report), ("sync", "aten::item", 20));
    assert_has(
        &headline(&report, "causes"),
        "aten::item blocks the host in cudaStreamSynchronize once a step",
    );
}

#[test]
fn a_copy_that_nothing_hides_has_its_rate_and_its_kind_of_memory() {
    let torch = looping(1000, |torch, _, at| {
        torch.copy("Memcpy HtoD (Pageable -> Device)", at, at + 8, 900, 4_500_000);
        torch.kernel("gemm", Some(at + 6), at + 908, 90);
    });
    let report = torch.tool().report("in.json");
    assert_eq!(first_cause(&report), ("copy", "Memcpy HtoD (Pageable -> Device)", 90));
    assert_has(&headline(&report, "causes"), "at 5.0 GB/s");
    assert_has(&headline(&report, "causes"), "pin it");
    assert_has(&headline(&report, "budget"), "computes for 9%");
}

#[test]
fn a_program_that_computes_all_the_time_gets_its_costliest_kernel_and_not_the_range_around_its_graph()
 {
    let torch = looping(1000, |torch, number, at| {
        torch.host("user_annotation", "replay", at, 9);
        torch.host("cuda_runtime", "cudaGraphLaunch", at + 1, 5)["args"] =
            json!({"correlation": -number});
        torch.kernel("attention", None, at + 10, 700)["args"]["correlation"] = (-number).into();
        torch.kernel("norm", None, at + 710, 295)["args"]["correlation"] = (-number).into();
    });
    let report = torch.tool().report("in.json");
    assert_has(&headline(&report, "budget"), "only faster kernels would help");
    assert_has(&headline(&report, "device_ops"), "The costliest kernel is attention, with 70%");
}

#[test]
fn queued_work_that_does_not_start_is_unknown_and_the_report_says_what_to_record() {
    let mut torch = Torch::default();
    torch.kernel("first", Some(0), 10, 100);
    torch.kernel("second", Some(20), 90_000, 100);
    torch.host("cuda_runtime", "cudaDeviceSynchronize", 30, 90_080);
    let report = torch.tool().report("in.json");
    assert_eq!(first_cause(&report).0, "unknown");
    assert_has(&headline(&report, "causes"), "record all the device's work");
}

#[test]
fn a_call_that_is_slow_on_an_idle_device_is_named_for_itself() {
    let mut torch = Torch::default();
    torch.kernel("first", Some(0), 10, 100);
    torch.host("cpu_op", "aten::conv2d", 200, 50_100);
    torch.host("cuda_runtime", "cudaFree", 210, 50_000);
    torch.kernel("conv", Some(50_220), 50_230, 100);
    assert_eq!(first_cause(&torch.tool().report("in.json")), ("host", "cudaFree", 99));
}

#[test]
fn compiling_counts_after_warm_up_with_how_often() {
    let mut torch = Torch::default();
    let mut at = 0;
    for number in 0..12 {
        let compiling = if [0, 4, 9].contains(&number) { 50_000 } else { 0 };
        torch.step(number, at, compiling + 1000);
        if compiling > 0 {
            torch.host(
                "user_annotation",
                "_compile.compile_inner (dynamo_timed)",
                at + 1,
                compiling,
            );
        }
        torch.host("cpu_op", "aten::mm", at + compiling + 2, 990);
        at += compiling + 1000;
    }
    let report = torch.tool().report("in.json");
    assert_eq!(first_cause(&report).0, "compile");
    assert_has(&headline(&report, "causes"), "2 times after warm-up, costs 100 ms");
}

#[test]
fn a_program_with_no_device_is_told_what_its_steps_went_on() {
    let step = |n: i64| {
        let at = n * 10_000;
        [
            slice("step", at, 10_000),
            slice("parse", at, 7000),
            slice("read", at + 5, 6000),
            slice("emit", at + 7000, 3000),
        ]
    };
    let report = Tool::with(list(&Vec::from_iter((0..5).flat_map(step)))).report("in.json");
    assert_eq!(first_cause(&report), ("host", "parse", 70));
    assert_has(&headline(&report, "causes"), "parse takes 7.00 ms a step (70%)");
}

#[test]
fn nothing_trivial_leads() {
    for events in [vec![slice("main", 0, 5_000_000)], vec![slice("a", 0, 5), slice("b", 6, 9)]] {
        assert_eq!(Tool::with(list(&events)).report("in.json")["findings"], json!([]));
    }
}

/// Stages that pass four microbatches on and meet at the end of each step. Each is idle until then.
fn pipeline(stage_times: [i64; 3]) -> Tool {
    let mut stages = [(); 3].map(|()| Torch::default());
    let mut at = 0;
    for number in 0..5 {
        let mut free_at = [at + 10; 3];
        for _ in 0..4 {
            for stage in 0..3 {
                if stage > 0 {
                    let passed = free_at[stage - 1].max(free_at[stage]) + 20;
                    for side in [stage - 1, stage] {
                        stages[side].kernel(
                            "ncclDevKernel_SendRecv",
                            Some(at),
                            free_at[side],
                            passed - free_at[side],
                        );
                        free_at[side] = passed;
                    }
                }
                stages[stage].kernel("gemm", Some(at), free_at[stage], stage_times[stage]);
                free_at[stage] += stage_times[stage];
            }
        }
        stages.iter_mut().for_each(|stage| stage.step(number, at, free_at[2] - at));
        at = free_at[2];
    }
    folder(&stages)
}

#[test]
fn a_pipelines_bubble_blames_nobody_and_its_slow_stage_is_named() {
    let healthy = pipeline([5000; 3]).report("job");
    assert_eq!(alarms(&healthy), json!([]));
    assert!(finding(&healthy, "causes")["data"]["bubble_ns"].as_i64().unwrap() > 10_000_000);

    let slow = pipeline([5000, 15_000, 5000]).report("job");
    assert_eq!((stragglers(&slow), first_cause(&slow).0), (vec![1], "rank"));
}

/// Ranks that reduce in pairs and then all together. `work` gets a rank and a step.
fn reducing(count: usize, work: impl Fn(usize, i64) -> i64) -> Tool {
    let mut ranks = Vec::from_iter((0..count).map(|_| Torch::default()));
    let mut at = 0;
    for step in 0..16 {
        let done = |rank| at + 10 + work(rank, step);
        let paired = |rank: usize| done(rank).max(done(rank ^ 1)) + 100;
        let end = (0..count).map(paired).max().unwrap() + 100;
        for (rank, torch) in ranks.iter_mut().enumerate() {
            torch.step(step, at, end - at);
            torch.kernel("gemm", Some(at), at + 10, work(rank, step));
            let collectives = [
                (format!("pair {}", rank / 2), done(rank), paired(rank)),
                ("all".into(), paired(rank), end),
            ];
            for (group, from, to) in collectives {
                let args = &mut torch.kernel(
                    "ncclDevKernel_AllReduce",
                    Some(at + 5),
                    from,
                    to - from,
                )["args"];
                *args = with(args.take(), json!({"Process Group Name": group, "Seq": step}));
            }
        }
        at = end;
    }
    folder(&ranks)
}

#[test]
fn the_rank_that_waited_for_its_partner_is_not_to_blame() {
    let report = reducing(4, |rank, _| if rank == 3 { 9000 } else { 5000 }).report("job");
    assert_eq!((stragglers(&report), first_cause(&report)), (vec![3], ("rank", "rank 3", 33)));
}

#[test]
fn half_the_ranks_can_be_late() {
    let report = reducing(8, |rank, _| if rank >= 4 { 9000 } else { 5000 }).report("job");
    assert_eq!(stragglers(&report), [4, 5, 6, 7]);
}

#[test]
fn load_that_moves_from_rank_to_rank_is_an_imbalance() {
    let report =
        reducing(4, |rank, step| if rank as i64 == step % 4 { 9000 } else { 5000 }).report("job");
    assert_eq!(
        (stragglers(&report), first_cause(&report)),
        (vec![], ("imbalance", "uneven load", 33))
    );
}

#[test]
fn a_profiler_that_started_late_blames_nobody() {
    let rank = |first_event: i64| {
        let mut torch = Torch::default();
        torch.kernel(
            "ncclDevKernel_AllReduce",
            Some(first_event),
            first_event + 10,
            100_090 - first_event,
        );
        for n in 0..8 {
            let at = 100_100 + n * 1100;
            torch.kernel("gemm", Some(at - 20), at, 1000);
            torch.kernel("ncclDevKernel_AllReduce", Some(at), at + 1000, 100);
        }
        torch
    };
    let report = folder(&[rank(0), rank(100_000), rank(50)]).report("job");
    assert_eq!(alarms(&report), json!([]));
    assert_has(&headline(&report, "ranks"), "a profiler that started late");
}

#[test]
fn the_moment_is_that_of_the_instance_that_lost_the_most() {
    let mut torch = Torch::default();
    torch.kernel("gemm", Some(0), 10, 8000);
    torch.host("user_annotation", "load", 20, 9000);
    torch.kernel("gemm", Some(9025), 9035, 100);
    torch.host("user_annotation", "load", 9200, 4000);
    torch.kernel("gemm", Some(13_205), 13_215, 100);
    assert_has(&headline(&torch.tool().report("in.json"), "causes"), "at its worst from 9.20 ms");
}

#[test]
fn a_blocking_upload_counts_once_and_is_told_to_pin_its_memory() {
    let torch = looping(4000, |torch, _, at| {
        for n in 0..50 {
            torch.kernel("add", Some(at + n * 20), at + n * 20 + 8, 1);
        }
        torch.kernel("gemm", Some(at + 1000), at + 1006, 2900);
        torch.host("cpu_op", "aten::to", at + 1010, 2985);
        torch.copy("Memcpy HtoD (Pageable -> Device)", at + 1011, at + 3906, 80, 8);
        torch.host("cuda_runtime", "cudaStreamSynchronize", at + 1020, 1000);
        torch.host("cuda_runtime", "cudaStreamSynchronize", at + 2030, 1960);
    });
    let said = headline(&torch.tool().report("in.json"), "causes");
    assert!(said.contains("once a step") && said.contains("pin the memory"), "{said}");
}

#[test]
fn a_few_slow_calls_among_quick_ones_are_said_to_be_so() {
    let mut torch = Torch::default();
    let mut at = 0;
    for call in 0..20 {
        let time = if call == 1 { 9000 } else { 40 };
        torch.host("cpu_op", "aten::addmm", at, time);
        torch.kernel("gemm", Some(at + time - 8), at + time, 30);
        at += time + 5;
    }
    assert_has(&headline(&torch.tool().report("in.json"), "causes"), "this may be first use");
}

#[test]
fn a_range_that_waits_for_another_threads_launches_is_not_told_to_be_shorter() {
    let torch = looping(10_000, |torch, _, at| {
        torch.host("user_annotation", "backward", at + 5, 9990);
        for launch in [at + 10, at + 9000] {
            torch.kernel("gemm", Some(launch), launch + 10, 900);
            let call = torch.0.len() - 2;
            torch.0[call]["tid"] = 41.into();
        }
    });
    assert_has(
        &headline(&torch.tool().report("in.json"), "causes"),
        "the threads that launch during backward",
    );
}

#[test]
fn a_server_that_waits_for_requests_is_not_blamed_for_synchronising() {
    let mut torch = Torch::default();
    for request in 0..12 {
        let at = request * 3000;
        let first = torch.0.len();
        torch.host("cuda_runtime", "cudaStreamSynchronize", at + 8, 2005);
        torch.kernel("gemm", Some(at), at + 10, 2000);
        torch.0[first..first + 2]
            .iter_mut()
            .for_each(|call| call["tid"] = (50 + request % 4).into());
    }
    assert_eq!(
        finding(&torch.tool().report("in.json"), "budget")["data"]["devices"][0]["sync_ns"],
        0
    );
}

#[test]
fn kernels_from_before_the_recording_make_no_ops_share_smaller() {
    let mut torch = Torch::default();
    torch.kernel("leftover", None, 0, 500);
    for (op, at, time) in [("aten::mm", 10, 750), ("aten::add", 100, 250)] {
        torch.host("cpu_op", op, at, 20);
        torch.kernel("k", Some(at + 1), 500 + at * 10, time);
    }
    assert_has(&headline(&torch.tool().report("in.json"), "device_ops"), "aten::mm, with 75%");
}

#[test]
fn with_no_steps_a_sentence_says_that_it_is_of_one_thread() {
    let elsewhere = with(slice("task", 0, 2000), json!({"tid": 2}));
    let events = [slice("task", 0, 3000), slice("emit", 3000, 2000), elsewhere];
    let report = Tool::with(list(&events)).report("in.json");
    assert_has(&headline(&report, "causes"), "On the busiest thread, task takes 3.00 ms");
}
