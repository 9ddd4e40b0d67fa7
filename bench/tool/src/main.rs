//! The speed and memory of the tool, beside Python merely parsing the same file.
//!
//! `bench-tool [MEGABYTES...]` measures traces of those sizes, by default 100 and 1000. Python
//! needs about eight times a trace's size in memory.

mod traces;

use harness::{Results, print_at_least, print_at_most};
use std::path::{Path, PathBuf};
use std::process::Command;
use traces::Style;

const ROUNDS: usize = 3;
const PARSE: &str = "import json, os, sys; trace = json.load(open(sys.argv[1])); os._exit(0)";

fn main() {
    let sizes = std::env::args().skip(1).map(|size| size.parse().expect("a size in megabytes"));
    let mut sizes: Vec<u64> = sizes.collect();
    if sizes.is_empty() {
        sizes = vec![100, 1000];
    }
    let tool = build_tool();
    println!("Medians of {ROUNDS} runs. Times are CPU times, with the file in the page cache.");
    for style in [Style::Complete, Style::BeginEnd, Style::PyTorch] {
        let per_megabyte: Vec<_> =
            sizes.iter().map(|&size| measure(&tool, style, size) / size as f64).collect();
        if let [smallest, .., largest] = per_megabyte[..] {
            print_at_most(
                "report's time for each byte, last size over first",
                largest / smallest,
                1.3,
            );
        }
    }
}

fn build_tool() -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let status = Command::new(env!("CARGO"))
        .args(["build", "--release", "--package", "debugcaps-cli", "--target-dir", "target"])
        .current_dir(&root)
        .status();
    assert!(status.expect("Cargo starts").success(), "the tool does not build");
    root.join("target/release/debugcaps")
}

/// Prints the figures for one trace, and returns the time of `report`.
fn measure(tool: &Path, style: Style, megabytes: u64) -> f64 {
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    let slices = traces::write(style, megabytes * 1_000_000, file.path()).expect("disk space");
    let subject = |name: &str, program: &Path, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(arguments).arg(file.path());
        (name.to_owned(), command)
    };
    let mut subjects = [
        subject("json.load", Path::new("python3"), &["-c", PARSE]),
        subject("report", tool, &["report"]),
        subject("export", tool, &["export", "-o", "/dev/null"]),
    ];
    let results = Results::measure(ROUNDS, &mut subjects);
    let seconds = |name: &str| results.median(name, "cpu_ms") / 1e3;
    let memory = |name: &str| results.median(name, "peak_mb");
    println!("\n{style:?}, {megabytes} MB, {slices} slices");
    for (name, _) in &subjects {
        println!("  {name:<10} {:>7.2} s {:>7.0} MB", seconds(name), memory(name));
    }
    print_at_least("json.load's time over report's", seconds("json.load") / seconds("report"), 3.0);
    for name in ["report", "export"] {
        print_at_most(&format!("{name}'s memory, MB"), memory(name), 64.0 + 48e-6 * slices as f64);
    }
    seconds("report")
}
