//! Searches, and their summaries as values, on stderr and in the trace.

use crate::assert_has;
use debugcaps::tuning::{Checks, Constraints, Search, Stage, Summary, Verdict, check};
use std::time::Duration;
use test_support::Sandbox;

const ON: (&str, &str) = ("DEBUGCAPS_TUNING", "1");

#[derive(Debug)]
struct Kernel {
    m: u64,
    n: u64,
    k: u64,
    atomics: bool,
}

struct Device {
    threads: u64,
    shared_bytes: u64,
    has_atomics: bool,
}

const DEVICE: Device = Device { threads: 1024, shared_bytes: 8192, has_atomics: false };
const FIRST_LINE: u32 = line!() + 3;
impl Constraints<Kernel> for Device {
    fn check(&self, it: &Kernel, checks: &mut impl Checks) -> Verdict {
        check!(checks, "f32-atomics", !it.atomics || self.has_atomics)?;
        check!(checks, "threads", it.m * it.n <= self.threads)?;
        check!(checks, "warps", it.n % 16 == 0)?;
        check!(checks, "shared-memory", (it.m + it.n) * it.k * 4 <= self.shared_bytes)
    }
}

fn kernel(index: u64) -> Kernel {
    let [m, n, k] = [index / 100, index / 10 % 10, index / 2 % 5].map(|step| (step + 1) * 8);
    Kernel { m, n, k, atomics: index % 2 == 1 }
}

/// Kernels with atomics would be the fastest.
fn time(kernel: &Kernel) -> Duration {
    let work = kernel.m * kernel.n * kernel.k + kernel.m;
    Duration::from_nanos(1_000_000_000 / work / if kernel.atomics { 2 } else { 1 })
}

fn tune(search: &Search, device: &Device, indexes: impl Iterator<Item = u64>) {
    for kernel in indexes.map(kernel) {
        if let Some(trial) = search.admit(device, &kernel) {
            trial.timed(time(&kernel));
        }
    }
}

fn summary_for(device: &Device) -> Summary {
    let search = Search::recorded("matmul");
    tune(&search, device, 0..1000);
    search.finish()
}

#[test]
fn a_thousand_candidates_show_counts_values_source_lines_and_the_winner() {
    let (mut counts, mut survivors) = ([0; 4], Vec::new());
    for it in (0..1000).map(kernel) {
        let broken = [it.atomics, it.m * it.n > 1024, it.n % 16 > 0, (it.m + it.n) * it.k > 2048];
        match broken.iter().position(|&is_broken| is_broken) {
            Some(first) => counts[first] += 1,
            None => survivors.push(it),
        }
    }
    survivors.sort_by_key(time);
    let winner = format!("{:?}", survivors[0]);

    let sandbox = Sandbox::new();
    let stderr = sandbox.run(&[ON], || tune(&Search::new("matmul"), &DEVICE, 0..1000)).stderr;
    let (summary, trace) = (summary_for(&DEVICE), sandbox.only_trace());
    let names = ["f32-atomics", "threads", "warps", "shared-memory"];
    for ((name, count), line) in names.into_iter().zip(counts).zip(FIRST_LINE..) {
        assert!(count > 0);
        assert_eq!(summary.refused_by(name), count);
        let printed =
            stderr.lines().find(|it| it.contains(&format!(" {count}  {name}: "))).unwrap();
        assert_has(printed, &format!("search.rs:{line})"));
        let events = trace.events("i", "tuning refusals");
        assert!(
            events.iter().any(|it| it["args"]["check"] == name && it["args"]["count"] == count)
        );
    }
    assert_has(&stderr, "where it.atomics = true, self.has_atomics = false");
    assert_has(&stderr, "where it.m * it.n = 1152, it.m = 16, it.n = 72, self.threads = 1024");
    assert_has(&stderr, &format!("winner: {winner}"));
    assert_eq!(trace.events("i", "tuning summary")[0]["args"]["winner"], winner);
    assert_eq!((summary.tried, summary.timed), (1000, survivors.len() as u64));
    let fastest: Vec<_> = summary.fastest.iter().map(|timing| timing.time).collect();
    assert_eq!(fastest, Vec::from_iter(survivors[..10].iter().map(time)));
    assert_eq!(summary.slowest.unwrap().time, time(survivors.last().unwrap()));
    assert_eq!(summary.nearest_misses, []);
}

#[test]
fn when_none_of_a_thousand_survives_the_nearest_misses_are_shown() {
    let summary = summary_for(&Device { shared_bytes: 700, ..DEVICE });
    assert_eq!((summary.refused, summary.survivors(), &summary.winner), (1000, 0, &None));
    let needed = summary.nearest_misses.iter().map(|miss| miss.operands()[0].1.to_string());
    assert_eq!(Vec::from_iter(needed), ["768", "1024", "1280", "1280", "1536"]);
    let text = summary.to_string();
    assert_has(&text, "no candidate survived");
    assert_has(&text, "nearest misses:\n    Kernel { m: 8, n: 16, k: 8, atomics: false }\n");
}

#[test]
fn failures_are_kept_apart_from_refusals_and_count_once() {
    let (search, fit) = (Search::recorded("failing"), kernel(10));
    let trial = || search.admit(&DEVICE, &fit).unwrap();
    for registers in [300, 310] {
        let error = format!("needs {registers} registers\nin gemm");
        let mut trial = trial();
        assert_eq!(trial.attempt(Stage::Compile, || Err::<(), _>(&error)), Err(&error));
        trial.failed(Stage::Launch, "no kernel");
        trial.timed(Duration::ZERO);
    }
    trial().failed(Stage::Launch, "error -54");
    trial().failed(Stage::Launch, "error -5");
    assert_eq!(trial().attempt(Stage::Verify, || Ok::<_, String>(7)), Ok(7));
    assert!(search.admit(&DEVICE, &kernel(11)).is_none());
    search.choose(&fit);

    let it = search.finish();
    assert_eq!([it.tried, it.refused, it.failed, it.timed, it.untimed], [6, 1, 4, 0, 1]);
    let failures = Vec::from_iter(it.failures.iter().map(|it| (it.stage, it.count)));
    assert_eq!(failures, [(Stage::Compile, 2), (Stage::Launch, 1), (Stage::Launch, 1)]);
    assert_eq!(it.failures[0].error, "needs 300 registers\nin gemm");
    assert_eq!(it.winner, Some(format!("{fit:?}")));
}

#[test]
fn threads_share_one_search() {
    let search = Search::recorded("matmul");
    std::thread::scope(|scope| {
        for first in 0..4 {
            let search = &search;
            scope.spawn(move || tune(search, &DEVICE, (first..1000).step_by(4)));
        }
    });
    let (shared, alone) = (search.finish(), summary_for(&DEVICE));
    let counts = |it: &Summary| Vec::from_iter(it.refusals.iter().map(|it| it.count));
    assert_eq!((shared.tried, shared.timed, counts(&shared)), (1000, alone.timed, counts(&alone)));
    assert_eq!(shared.winner, alone.winner);
}

#[test]
fn the_output_of_a_million_candidates_is_bounded_and_adds_up() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.run(&[ON], || {
        let search = Search::new("million");
        for index in 0..1_000_000 {
            let kernel = kernel(index % 1000);
            let Some(mut trial) = search.admit(&DEVICE, &kernel) else { continue };
            let build = || if index % 3 == 0 { Err(format!("bad x{index}")) } else { Ok(()) };
            if trial.attempt(Stage::Compile, build).is_ok() {
                trial.timed(time(&kernel));
            }
        }
        let it = search.finish();
        assert_eq!([it.tried, it.refused + it.failed + it.timed], [1_000_000; 2]);
        assert_eq!(it.failures.iter().map(|it| it.count).sum::<u64>(), it.failed);
    });
    assert!(outcome.stderr.lines().count() < 70, "{}", outcome.stderr);
    assert_has(&outcome.stderr, "at compile with other errors");
    let trace = sandbox.only_trace();
    let count = |key: &str| trace.events("i", "tuning summary")[0]["args"][key].as_u64().unwrap();
    assert_eq!(trace.named("compile").len(), 10_000);
    assert_eq!(count("untraced_steps"), count("failed") + count("timed") - 10_000);
}

#[test]
fn switched_off_there_is_no_output_and_the_summary_says_how_to_get_one() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.run(&[], || {
        let search = Search::new("quiet");
        assert!(search.admit(&DEVICE, &kernel(10)).is_some());
        assert!(search.admit(&DEVICE, &kernel(11)).is_none());
        let summary = search.finish();
        assert!(!summary.is_recorded);
        assert_eq!(summary.to_string(), "tuning quiet: to see why, set DEBUGCAPS_TUNING=1");
        assert_eq!(summary_for(&DEVICE).tried, 1000);
    });
    assert_eq!((outcome.stderr.as_str(), sandbox.files().len()), ("", 0));
}

#[test]
fn a_library_can_use_a_switch_of_its_own() {
    let stderr = Sandbox::new().run(&[], || tune(&Search::when(true, "own"), &DEVICE, 0..5)).stderr;
    assert_has(&stderr, "tuning own: 5 tried");
}

debugcaps::tuning::switches! {
    static OWN = prefix("MYLIB_"), feature("tuning-debug");
}

fn fuse(search: &Search) {
    for node in 0..10 {
        let name = format!("Add_{node}");
        match node {
            0..3 => _ = search.accept(&name),
            3..5 => search.refuse(&name, "not a constant\nof the graph"),
            _ => search.refuse(&name, format_args!("rank {node} is over 4")),
        }
    }
}

#[test]
fn a_search_with_no_timings_counts_the_reasons_that_it_is_given() {
    let sandbox = Sandbox::new();
    let stderr = sandbox.run(&[("MYLIB_TUNING", "1")], || fuse(&OWN.search("fuse"))).stderr;
    assert_has(&stderr, ": 7 refused, 0 failed, 3 accepted\n");
    assert_has(&stderr, "5  rank 5 is over 4  (crates/tuning/tests/tuning/search.rs:");
    assert_has(&stderr, "such as \"Add_5\"\n    2  not a constant  (");
    assert_has(&stderr, "where not a constant\\nof the graph");
    let trace = sandbox.only_trace();
    let commonest = &trace.events("i", "tuning refusals")[0]["args"];
    assert_eq!([&commonest["check"], &commonest["candidate"]], ["rank 5 is over 4", "\"Add_5\""]);

    let search = Search::recorded("fuse");
    fuse(&search);
    let summary = search.finish();
    assert_eq!([summary.tried, summary.refused, summary.survivors()], [10, 7, 3]);
    assert_eq!(["not a constant", "rank 9 is over 4"].map(|why| summary.refused_by(why)), [2, 5]);
}

#[test]
fn endless_kinds_of_reason_are_bounded_and_crowd_out_no_other_call() {
    let search = Search::recorded("fuse");
    (0..1000).for_each(|node| search.refuse(&node, format_args!("node_{node} is shared")));
    search.refuse(&1000, "too late");
    let summary = search.finish();
    assert_eq!((summary.refused, summary.refusals.len()), (1001, 64 + 2));
    assert_eq!(summary.refused_by("too late"), 1);
    assert_has(&summary.to_string(), "936  other reasons  (");
}

#[test]
fn a_librarys_own_prefix_is_the_only_one_that_it_obeys_or_recommends() {
    let outcome = Sandbox::new().run(&[ON], || eprintln!("{}", OWN.search("fuse").finish()));
    assert_has(&outcome.stderr, "tuning fuse: to see why, set MYLIB_TUNING=1");
    assert_has(&outcome.stderr, "nothing read it. This program reads MYLIB_TUNING");
}

#[test]
fn the_channel_gives_every_candidate() {
    let variables = [("DEBUGCAPS_DEBUG", "tuning")];
    let outcome = Sandbox::new().run(&variables, || tune(&Search::new("all"), &DEVICE, 0..20));
    let count = |words| outcome.stderr.matches(words).count();
    assert_eq!([count("\n"), count(" refused by "), count(" took ")], [20, 15, 5]);
}

#[test]
fn a_step_that_never_returns_names_its_candidate_in_the_trace() {
    let sandbox = Sandbox::new();
    sandbox.run(&[ON], || {
        let (search, kernel) = (Search::new("dies"), kernel(10));
        let dies = || -> Result<(), String> { std::process::exit(0) };
        search.admit(&DEVICE, &kernel).unwrap().attempt(Stage::Launch, dies).unwrap();
    });
    let trace = sandbox.only_trace();
    assert!(trace.one("launch").is_unfinished());
    assert_eq!(trace.one("launch").args["candidate"], format!("{:?}", kernel(10)));
}
