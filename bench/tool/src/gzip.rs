//! A report on a gzipped trace beside `gzip -t`, and selections beside that report.

use crate::training;
use harness::{Results, print_at_most};
use std::path::Path;
use std::process::Command;

const MEGABYTES: u64 = 600;
const PEER: &str = "gzip -t";
const PLAIN: &str = "report";
const SELECTIONS: [&str; 3] =
    ["report --step 10", "report --where op=aten::mm", "report --from 1us"];

pub(crate) fn compare(tool: &Path) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let file = folder.path().join("training.json.gz");
    let steps = training::write(MEGABYTES * 1_000_000, &file).expect("disk space");
    let subject = |name: &str, program: &Path, arguments: &str| {
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).arg(&file);
        (name.to_owned(), command)
    };
    let mut subjects = vec![subject(PEER, Path::new("gzip"), "-t"), subject(PLAIN, tool, PLAIN)];
    subjects.extend(SELECTIONS.map(|selection| subject(selection, tool, selection)));
    let results = Results::measure(crate::ROUNDS, &mut subjects);

    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    println!("\nTraining, {MEGABYTES} MB before gzip, {steps} steps, on {cores} cores");
    for (name, _) in &subjects {
        let [wall, cpu] = ["wall_ms", "cpu_ms"].map(|figure| results.median(name, figure) / 1e3);
        let memory = results.median(name, "peak_mb");
        println!("  {name:<28} {wall:>6.2} s elapsed {cpu:>6.2} s of CPU {memory:>6.0} MB");
    }
    let ratio = |name, peer| results.median(name, "wall_ms") / results.median(peer, "wall_ms");
    print_at_most("report / gzip -t, in elapsed time", ratio(PLAIN, PEER), 1.0);
    for selection in SELECTIONS {
        print_at_most(&format!("{selection} / report"), ratio(selection, PLAIN), 1.2);
    }
}
