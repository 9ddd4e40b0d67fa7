//! Jobs whose devices wait for their hosts, and then for each other.

use super::*;

const RANKS: i64 = 4;
const STEPS: i64 = 8;
const KERNEL_US: i64 = 10_000;

/// The report on a job in which each host spends `time(rank, step)` in `chore`, before it launches.
fn report(chore: &str, time: impl Fn(i64, i64) -> i64) -> Value {
    let tool = Tool::new();
    std::fs::create_dir(tool.folder.path("job")).unwrap();
    for rank in 0..RANKS {
        let mut torch = Torch::default();
        let mut start = 0;
        for step in 0..STEPS {
            let launch = start + time(rank, step) + 20;
            let longest = (0..RANKS).map(|peer| time(peer, step)).max().unwrap();
            let end = start + longest + KERNEL_US + 200;
            let arrival = launch + 10 + KERNEL_US;
            torch.step(step, start, end - start);
            if time(rank, step) > 0 {
                torch.host("user_annotation", chore, start + 1, time(rank, step));
            }
            torch.kernel("gemm", Some(launch), launch + 10, KERNEL_US);
            torch.kernel("ncclDevKernel_AllReduce", Some(launch + 20), arrival, end - arrival);
            start = end;
        }
        tool.write(&format!("job/rank{rank}.json"), torch.of_rank(rank, 0));
    }
    tool.report("job")
}

/// Its kind, and its gain in whole percent.
fn first_cause(report: &Value) -> Value {
    let data = &finding(report, "causes")["data"];
    let cause = &data["causes"][0];
    let gain = cause["gain_ns"].as_f64().unwrap() / data["total_ns"].as_f64().unwrap();
    json!([cause["kind"], (100.0 * gain).round() as i64])
}

#[test]
fn a_loader_that_varies_on_every_rank_costs_what_the_slowest_takes() {
    let report = report("load_batch", |rank, step| 20_000 + 3_000 * ((rank + step) % RANKS));
    assert_eq!(first_cause(&report), json!(["host", 74]), "29 ms of 39");
    assert_eq!(alarms(&report), json!([]));
}

#[test]
fn a_loader_that_is_a_third_slower_on_one_rank_in_every_step_names_that_rank() {
    let report = report("load_batch", |rank, _| if rank == 2 { 40_000 } else { 30_000 });
    assert_has(&headline(&report, "ranks"), "wait for rank 2, where load_batch on the host took");
}

#[test]
fn a_stall_that_moves_from_rank_to_rank_is_an_imbalance() {
    let report = report("load_batch", |rank, step| if rank == step % RANKS { 30_000 } else { 0 });
    assert_eq!(first_cause(&report), json!(["imbalance", 56]), "22.5 ms of 40");
}

#[test]
fn a_compile_on_one_rank_costs_the_job_all_of_its_time() {
    let compile = "_compile.compile_inner (dynamo_timed)";
    let report = report(compile, |rank, step| if (rank, step) == (1, 4) { 80_000 } else { 0 });
    assert_eq!(first_cause(&report), json!(["compile", 50]), "80 ms of 162");
}
