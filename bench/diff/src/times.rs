//! False alarms and detections, on real runs of the pipeline: on a quiet machine, and on one whose
//! cores are all wanted by other work that comes and goes.

use crate::pipeline::WHOLE_STEP;
use harness::{build_tool, this_program};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub(crate) const RECORD: &str = "record";
/// What gets more work. Each comparison has runs of its own.
const STAGES: [&str; 5] = ["none", "short", "medium", "long", WHOLE_STEP];
const COMPARISONS: usize = 20;
const RUNS: usize = 5;

pub(crate) fn measure() {
    let tool = build_tool();
    println!("Of {COMPARISONS} comparisons each, how many were: slower / uncertain / unchanged");
    for (machine, is_busy) in [("quiet", false), ("busy", true)] {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let path = |side: &str, run: usize| folder.path().join(format!("{side}-{run}.json"));
        under_load(is_busy, || {
            for run in 0..COMPARISONS * RUNS {
                for side in ["base"].into_iter().chain(STAGES) {
                    let mut program = this_program(&[RECORD, side]);
                    program.env("BENCH_MARKERS", "1").env("DEBUGCAPS_TRACE", path(side, run));
                    assert!(program.stderr(Stdio::null()).status().expect("it starts").success());
                }
            }
        });
        for (stage, runs) in
            STAGES.into_iter().flat_map(|stage| [1, 3, RUNS].map(|runs| (stage, runs)))
        {
            let mut counts = [0; 3];
            for first in (0..COMPARISONS).map(|it| it * RUNS) {
                let sides = ["base", stage]
                    .map(|side| (first..first + runs).map(|run| path(side, run)).collect());
                counts[verdict(&tool, sides, stage)] += 1;
            }
            println!("{machine:<6} slowed: {stage:<7} {runs} a side  {counts:?}");
        }
    }
}

/// That of the slowed stage, or else that of the whole comparison.
fn verdict(tool: &Path, [before, after]: [Vec<PathBuf>; 2], stage: &str) -> usize {
    let result =
        crate::json_of(Command::new(tool).arg("diff").args(before).arg("--after").args(after));
    let mut rows = result["names"].as_array().into_iter().flatten();
    let judged = rows.find(|row| row["name"] == stage).unwrap_or(&result);
    ["slower", "uncertain"].iter().position(|word| judged["verdict"] == *word).unwrap_or(2)
}

/// With two threads for each core, each busy for a random three quarters of the time.
fn under_load(is_busy: bool, work: impl FnOnce()) {
    let is_done = AtomicBool::new(false);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        for seed in 0..if is_busy { 2 * cores } else { 0 } {
            let (mut random, is_done) = (fastrand::Rng::with_seed(seed as u64), &is_done);
            scope.spawn(move || {
                while !is_done.load(Relaxed) {
                    let until = Instant::now() + Duration::from_millis(random.u64(..150));
                    while Instant::now() < until {}
                    std::thread::sleep(Duration::from_millis(random.u64(..50)));
                }
            });
        }
        work();
        is_done.store(true, Relaxed);
    });
}
