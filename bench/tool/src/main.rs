//! The speed and memory of the tool: on a journal, beside the process that recorded it, and on
//! JSON, beside Python merely parsing the same file, or gzip merely testing it.
//!
//! `bench-tool [--without-python] [MEGABYTES...]` measures JSON of those sizes, by default 100 and
//! 1000. Python takes most of the time, and about eight times a trace's size in memory.
//! `bench-tool --only-gzip` measures only the gzipped trace.

mod gzip;
mod journal;
mod traces;
mod training;

use harness::{Results, build_tool, print_at_least, print_at_most};
use std::path::Path;
use std::process::Command;
use traces::Style;

const ROUNDS: usize = 3;
const PYTHON: &str = "json.load";
const PARSE: &str = "import json, os, sys; trace = json.load(open(sys.argv[1])); os._exit(0)";

fn main() {
    let mut arguments = std::env::args().skip(1).peekable();
    if arguments.next_if_eq(journal::RECORD).is_some() {
        let count = arguments.next().and_then(|count| count.parse().ok()).expect("a count");
        return journal::record(count, arguments.next().as_deref() == Some("abort"));
    }
    if arguments.next_if_eq("--only-gzip").is_some() {
        return gzip::compare(&build_tool());
    }
    let with_python = arguments.next_if_eq("--without-python").is_none();
    let mut sizes: Vec<u64> = arguments.map(|size| size.parse().expect("megabytes")).collect();
    if sizes.is_empty() {
        sizes = vec![100, 1000];
    }
    let tool = build_tool();
    let mut programs: Vec<(&str, &Path, &[&str])> =
        vec![("report", &tool, &["report"]), ("export", &tool, &["export", "-o", "/dev/null"])];
    if with_python {
        programs.push((PYTHON, Path::new("python3"), &["-c", PARSE]));
    }
    println!("Medians of {ROUNDS} runs. Times are CPU times, with the file in the page cache.");
    journal::compare(&tool);
    for style in [Style::Complete, Style::BeginEnd, Style::PyTorch] {
        compare(style, &sizes, &programs);
    }
    gzip::compare(&tool);
}

/// Runs every program on every size, all interleaved, and prints the figures.
fn compare(style: Style, sizes: &[u64], programs: &[(&str, &Path, &[&str])]) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let (mut subjects, mut slices) = (Vec::new(), Vec::new());
    for size in sizes {
        let file = folder.path().join(format!("{size}.json"));
        slices.push(traces::write(style, size * 1_000_000, &file).expect("disk space"));
        for (name, program, arguments) in programs {
            let mut command = Command::new(program);
            command.args(*arguments).arg(&file);
            subjects.push((format!("{name} {size}"), command));
        }
    }
    let results = Results::measure(ROUNDS, &mut subjects);
    let seconds = |name: &str, size: u64| results.median(&format!("{name} {size}"), "cpu_ms") / 1e3;
    for (&size, slices) in sizes.iter().zip(slices) {
        let memory = |name: &str| results.median(&format!("{name} {size}"), "peak_mb");
        println!("\n{style:?}, {size} MB, {slices} slices");
        for (name, ..) in programs {
            println!("  {name:<10} {:>7.2} s {:>7.0} MB", seconds(name, size), memory(name));
        }
        for &(name, ..) in programs {
            if name == PYTHON {
                let ratio = seconds(PYTHON, size) / seconds("report", size);
                print_at_least("json.load's time over report's", ratio, 3.0);
            } else {
                let limit = 64.0 + if name == "report" { 48e-6 * slices as f64 } else { 0.0 };
                print_at_most(&format!("{name}'s memory, MB"), memory(name), limit);
            }
        }
    }
    if let [first, .., last] = *sizes {
        let per_megabyte = |size| seconds("report", size) / size as f64;
        let growth = per_megabyte(last) / per_megabyte(first);
        print_at_most("report's time for each byte, last size over first", growth, 1.3);
    }
}
