//! One input made clean.

use crate::tool::*;
use serde_json::{Value, json};
use std::io::Read;
use test_support::Trace;

#[test]
fn a_crossing_slice_moves_to_a_named_lane_and_takes_its_arrow_along() {
    let arrow =
        |phase, tid, ts| with(event(phase, "go", ts), json!({"id": 1, "tid": tid, "bp": "e"}));
    let tool = Tool::with(list(&[
        metadata("thread_name", json!({"name": "stream 7"})),
        metadata("debugcaps_track", json!({"kind": "device"})),
        with(slice("launch", 0, 2), json!({"tid": 2})),
        slice("a", 0, 5),
        slice("b", 3, 4),
        slice("touches", 5, 1),
        arrow("s", 2, 1),
        arrow("f", 1, 3),
    ]));
    let trace = tool.export("in.json");
    assert_eq!(spans(&trace), [("a", 0, 5), ("b", 3, 7), ("launch", 0, 2), ("touches", 5, 6)]);
    assert_eq!((trace.one("a").tid, trace.one("touches").tid), (1, 1));
    assert_eq!(trace.track_of(trace.one("b")), "stream 7 (overlap)");
    assert_eq!(trace.phase("f")[0]["tid"], trace.one("b").tid);
    assert_eq!(row(&tool.report("out.json"), "b")["track"], "device");
}

#[test]
fn random_slices_all_survive_and_a_second_export_changes_nothing() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..20 {
        let longest = random.i64(1..300);
        let mut expected: Vec<_> = (0..300)
            .map(|n| (format!("s{n}"), random.i64(0..500), random.i64(0..longest)))
            .collect();
        let events: Vec<_> =
            expected.iter().map(|(name, ts, dur)| slice(name, *ts, *dur)).collect();
        expected.sort();
        let expected = expected.iter().map(|(n, ts, dur)| (&**n, *ts as u64, (ts + dur) as u64));
        let tool = Tool::with(list(&events));
        let trace = tool.export("in.json");
        assert_eq!(spans(&trace), expected.collect::<Vec<_>>());
        tool.run("export out.json -o again.json");
        assert_eq!(tool.folder.trace("again.json").phase("X"), trace.phase("X"));
    }
}

#[test]
fn begins_and_ends_become_complete_events_in_any_file_order() {
    let mut events = [
        with(event("B", "outer", 0), json!({"tts": 10, "args": {"m": 1, "state": "new"}})),
        event("B", "inner", 2),
        json!({"ph": "E", "pid": 1, "tid": 1, "ts": 4}),
        with(event("E", "outer", 9), json!({"tts": 13, "args": {"state": "done"}})),
    ];
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..8 {
        let trace = Tool::with(list(&events)).export("in.json");
        assert_eq!(spans(&trace), [("inner", 2, 4), ("outer", 0, 9)]);
        assert_eq!(trace.one("outer").args, json!({"m": 1, "state": "done"}));
        assert_eq!(trace.events("X", "outer")[0]["tdur"], 3);
        assert!(trace.phase("E").is_empty());
        random.shuffle(&mut events);
    }
}

#[test]
fn what_never_ended_is_closed_at_the_last_time_and_marked() {
    let tool = Tool::with(list(&[
        event("E", "stray", 0),
        with(event("B", "begun", 1), json!({"args": {"m": 1}})),
        event("X", "no duration", 2),
        with(event("b", "request", 3), json!({"id": 5, "cat": "net"})),
        slice("done", 4, 6),
    ]));
    assert_has(&tool.run("export in.json -o out.json").stderr, "ignored 1 end event with no begin");
    let trace = tool.folder.trace("out.json");
    assert_eq!(spans(&trace), [("begun", 1, 10), ("done", 4, 10), ("no duration", 2, 10)]);
    assert_eq!(trace.one("begun").args, json!({"m": 1, "unfinished": true}));
    assert!(trace.one("no duration").is_unfinished() && !trace.one("done").is_unfinished());
    assert_eq!(trace.phase("b")[0]["args"]["unfinished"], true);
    assert_eq!((&trace.phase("e")[0]["ts"], &trace.phase("e")[0]["id"]), (&json!(10), &json!(5)));
}

#[test]
fn everything_else_passes_through() {
    let events = [
        metadata("process_sort_index", json!({"sort_index": 3})),
        with(event("C", "memory", 1), json!({"args": {"heap": 5, "stack": 1.5}})),
        with(event("s", "go", 1), json!({"id": "0xab", "cat": "c"})),
        with(event("i", "tick", 2), json!({"s": "g", "cname": "good"})),
        with(event("O", "snapshot", 3), json!({"id": 9, "args": {"big": u64::MAX}})),
        with(event("Z9", "unknown", 4), json!({"extra": [1, {"a": null}]})),
        json!({"ph": "c", "pid": 1, "tid": 1, "name": "no time"}),
        with(event("b", "async", 1), json!({"id2": {"local": "0x1"}})),
        with(event("e", "async", 2), json!({"id2": {"local": "0x1"}})),
    ];
    let input = json!({"traceEvents": events, "displayTimeUnit": "ns", "stackFrames": {"1": {}}});
    let tool = Tool::with(serde_json::to_string_pretty(&input).unwrap());
    let in_any_order = |mut trace: Value| {
        trace["traceEvents"].as_array_mut().unwrap().sort_by_key(|it| it["ph"].to_string());
        trace
    };
    assert_eq!(in_any_order(tool.export("in.json").json), in_any_order(input));
}

#[test]
fn string_and_huge_ids_become_numbers_and_live_on_as_names() {
    let on =
        |name, pid: Value, tid: Value| with(slice(name, 0, 5), json!({"pid": pid, "tid": tid}));
    let trace = Tool::with(list(&[
        on("a", json!("Spans"), json!("stream 7")),
        on("b", json!(1), json!(1_u64 << 40)),
        on("c", json!(1), json!(1_u64 << 41)),
        on("d", json!(1), json!(-1)),
    ]))
    .export("in.json");
    assert_eq!(trace.paths().len(), 4);
    let names = ["a", "b", "c", "d"].map(|name| trace.track_of(trace.one(name)));
    assert_eq!(names, ["stream 7", "1099511627776", "2199023255552", "-1"]);
    assert!(trace.slices.iter().all(|slice| slice.pid.max(slice.tid) < 1 << 31));
    assert_eq!(trace.phase("M")[0]["args"]["name"], "Spans");
}

#[test]
fn times_that_viewers_would_misread_are_shifted() {
    let trace = Tool::with(list(&[slice("early", -7, 10)])).export("in.json");
    assert_eq!(spans(&trace), [("early", 0, 10)]);
    let unix = r#"[{"ph":"X","name":"a","ts":1700000000000001.001,"dur":0.002}]"#;
    let trace = Tool::with(unix).export("in.json");
    assert_eq!((trace.one("a").start, trace.one("a").end), (1, 3));
    assert_eq!(trace.json["baseTimeNanoseconds"], 1_700_000_000_000_001_000_u64);
}

#[test]
fn the_output_is_gzipped_by_its_name_or_goes_to_a_pipe() {
    let tool = Tool::with(list(&[slice("a", 1, 2)]));
    tool.run("export in.json -o out.json.gz");
    let mut text = Vec::new();
    flate2::read::GzDecoder::new(&tool.read("out.json.gz")[..]).read_to_end(&mut text).unwrap();
    assert_eq!(Trace::parse(&text).paths(), ["a"]);
    assert_eq!(tool.run("export in.json -o -").stdout.as_bytes(), text);
}

#[test]
fn an_input_is_replaced_only_by_all_of_itself() {
    let sound = list(&[slice("a", 0, 5), slice("b", 3, 4)]);
    let tool = Tool::with(&sound);
    tool.write("cut.json", &sound[..sound.len() - 9]);
    tool.write("notes.txt", "hello");
    assert_has(&tool.refuses("export in.json --last 1us -o ./in.json"), "trimming would lose");
    assert_has(&tool.refuses("export cut.json -o cut.json"), "would be lost");
    assert_has(&tool.refuses("export cut.json notes.txt -o in.json"), "not a Chrome trace");
    assert_has(&tool.refuses("report in.json --html in.json"), "is the trace itself");
    assert_eq!(tool.read("in.json"), sound.as_bytes());
    tool.run("export in.json -o in.json");
    assert_eq!(tool.folder.trace("in.json").paths(), ["a", "b"]);
    assert_eq!(tool.folder.files(), ["cut.json", "in.json", "notes.txt"]);
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_halfway_leaves_the_old_file() {
    use test_support::Run;
    let content = list(&(0..5000).map(|n| slice("a", n, 1)).collect::<Vec<_>>());
    let tool = Tool::with(&content);
    let script = r#"trap "" XFSZ; ulimit -f 8; exec "$0" export in.json -o in.json"#;
    let mut shell = tool.folder.command("sh");
    let outcome = shell.args(["-c", script, env!("CARGO_BIN_EXE_debugcaps")]).outcome();
    assert_eq!(outcome.status.code(), Some(2));
    assert_has(&outcome.stderr, "cannot write in.json");
    assert_eq!(tool.read("in.json"), content.as_bytes());
    assert_eq!(tool.folder.files(), ["in.json"]);
}

#[cfg(target_os = "linux")]
#[test]
fn an_export_that_fails_or_is_killed_as_it_writes_leaves_only_the_old_file() {
    use std::os::unix::process::ExitStatusExt;
    use test_support::Run;
    use test_support::build::compile_c;
    let slices = (0..5000).map(|n| slice(&format!("s{n}"), n * n, 1));
    let tool = Tool::with(list(&slices.collect::<Vec<_>>()));
    let library = tool.folder.path("mortal.so");
    compile_c("crates/cli/tests/programs/libmortal.c", &library, &["-shared", "-fPIC"]);
    for name in ["out.json", "out.parquet", "out.pftrace"] {
        tool.write(name, "old");
        let script = format!(r#"ulimit -c 0; ulimit -f 8; exec "$0" export in.json -o {name}"#);
        let mut shell = tool.folder.command("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_debugcaps")]);
        assert_eq!(shell.outcome().status.code(), Some(2), "{name}");
        let killed = shell.env("LD_PRELOAD", &library).outcome();
        assert_eq!(killed.status.signal(), Some(libc::SIGXFSZ), "{name}");
        assert_eq!(tool.read(name), b"old");
    }
    let files = ["in.json", "mortal.so", "out.json", "out.parquet", "out.pftrace"];
    assert_eq!(tool.folder.files(), files);
}
