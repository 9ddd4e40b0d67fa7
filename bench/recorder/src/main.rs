//! The cost of a range, beside its peers. `bench-recorder [ROUNDS]` times them all,
//! `bench-recorder instructions` counts with callgrind, and `bench-recorder SUBJECT COUNT` runs one.

mod counter;
mod subjects;
mod timing;

use harness::{Results, cpu_name, instructions, print_at_most, this_program};
use std::process::Command;

const MILLION: u64 = 1_000_000;
/// What is too cheap to time a million of.
const CHEAP: [&str; 3] = ["empty loop", "debugcaps, off", "tracing, filtered"];
const IDLE: [&str; 2] = ["idle layer, admitted", "idle layer, filtered"];
const SPANS: [&str; 2] = ["bare registry", "recording layer"];
const FLOOR: &str = "two counter reads";
const PLAIN: &str = "debugcaps";
const INTEGERS: &str = "debugcaps, 3 integers";
const NAMED: &str = "debugcaps, run-time name";
const NEW_NAMES: &str = "debugcaps, new names";
const THREADS: &str = "debugcaps, 2 threads";
const DEVICE: &str = "debugcaps, device range";
const OURS: [&str; 8] = [
    PLAIN,
    INTEGERS,
    "debugcaps, 2 integers, text",
    NAMED,
    NEW_NAMES,
    THREADS,
    "debugcaps, counter",
    DEVICE,
];
const FAST_PEERS: [&str; 3] = ["puffin", "fastrace", "measureme"];
const OTHER_PEERS: [&str; 2] = ["tracy-client", "tracing-chrome"];
/// puffin and fastrace are timed by the batch, so they have no tail.
const TAILED: [&str; 6] = [FLOOR, PLAIN, INTEGERS, "measureme", OTHER_PEERS[0], OTHER_PEERS[1]];

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.as_slice() {
        [subject, count] => subjects::run(subject, count.parse().expect("COUNT is a number")),
        [mode] if mode == "instructions" => count_instructions(),
        [rounds] => compare(rounds.parse().expect("ROUNDS is a number")),
        _ => compare(9),
    }
}

fn subject(name: &str, count: u64) -> (String, Command) {
    if name == "fastrace" {
        return (name.into(), fastrace(count));
    }
    let mut command = this_program(&[name, &count.to_string()]);
    command.env("BENCH_MARKERS", if OURS.contains(&name) { "1" } else { "0" });
    command.env("DEBUGCAPS_FILTER", if name == IDLE[1] { "warn" } else { "" });
    if name == SPANS[1] {
        command.env("DEBUGCAPS_TRACE", "trace.json");
    }
    (name.into(), command)
}

fn fastrace(count: u64) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["build", "--release", "--bin", "bench-fastrace"])
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    assert!(cargo.status().expect("Cargo starts").success(), "fastrace's subject does not build");
    let mut command =
        Command::new(std::env::current_exe().unwrap().with_file_name("bench-fastrace"));
    command.arg(count.to_string());
    command
}

/// The difference between a short run and a long one leaves out the start.
fn count_instructions() {
    const SHORT: u64 = 20_000;
    const LONG: u64 = 120_000;
    println!("{:<28} {:>12} {:>14}", "Instructions for each", "in the loop", "whole process");
    let ours = OURS.into_iter().filter(|&name| name != THREADS);
    for name in [CHEAP[0], CHEAP[1], FLOOR].into_iter().chain(ours).chain(["puffin", "measureme"]) {
        let each = |function| {
            let [short, long] =
                [SHORT, LONG].map(|count| instructions(&subject(name, count).1, function));
            (long - short) / (LONG - SHORT) as f64
        };
        println!("{name:<28} {:>12.0} {:>14.0}", each(Some("*::timing::time")), each(None));
    }
}

fn compare(rounds: usize) {
    let dearer = [&[FLOOR][..], &IDLE, &SPANS, &OURS, &FAST_PEERS, &OTHER_PEERS].concat();
    let cheap = CHEAP.map(|name| subject(name, 100 * MILLION));
    let mut subjects: Vec<_> =
        cheap.into_iter().chain(dearer.iter().map(|name| subject(name, MILLION))).collect();
    let results = Results::measure(rounds, &mut subjects);
    let long = Results::measure(3, &mut [PLAIN, NEW_NAMES].map(|name| subject(name, 10 * MILLION)));
    let mut tailed = TAILED.map(|name| subject(name, MILLION));
    tailed.iter_mut().for_each(|(_, command)| _ = command.env(timing::TAIL, "1"));
    let tails = Results::measure(rounds, &mut tailed);
    let nanos = |name| results.median(name, "ns");
    let (floor, ours) = (nanos(FLOOR), nanos(PLAIN));

    println!(
        "Medians of {rounds} runs on {}.\n\
         CPU and memory are the whole process's, for a million ranges.\n",
        cpu_name()
    );
    println!("{:<28} {:>9} {:>8} {:>8} {:>8}", "", "ns/range", "x floor", "CPU ms", "peak MB");
    CHEAP.iter().for_each(|name| println!("{name:<28} {:>9.2}", nanos(name)));
    for name in dearer {
        let [each, cpu, peak] =
            ["ns", "cpu_ms", "peak_mb"].map(|figure| results.median(name, figure));
        println!("{name:<28} {each:>9.2} {:>8.2} {cpu:>8.0} {peak:>8.1}", each / floor);
    }

    println!("\n{:<28} {:>12} {:>12}", "Single ranges, in ns", "99.99%", "longest");
    for name in TAILED {
        let [tail, longest] = ["ns", "longest"].map(|figure| tails.median(name, figure));
        println!("{name:<28} {tail:>12.0} {longest:>12.0}");
    }

    println!();
    let best_peer = nanos("puffin").min(nanos("measureme"));
    let cpu = |name| results.median(name, "cpu_ms");
    print_at_most("switched off / a filtered tracing span", nanos(CHEAP[1]) / nanos(CHEAP[2]), 1.0);
    print_at_most("static name / the floor", ours / floor, 1.35);
    print_at_most("static name / the better of puffin and measureme", ours / best_peer, 0.3);
    print_at_most("three integers / static name", nanos(INTEGERS) / ours, 1.25);
    print_at_most("device range / the floor", nanos(DEVICE) / floor, 4.4);
    print_at_most("run-time name / the floor", nanos(NAMED) / floor, 3.0);
    print_at_most("the slower of two threads / one thread", nanos(THREADS) / ours, 1.25);
    print_at_most(
        "whole-process CPU / tracing-chrome's",
        cpu(PLAIN) / cpu("tracing-chrome"),
        1.0 / 25.0,
    );
    let over_the_registry = |name| cpu(name) - cpu(SPANS[0]);
    print_at_most(
        "CPU that layer() adds to a registry / that tracing-chrome adds",
        over_the_registry(SPANS[1]) / over_the_registry("tracing-chrome"),
        0.1,
    );
    for (millions, runs) in [(1, &results), (10, &long)] {
        for name in [PLAIN, NEW_NAMES] {
            let extra = runs.median(name, "peak_mb") - results.median(FLOOR, "peak_mb");
            print_at_most(&format!("extra MB at {millions} million ranges: {name}"), extra, 32.0);
        }
    }
    print_at_most("first event, journal created, in ms", results.median(PLAIN, "first_ms"), 2.0);
}
