//! The tool on a journal, beside the process that recorded it.

use debugcaps::range;
use harness::{Results, print_at_most, this_program};
use std::path::Path;
use std::process::Command;

debugcaps::switch! {
    /// Record the benchmark's ranges.
    static MARKERS: bool = env("BENCH_MARKERS"), feature("marker");
}

/// The argument that makes this program record.
pub(crate) const RECORD: &str = "--record";
const RANGES: u64 = 3_000_000;
const HOST: &str = "record, and export at exit";

/// Records nested steps of ten ranges.
pub(crate) fn record(count: u64, is_killed: bool) {
    for step in 0..count / 10 {
        let _step = range!(MARKERS, "step", step);
        for _ in 0..3 {
            let _layer = range!(MARKERS, "layer");
            drop(range!(MARKERS, "matmul"));
            drop(range!(MARKERS, "softmax"));
        }
    }
    if is_killed {
        std::process::abort();
    }
}

fn recorder(count: u64, ending: &str) -> Command {
    let mut command = this_program(&[RECORD, &count.to_string(), ending]);
    command.env("BENCH_MARKERS", "1").env("DEBUGCAPS_MAX_SIZE", "1G");
    command
}

pub(crate) fn compare(tool: &Path) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let uses: [(&str, &[&str]); 5] = [
        ("report", &["report"]),
        ("export to JSON", &["export", "-o", "out.json"]),
        ("export, selecting", &["export", "-o", "out.json", "--from", "1us"]),
        ("export to Perfetto", &["export", "-o", "out.pftrace"]),
        ("export to Parquet", &["export", "-o", "out.parquet"]),
    ];
    let mut subjects = vec![(HOST.to_owned(), recorder(RANGES, "exit"))];
    for scale in [1, 10] {
        let trace = folder.path().join(scale.to_string());
        let _ = recorder(scale * RANGES, "abort").env("DEBUGCAPS_TRACE", &trace).status();
        for (name, arguments) in uses {
            let mut command = Command::new(tool);
            command.args(arguments).arg(trace.with_extension("journal"));
            subjects.push((format!("{name} {scale}"), command));
        }
    }
    let results = Results::measure(crate::ROUNDS, &mut subjects);
    let figure =
        |name: &str, scale: u64, figure| results.median(&format!("{name} {scale}"), figure);
    let host = results.median(HOST, "cpu_ms");
    println!(
        "\nA journal of 3 million ranges, and one of 30 million. To {HOST} takes {host:.0} ms."
    );
    println!(
        "  {:<20} {:>7} {:>7} {:>7} {:>12} {:>9}",
        "", "ms", "ratio", "MB", "10x: growth", "MB"
    );
    for (name, _) in uses {
        let [time, long, memory, more] =
            [(1, "cpu_ms"), (10, "cpu_ms"), (1, "peak_mb"), (10, "peak_mb")]
                .map(|it| figure(name, it.0, it.1));
        let (ratio, growth) = (time / host, long / time);
        println!("  {name:<20} {time:>7.0} {ratio:>7.2} {memory:>7.0} {growth:>12.1} {more:>9.0}");
    }
    print_at_most("report / the recording process", figure(uses[0].0, 1, "cpu_ms") / host, 1.0);
    print_at_most("export / the recording process", figure(uses[1].0, 1, "cpu_ms") / host, 1.5);
}
