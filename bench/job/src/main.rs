//! `report` on the ranks of a job, beside Holistic Trace Analysis giving its temporal breakdown and
//! its overlap. The two must agree on the time of compute.

use harness::{Results, build_tool, pip, print_at_least, print_at_most};
use serde_json::{Value, json};
use std::path::Path;
use std::process::Command;

const ROUNDS: usize = 3;
const STEPS: u64 = 4;
const OPS: u64 = 300;
const HTA: &str = "
import sys
from hta.trace_analysis import TraceAnalysis
job = TraceAnalysis(trace_dir=sys.argv[1], include_last_profiler_step=True)
print('compute_us', job.get_temporal_breakdown(visualize=False)['compute_time(us)'].sum())
job.get_comm_comp_overlap(visualize=False)";

fn main() {
    let (tool, packages) = (build_tool(), pip("hta", &["HolisticTraceAnalysis==0.5.0"]));
    let jobs = [64, 640].map(|ranks| {
        let folder = tempfile::tempdir().expect("a temporary folder");
        (0..ranks).for_each(|rank| write(rank, folder.path()));
        folder
    });
    let report = |job: usize| {
        let mut command = Command::new(&tool);
        command.arg("report").arg(jobs[job].path());
        command
    };
    let mut peer = Command::new("python3");
    peer.env("PYTHONPATH", packages).args(["-c", HTA]).arg(jobs[0].path());
    let names = ["report, 64 ranks", "report, 640 ranks", "HTA, 64 ranks"];
    let mut subjects: Vec<_> =
        names.map(String::from).into_iter().zip([report(0), report(1), peer]).collect();
    let results = Results::measure(ROUNDS, &mut subjects);

    let printed = report(0).arg("--json").output().expect("the tool starts").stdout;
    let ours: Value = serde_json::from_slice(&printed).expect("JSON");
    let findings = ours["findings"].as_array().into_iter().flatten();
    let budgets = findings.filter(|finding| finding["kind"] == "budget");
    let devices = budgets.flat_map(|budget| budget["data"]["devices"].as_array()).flatten();
    let compute_ns: f64 = devices.flat_map(|device| device["compute_ns"].as_f64()).sum();
    assert_eq!(compute_ns / 1e3, results.median(names[2], "compute_us"));

    let bytes = jobs[0].path().join("rank0.json").metadata().expect("a file").len();
    println!("Medians of {ROUNDS} runs, with {:.1} MB for each rank.", bytes as f64 / 1e6);
    for name in names {
        let [wall, cpu, peak] = ["wall_ms", "cpu_ms", "peak_mb"].map(|it| results.median(name, it));
        println!("{name:<20} {wall:>8.0} ms {cpu:>8.0} ms of CPU {peak:>6.0} MB");
    }
    let ratio = |a: usize, b: usize, figure| {
        results.median(names[a], figure) / results.median(names[b], figure)
    };
    print_at_least("HTA's wall time over report's", ratio(2, 0, "wall_ms"), 20.0);
    print_at_most("memory for 640 ranks over that for 64", ratio(1, 0, "peak_mb"), 2.0);
}

/// One rank in the style of PyTorch's profiler.
fn write(rank: u64, folder: &Path) {
    let (mut random, mut events) = (fastrand::Rng::with_seed(rank), Vec::new());
    let slice = |category: &str,
                 name: &str,
                 (pid, tid): (u64, u64),
                 ts: u64,
                 dur: u64,
                 args: Value| {
        json!({"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": dur, "args": args})
    };
    for step in 0..STEPS {
        let (start, host) = (1_700_000_000_000_000 + step * OPS * 100, (4000, 4000));
        events.push(slice(
            "user_annotation",
            &format!("ProfilerStep#{step}"),
            host,
            start,
            OPS * 100,
            json!({}),
        ));
        for op in 0..OPS {
            let (at, id, is_collective) =
                (start + op * 100 + 1, step * OPS + op + 1, op % 30 == 29);
            let shapes = json!({"External id": id, "Input Dims": [[op, 768], [768, 768]], "Input type": ["float", "float"]});
            events.push(slice(
                "cpu_op",
                &format!("aten::outer{}", op % 40),
                host,
                at,
                80,
                shapes.clone(),
            ));
            events.push(slice("cpu_op", &format!("aten::op{}", op % 40), host, at + 5, 60, shapes));
            events.push(slice(
                "cuda_runtime",
                "cudaLaunchKernel",
                host,
                at + 10,
                8,
                json!({"External id": id, "cbid": 211, "correlation": id}),
            ));
            let (name, stream) = match is_collective {
                true => ("ncclKernel_AllReduce_RING_LL_Sum_float(ncclDevComm*)".into(), 20),
                false => (
                    format!(
                        "void at::native::vectorized_elementwise_kernel<4, Functor{}<float>>(int)",
                        op % 40
                    ),
                    7,
                ),
            };
            let args = json!({
                "External id": id, "queued": 0, "device": 0, "context": 1, "stream": stream, "correlation": id,
                "registers per thread": 32, "shared memory": 0, "grid": [op + 1, 1, 1], "block": [128, 1, 1],
            });
            let delay = random.u64(20..40);
            let length = if is_collective { 300 - delay } else { random.u64(10..70) };
            events.push(slice("kernel", &name, (0, stream), at + delay, length, args));
            for (phase, (pid, tid), ts) in [("s", host, at + 10), ("f", (0, stream), at + delay)] {
                events.push(json!({"ph": phase, "id": id, "pid": pid, "tid": tid, "ts": ts, "cat": "ac2g", "name": "ac2g", "bp": "e"}));
            }
        }
    }
    let events: Vec<_> = events.iter().map(Value::to_string).collect();
    let trace = format!(
        "{{\"distributedInfo\": {{\"rank\": {rank}}},\n\"traceEvents\": [\n{}\n]}}",
        events.join(",\n")
    );
    std::fs::write(folder.join(format!("rank{rank}.json")), trace).expect("disk space");
}
