//! How often `report` finds the cause that was planted in a simulated job.
//!
//! With the arguments `SEED FOLDER`, it writes that job's traces and prints what is true of it.

use harness::{build_tool, print_at_least, print_at_most};
use std::path::Path;
use std::process::Command;
use test_simulator::{Case, Score};

const SEEDS: std::ops::Range<u64> = 20_000..21_000;

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [] => score(),
        [seed, folder] => write(seed.parse().expect("SEED is a number"), Path::new(folder)),
        _ => panic!("usage: cargo xtask bench causes [SEED FOLDER]"),
    }
}

fn score() {
    let tool = build_tool();
    let score = Score::of(SEEDS, || Command::new(&tool));
    println!("{}\n\n{score}", score.mistakes.join("\n"));
    let all = score.all;
    let percent = |part: usize, whole: usize| 100.0 * part as f64 / whole as f64;
    let jobs = all.planted + all.healthy;
    print_at_least("% with the right first cause", percent(all.right_causes, all.planted), 95.0);
    print_at_least("% with its gain right too", percent(all.right_gains, all.planted), 90.0);
    print_at_most("% in which a wrong rank is named", percent(all.wrong_ranks, jobs), 1.0);
    print_at_most("% of healthy jobs with an alarm", percent(all.alarms, all.healthy), 1.0);
}

fn write(seed: u64, folder: &Path) {
    let case = Case::draw(seed);
    std::fs::create_dir_all(folder).and_then(|()| case.write(folder)).expect("FOLDER is writable");
    println!("{case}");
}
