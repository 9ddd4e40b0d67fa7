//! The answers that lead a report.

mod agreement;
mod asking;
mod causes;
mod chores;
mod devices;
mod job;
mod lineage;
mod loops;
mod python;
pub(crate) mod ranks;
mod simulated;
mod steps;

use crate::tool::*;
use serde_json::{Value, json};

/// A trace as PyTorch's profiler writes it. Times are microseconds.
#[derive(Default)]
pub(crate) struct Torch(pub(crate) Vec<Value>);

impl Torch {
    pub(crate) fn host(&mut self, category: &str, name: &str, ts: i64, dur: i64) -> &mut Value {
        self.0.push(with(slice(name, ts, dur), json!({"cat": category, "pid": 40, "tid": 40})));
        self.0.last_mut().unwrap()
    }

    pub(crate) fn step(&mut self, number: i64, ts: i64, dur: i64) {
        self.host("user_annotation", &format!("ProfilerStep#{number}"), ts, dur);
    }

    /// A kernel, and a launch of 5 µs if that has a time.
    pub(crate) fn kernel(
        &mut self,
        name: &str,
        launch: Option<i64>,
        ts: i64,
        dur: i64,
    ) -> &mut Value {
        let id = self.0.len();
        if let Some(launch) = launch {
            self.host("cuda_runtime", "cudaLaunchKernel", launch, 5)["args"] =
                json!({"correlation": id});
        }
        let args = json!({"correlation": id, "device": 0, "stream": 7});
        self.0.push(with(
            slice(name, ts, dur),
            json!({"cat": "kernel", "pid": 0, "tid": 7, "args": args}),
        ));
        self.0.last_mut().unwrap()
    }

    /// A copy of `bytes`, with its launch.
    pub(crate) fn copy(&mut self, name: &str, launch: i64, ts: i64, dur: i64, bytes: u64) {
        let copy = self.kernel(name, Some(launch), ts, dur);
        copy["cat"] = "gpu_memcpy".into();
        copy["args"]["bytes"] = bytes.into();
    }

    pub(crate) fn tool(&self) -> Tool {
        Tool::with(list(&self.0))
    }

    /// As a rank whose machine's clock is `ahead`.
    pub(crate) fn of_rank(&self, rank: i64, ahead: i64) -> String {
        let anchor = 1_700_000_000_000_000_000 + ahead * 1000;
        json!({"distributedInfo": {"rank": rank}, "baseTimeNanoseconds": anchor, "traceEvents": self.0}).to_string()
    }
}

#[track_caller]
pub(crate) fn finding<'a>(report: &'a Value, kind: &str) -> &'a Value {
    let findings = report["findings"].as_array().unwrap();
    findings
        .iter()
        .find(|it| it["kind"] == kind)
        .unwrap_or_else(|| panic!("no {kind} in {findings:?}"))
}

#[track_caller]
pub(crate) fn headline(report: &Value, kind: &str) -> String {
    finding(report, kind)["headline"].as_str().unwrap().into()
}

/// One key of each object in a list.
pub(crate) fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

/// A folder `job` with a file for each rank.
pub(crate) fn folder(ranks: &[Torch]) -> Tool {
    let tool = Tool::new();
    std::fs::create_dir(tool.folder.path("job")).unwrap();
    for (rank, torch) in (0..).zip(ranks) {
        tool.write(&format!("job/rank{rank}.json"), torch.of_rank(rank, 0));
    }
    tool
}

/// The ranks that a report says hold the others back.
pub(crate) fn stragglers(report: &Value) -> Vec<u64> {
    let ranks = finding(report, "ranks")["data"]["ranks"].as_array().unwrap().iter();
    let late = ranks.filter(|rank| rank["is_straggler"] == true);
    let mut late: Vec<_> = late.map(|rank| rank["rank"].as_u64().unwrap()).collect();
    late.sort_unstable();
    late
}

pub(crate) fn has(report: &Value, kind: &str) -> bool {
    report["findings"].as_array().unwrap().iter().any(|finding| finding["kind"] == kind)
}
