//! Several files as one job.

use super::ranks::job;
use super::*;

#[test]
fn a_jobs_totals_are_those_of_its_merge() {
    let tool = job(&[0; 3], |rank, step| 1000 + 100 * rank as i64 + step, || true);
    tool.run("export job/rank0.json job/rank1.json job/rank2.json -o merged.json");
    let (apart, merged) = (tool.report("job --tree"), tool.report("merged.json --tree"));
    assert_eq!(times(&apart), times(&merged));
    for key in ["tree", "slices", "duration_ns", "start_unix_ns"] {
        assert_eq!(apart[key], merged[key], "{key}");
    }
    assert_eq!(finding(&apart, "device_time"), finding(&merged, "device_time"));
    assert_eq!(apart["files"].as_array().unwrap().len(), 3);
}

#[test]
fn what_else_lies_in_the_folder_is_left_out_with_a_warning() {
    let tool = job(&[0; 2], |_, _| 1000, || true);
    let alone = tool.report("job")["names"].take();
    tool.write("job/notes.txt", "The second try");
    tool.write("job/.DS_Store", "\0");
    let said = tool.run("report job job/rank0.json").stderr;
    assert!(said.contains("notes.txt") && said.lines().count() == 1, "{said}");
    assert_eq!(tool.report("job job/rank0.json")["names"], alone);
    assert_has(&tool.refuses("report job/rank0.json job/rank7.json"), "rank7.json");
}

#[test]
fn a_selection_need_match_in_only_one_file() {
    let tool = job(&[0; 3], |rank, _| 1010 + 1000 * rank as i64, || true);
    assert_eq!(row(&tool.report("job --where rank=2"), "gemm")["total_ns"], 90_000_000);
    assert_has(&tool.refuses("report job --where rank=9"), "nothing has rank=9");
}

fn device_count(report: &Value) -> usize {
    finding(report, "device_time")["data"]["devices"].as_array().unwrap().len()
}

#[test]
fn a_copy_and_the_jobs_own_merge_count_no_rank_twice() {
    let tool = job(&[0; 3], |_, _| 1000, || true);
    let alone = tool.report("job")["names"].take();
    tool.run("export job -o job/all.pftrace");
    tool.write("job/copy.json.gz", gzip(&tool.read("job/rank2.json")));
    let report = tool.report("job");
    assert_eq!((&report["names"], device_count(&report)), (&alone, 3));
    assert_eq!(report["left_out"].as_array().unwrap().len(), 2);
    tool.run("export job -o job/all.pftrace");
    assert_eq!(tool.report("job/all.pftrace")["slices"], report["slices"]);
    assert_has(&tool.refuses("export job -o job/rank0.json"), "the merge would take its place");
}

#[test]
fn traces_are_found_however_deep_they_lie() {
    let tool = job(&[0; 2], |_, _| 1000, || true);
    std::fs::create_dir_all(tool.folder.path("logs/plugins/profile")).unwrap();
    std::fs::rename(tool.folder.path("job"), tool.folder.path("logs/plugins/profile/noon"))
        .unwrap();
    assert_eq!(device_count(&tool.report("logs")), 2);
}

#[test]
fn the_cycles_of_a_profiler_are_one_rank() {
    let cycle = |first: i64| {
        let mut torch = Torch::default();
        for number in first..first + 3 {
            torch.step(number, number * 1000, 1000);
            torch.kernel("gemm", Some(number * 1000), number * 1000 + 10, 900);
        }
        torch
    };
    let with_rank = |torch: Torch| torch.of_rank(0, 0);
    let without = |torch: Torch| list(&torch.0);
    for written in [with_rank, without] {
        let tool = Tool::new();
        tool.write("a.json", written(cycle(2)));
        tool.write("b.json", written(cycle(12)));
        let report = tool.report(".");
        assert_eq!(device_count(&report), 1);
        assert_has(&headline(&report, "steps"), "The 6 steps are even");
    }
}

/// A rank's own recording, which starts at `second`.
fn recorded(rank: u64, pid: u64, second: u64, events: &[Value]) -> String {
    let run = json!({"host": "node", "pid": pid, "rank": rank, "ended": "crashed", "signal": 9});
    let all = [&[metadata("debugcaps_run", run)], events].concat();
    let all = Vec::from_iter(all.into_iter().map(|event| with(event, json!({"pid": pid}))));
    json!({"baseTimeNanoseconds": (1_700_000_000 + second) * 1_000_000_000, "traceEvents": all})
        .to_string()
}

fn open(name: &str, ts: i64) -> Value {
    with(slice(name, ts, 3_000_000 - ts), json!({"args": {"unfinished": true}}))
}

#[test]
fn a_restarted_job_is_judged_without_its_earlier_attempt() {
    let tool = Tool::new();
    for (attempt, stuck) in [(0, 0), (1, 2)] {
        for rank in 0..3 {
            let inside = open(if rank == stuck { "load_batch" } else { "all_reduce" }, 0);
            let trace = recorded(rank, 100 * (attempt + 1) + rank, attempt * 60, &[inside]);
            tool.write(&format!("try{attempt}-{rank}.json"), trace);
        }
    }
    let report = tool.report(".");
    assert_has(&headline(&report, "stuck_ranks"), "rank 2 is inside load_batch");
    assert_has(report["left_out"][0].as_str().unwrap(), "is of an earlier attempt");
}

#[test]
fn a_hang_is_one_story_and_counts_the_collectives() {
    let tool = Tool::new();
    for rank in 0..4 {
        let finished = if rank == 1 { 7 } else { 6 };
        let mut events = Vec::from_iter((0..finished).map(|n| slice("all_reduce", n * 1000, 500)));
        events.push(open("all_reduce", 9000));
        tool.write(&format!("{rank}.json"), recorded(rank, 10 + rank, 0, &events));
    }
    let report = tool.report(".");
    assert_has(
        &headline(&report, "stuck_ranks"),
        "rank 1 waits in all_reduce number 8, while the other 3",
    );
    assert_eq!(finding(&report, "ending")["data"]["file"], "./1.json");
    assert!(!has(&report, "ranks") && !has(&report, "causes"));
}

#[test]
fn the_first_nan_of_a_job_is_its_producers() {
    let tool = Tool::new();
    for (rank, layer, verdict) in [(0, "add:sum", "received"), (1, "div:scale", "produced")] {
        let args = json!({
            "layer": layer, "network": 0, "iteration": 4, "port": 0, "verdict": verdict, "nan": 1,
            "positive_inf": 0, "negative_inf": 0, "inputs_finite": verdict == "produced",
            "first_index": "[0]", "output": "f32[1]", "inputs": "",
        });
        let bad = with(
            event("i", "bad value", 500 - rank as i64),
            json!({"cat": "debugcaps_gpu", "args": args}),
        );
        tool.write(
            &format!("{rank}.json"),
            recorded(rank, 10 + rank, 0, &[slice("w", 0, 900), bad]),
        );
    }
    assert_eq!(finding(&tool.report("."), "bad_layer")["data"]["first"]["layer"], "div:scale");
}

#[test]
fn the_processes_of_one_file_are_ranks() {
    let mut events = Vec::new();
    for (pid, work) in [(11, 1000), (12, 4000)] {
        let origin = metadata("debugcaps_process", json!({"group": pid}));
        let turn = |n: i64| {
            [slice("forward", n * 5000, work), slice("all_reduce", n * 5000 + work, 4500 - work)]
        };
        let own = (0..8).flat_map(turn).chain([origin]);
        events.extend(own.map(|event| with(event, json!({"pid": pid}))));
    }
    assert_has(
        &headline(&Tool::with(list(&events)).report("in.json"), "ranks"),
        "wait for process 12",
    );
}

#[test]
fn a_windows_edge_is_no_finding() {
    let findings = |is_capture: bool| {
        let run = json!({"pid": 1, "ended": "finished", "is_capture": is_capture});
        alarms(
            &Tool::with(list(&[metadata("debugcaps_run", run), open("serve", 0)]))
                .report("in.json"),
        )
    };
    assert_eq!(findings(true), json!([]));
    assert_eq!(findings(false)[0]["headline"], "The trace ends inside serve");
}
