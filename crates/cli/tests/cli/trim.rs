//! Cutting a trace down to what a viewer can open.

use crate::tool::*;
use serde_json::json;
use std::io::Write;
use test_support::Trace;

/// Runs from 1000 to 1100 µs.
fn sample() -> Tool {
    let arrow = |phase, id, ts| with(event(phase, "go", ts), json!({"id": id, "bp": "e"}));
    Tool::with(list(&[
        metadata("thread_name", json!({"name": "main"})),
        slice("all", 1000, 100),
        slice("early", 1010, 10),
        event("B", "brief", 1040),
        event("E", "brief", 1042),
        slice("late", 1080, 15),
        event("i", "tick", 1050),
        with(event("C", "memory", 1090), json!({"args": {"value": 1}})),
        with(event("b", "request", 1005), json!({"id": 1})),
        with(event("e", "request", 1030), json!({"id": 1})),
        arrow("s", 1, 1015),
        arrow("f", 1, 1085),
        arrow("s", 2, 1041),
        arrow("f", 2, 1086),
    ]))
}

/// The phase and name of each event that is not metadata, with the id of an arrow, sorted.
fn kept(trace: &Trace) -> String {
    let events = trace.json["traceEvents"].as_array().unwrap().iter();
    let word = |e: &serde_json::Value| match e["ph"].as_str().unwrap() {
        "M" => None,
        phase @ ("s" | "f") => Some(format!("{phase}{}", e["id"])),
        _ => e["name"].as_str().map(str::to_owned),
    };
    let mut words: Vec<_> = events.filter_map(word).collect();
    words.sort();
    words.join(" ")
}

#[test]
fn each_option_keeps_whole_slices_pairs_and_arrows() {
    let tool = sample();
    for (options, expected) in [
        ("--from 35us", "all brief f2 late memory s2 tick"),
        ("--to 0.025ms", "all early request request"),
        ("--from 25us --to 45us", "all brief request request"),
        ("--last 15us", "all late memory"),
        ("--min-duration 10us", "all early f1 late memory request request s1"),
        ("--name ^(early|late)$", "early f1 late s1"),
    ] {
        let trace = tool.export(&format!("in.json {options}"));
        assert_eq!(kept(&trace), expected, "{options}");
        assert_eq!(trace.track_of(&trace.slices[0]), "main");
    }
    assert_eq!(spans(&tool.export("in.json --last 1us")), [("all", 1000, 1100)]);
}

#[test]
fn options_that_make_no_sense_are_refused() {
    let tool = sample();
    for (options, reason) in [
        ("--from 5", "give a unit"),
        ("--from 2us --to 1us", "--from is later than --to"),
        ("--from 1s", "past the end of the trace, which lasts 100 µs"),
        ("--last 1s --to 1s", "cannot be used with"),
        ("--name (", "unclosed group"),
    ] {
        assert_has(&tool.refuses(&format!("export in.json -o out.json {options}")), reason);
    }
    assert_eq!(tool.folder.files(), ["in.json"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_trace_far_larger_than_the_memory_allowed_is_summarised_and_cut() {
    use test_support::Run;
    let tool = Tool::new();
    let mut file =
        std::io::BufWriter::new(std::fs::File::create(tool.folder.path("in.json")).unwrap());
    let padding = "x".repeat(4000);
    for n in 0..30_000 {
        let (ts, dur) = (n * 100, if n % 1000 == 0 { 90 } else { 5 });
        writeln!(
            file,
            r#"{{"ph":"X","name":"op","ts":{ts},"dur":{dur},"args":{{"p":"{padding}"}}}},"#
        )
        .unwrap();
    }
    drop(file);
    let in_32_mb = |arguments: &str| {
        let script = format!(r#"ulimit -d 32000; exec "$0" {arguments}"#);
        tool.folder.command("sh").args(["-c", &script, env!("CARGO_BIN_EXE_debugcaps")]).succeeds()
    };
    assert_has(&in_32_mb("report in.json").stdout, "30,000 slices");
    in_32_mb("export in.json --last 1s --min-duration 50us -o out.json");
    assert_eq!(tool.folder.trace("out.json").slices.len(), 10);
}
