//! How the time of an IR dump grows with the IR, and the cost of a pass that is not dumped.

mod program;

use debugcaps::snippets::SWITCHES;
use harness::{Results, print_at_most, this_program};
use program::Program;
use std::hint::black_box;
use std::time::Instant;

const ROUNDS: usize = 7;
const SIZES: [usize; 2] = [10_000, 100_000];
/// A name, the settings, and what the pass does.
const DUMPS: [(&str, &str, &str); 7] = [
    ("text", "formats=text", "rewrite"),
    ("control_flow", "formats=control_flow", "rewrite"),
    ("data_flow", "formats=data_flow", "rewrite"),
    ("dot", "formats=dot", "rewrite"),
    ("diff, every tenth line new", "formats=text changed_only", "rewrite"),
    ("diff, neighbours swapped", "formats=text changed_only", "swap"),
    ("diff, all lines shuffled", "formats=text changed_only", "shuffle"),
];

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.as_slice() {
        [] => compare(),
        [_] => empty_passes(),
        [pass, size, ..] => dump(pass, size.parse().expect("a number of operations")),
    }
}

fn compare() {
    let mut subjects = Vec::new();
    for (name, settings, pass) in DUMPS {
        for size in SIZES {
            let mut command = this_program(&[pass, &size.to_string()]);
            command.env("OV_SNIPPETS_DUMP_LIR", format!("passes=all {settings}"));
            subjects.push((format!("{name} {size}"), command));
        }
    }
    for (name, variable, value) in [
        ("switched off", "OV_SNIPPETS_ENABLE_MARKER", "0"),
        ("another pass is dumped", "OV_SNIPPETS_DUMP_LIR", "passes=other"),
        ("marked", "OV_SNIPPETS_ENABLE_MARKER", "1"),
    ] {
        let mut command = this_program(&["empty"]);
        command.env(variable, value);
        subjects.push((name.into(), command));
    }
    let results = Results::measure(ROUNDS, &mut subjects);

    println!("CPU time of a process that dumps one pass, before and after; median of {ROUNDS}");
    let cpu = |name: &str| SIZES.map(|size| results.median(&format!("{name} {size}"), "cpu_ms"));
    for (name, ..) in DUMPS {
        let [small, large] = cpu(name);
        let peak = results.median(&format!("{name} {}", SIZES[1]), "peak_mb");
        println!("{name:<28} {small:>8.1} ms {large:>8.1} ms {peak:>6.0} MB");
    }
    println!("\nTen times the operations take this many times as long (quadratic would be 100)");
    for (name, ..) in DUMPS {
        let [small, large] = cpu(name);
        print_at_most(name, large / small, 15.0);
    }
    println!("\nAn empty pass");
    for (name, _) in &subjects[DUMPS.len() * SIZES.len()..] {
        println!("{name:<28} {:>8.1} ns", results.median(name, "pass_ns"));
    }
}

fn dump(pass: &str, size: usize) {
    let mut program = Program::random(size);
    SWITCHES.subgraph("main").required(pass, &mut program, |program| program.change(pass));
}

/// The best of many short batches, which other work on the machine does not lengthen.
fn empty_passes() {
    const PASSES: u32 = 500;
    let (subgraph, mut program) = (SWITCHES.subgraph("main"), Program::random(1));
    let batch = |_| {
        let start = Instant::now();
        for _ in 0..PASSES {
            black_box(&subgraph).optional("FuseLoops", &mut program, |ir| _ = black_box(ir));
        }
        start.elapsed()
    };
    let best = (0..100).map(batch).min().unwrap_or_default();
    println!("pass_ns {}", best.as_secs_f64() * 1e9 / f64::from(PASSES));
}
