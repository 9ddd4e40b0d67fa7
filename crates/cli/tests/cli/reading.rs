//! Traces as producers write them, as people save them, and as crashes leave them.

use crate::tool::*;
use serde_json::{Value, json};
use std::io::Write;
use std::process::Stdio;

#[test]
fn every_form_of_a_trace_gives_the_same_report() {
    let events = [slice("outer", 10, 50), slice("ïnner", 20, 5)];
    let [a, b] = events.each_ref().map(Value::to_string);
    let object = json!({"before": {"ph": 1}, "traceEvents": events, "z": [1]});
    let pretty = serde_json::to_string_pretty(&object).unwrap();
    let utf16 = "\u{feff}".encode_utf16().chain(pretty.encode_utf16()).flat_map(u16::to_le_bytes);
    let halves = pretty.as_bytes().split_at(40);
    let as_strings = r#"[{"ph":"X","pid":"1","tid":"1","name":"outer","ts":"10","dur":"5e1"},
        {"ph":"X","pid":1.0,"tid":1,"name":"\u00efnner","ts":2.0E+1,"dur":5.0000001}]"#;
    let forms: [(&str, Vec<u8>); 15] = [
        ("object", object.to_string().into()),
        ("Windows line ends", pretty.replace('\n', "\r\n").into()),
        ("byte order mark", format!("\u{feff}{pretty}").into()),
        ("UTF-16", utf16.collect()),
        ("gzip", gzip(pretty.as_bytes())),
        ("gzip in two parts", [gzip(halves.0), gzip(halves.1)].concat()),
        ("zstd", zstd(pretty.as_bytes())),
        ("zstd in two parts", [zstd(halves.0), zstd(halves.1)].concat()),
        ("no closing bracket", format!("[{a},{b},").into()),
        ("trailing comma", format!("[{a},{b},]").into()),
        ("empty last event", format!("[{a},{b},{{}}]").into()),
        ("one event a line", format!("{a}\n{b}\n").into()),
        ("two lists", format!("[{a}]\n[{b}]").into()),
        ("two objects", format!(r#"{{"traceEvents":[{a}]}}{{"traceEvents":[{b}]}}"#).into()),
        ("numbers as strings", as_strings.into()),
    ];
    let expected = Tool::with(list(&events)).report("in.json");
    assert_eq!(row(&expected, "outer")["self_ns"], 45_000);
    for (form, content) in forms {
        let report = Tool::with(content).report("in.json");
        assert_eq!(report["names"], expected["names"], "{form}");
        assert_eq!(report["damage"], expected["damage"], "{form}");
    }
}

#[test]
fn lines_of_a_log_before_the_trace_are_passed_over() {
    let trace = json!({"baseTimeNanoseconds": 5, "traceEvents": [slice("a", 1, 2)]});
    let report = Tool::with(format!("[INFO] starting\nwarm-up done\n{trace:#}")).report("in.json");
    assert_eq!((&report["slices"], &report["start_unix_ns"]), (&json!(1), &json!(1005)));
    assert_eq!(report["damage"]["notes"], json!(["ignored 29 bytes of text before the trace"]));
}

#[test]
fn lines_of_a_log_after_the_trace_are_not_damaged_events() {
    let events = [slice("a", 1, 2)];
    for trace in [list(&events), json!({"traceEvents": events}).to_string()] {
        let report = Tool::with(trace + "\n[INFO] done\nexit 0\n").report("in.json");
        assert_eq!(json!([report["slices"], report["damage"]["skipped_events"]]), json!([1, 0]));
        assert_eq!(report["damage"]["notes"], json!(["ignored 19 bytes of text after the trace"]));
    }
}

#[test]
fn a_trace_can_come_through_a_pipe() {
    let tool = Tool::new();
    let mut command = tool.command("export - -o out.json");
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&gzip(list(&[slice("a", 1, 2)]).as_bytes())).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(spans(&tool.folder.trace("out.json")), [("a", 1, 3)]);
}

#[test]
fn awkward_names_round_trip() {
    let tool = Tool::with(list(&AWKWARD_NAMES.map(|name| slice(name, 0, 1))));
    let (trace, report) = (tool.export("in.json"), tool.report("out.json"));
    for name in AWKWARD_NAMES {
        assert_eq!(trace.named(name).len(), 1);
        assert_eq!(row(&report, name)["count"], 1);
    }
}

#[test]
fn strings_that_were_never_escaped_are_kept_as_meant() {
    let cases: [(&[u8], &str); 5] = [
        (br"C:\Users\new\table.cpp", r"C:\Users\new\table.cpp"),
        (b"two\nlines\tand a tab", "two\nlines\tand a tab"),
        (b"caf\xe9", "caf\u{fffd}"),
        (br"half \ud83d a pair\n", "half \u{fffd} a pair\n"),
        (b"nul\0", "nul\0"),
    ];
    for (written, meant) in cases {
        let content = [br#"[{"ph":"X","ts":1,"dur":1,"name":""#, written, b"\"}]"].concat();
        let tool = Tool::with(content);
        assert_eq!(tool.export("in.json").slices[0].name, meant);
        assert_eq!(tool.report("in.json")["damage"]["repaired_events"], 1);
    }
}

#[test]
fn bare_nan_and_the_infinities_stay_distinct() {
    let tool = Tool::with(
        r#"{"loss":NaN,"traceEvents":[{"ph":"X","ts":1,"dur":1,"name":"a","args":
        {"a":NaN,"b":Infinity,"c":-Infinity,"d":[-nan,inf,-inf,],"e":None,"f":.5,"g":"NaN,]"}}]}"#,
    );
    let trace = tool.export("in.json");
    let (nan, up, down) = ("NaN", "Infinity", "-Infinity");
    let expected = json!({"a": nan, "b": up, "c": down, "d": [nan, up, down], "e": null, "f": 0.5, "g": "NaN,]"});
    assert_eq!(trace.one("a").args, expected);
    assert_eq!(trace.json["loss"], nan);
}

#[test]
fn damage_is_located_and_costs_only_its_own_events() {
    let lines = [
        r#"{"traceEvents":["#,
        r#"{"ph":"X","ts":1,"dur":1,"name":"first"},"#,
        r#"{"ph":"X","ts":2,"dur":1,"name":"brace","args":{"dims":[1,2},"n":{}}},"#,
        r#"{"ph":"X","dur":1,"name":"no time"},"#,
        r#"{"ph":"X","ts":3,"dur":1,"name":"second"},"#,
        r#"{"ph":"X","ts":4,"dur":1,"name":"bracket","args":{"dims":[1,2},"n":3}}"#,
        r#"],"baseTimeNanoseconds":7000}"#,
    ];
    let tool = Tool::with(lines.join("\n"));
    let outcome = tool.run("export in.json -o out.json");
    assert_has(&outcome.stderr, "in.json: skipped 3 damaged events");
    assert_has(&outcome.stderr, "line 3, byte 59: an event is not valid JSON");
    assert_has(&outcome.stderr, "line 4, byte 130: an event has no \"ts\"");
    let trace = tool.folder.trace("out.json");
    assert_eq!(trace.paths(), ["first", "second"]);
    assert_eq!(trace.json["baseTimeNanoseconds"], 7000);
    assert_eq!(trace.json["debugcapsInputs"][0]["damage"]["skipped_events"], 3);
}

fn numbered(count: i64) -> Vec<Value> {
    let args = |n| json!({"args": {"dims": [[n, 2], []], "note": "a \"quoted\" {brace} é"}});
    (0..count).map(|n| with(slice(&format!("s{n}"), n * 10, 5), args(n))).collect()
}

#[test]
fn a_file_cut_anywhere_keeps_every_whole_event() {
    let text = format!(r#"{{"traceEvents":{}}}"#, list(&numbered(3)));
    let ends: Vec<_> = text.match_indices("0}").map(|(at, _)| at + 2).collect();
    assert_eq!(ends.len(), 3);
    let tool = Tool::new();
    for length in (ends[0]..text.len()).step_by(3) {
        tool.write("in.json", &text.as_bytes()[..length]);
        let whole = ends.iter().filter(|&&end| end <= length).count();
        assert_eq!(tool.report("in.json")["slices"], whole, "cut at {length}");
    }
}

#[test]
fn events_cut_off_inside_a_list_do_not_swallow_the_rest() {
    let pair = format!(r#"{},{{"ph":"X","args":{{"dims":[1,"#, slice("a", 1, 1));
    let report = Tool::with(format!("[{}", pair.repeat(300))).report("in.json");
    assert_eq!(
        (&report["slices"], &report["damage"]["skipped_events"]),
        (&json!(300), &json!(300))
    );
}

#[test]
fn times_at_the_ends_of_the_range_do_not_overflow() {
    let far = 4_600_000_000_000_000;
    let events =
        [event("B", "a", -far), slice("a", far, far), slice("a", -far, far), event("B", "a", 0)];
    let tool = Tool::with(list(&events));
    assert_eq!(tool.report("in.json --tree --html page.html")["slices"], 4);
    tool.run("export in.json in.json --last 1s -o out.json");
    tool.run("diff in.json in.json");
}

#[test]
fn a_cut_off_compressed_file_keeps_what_it_holds() {
    let text = list(&numbered(20_000));
    for (format, packed) in [("gzip", gzip(text.as_bytes())), ("zstd", zstd(text.as_bytes()))] {
        let report = Tool::with(&packed[..packed.len() / 2]).report("in.json");
        assert!((6000..13_000).contains(&report["slices"].as_u64().unwrap()), "{format}");
        assert_has(&report["damage"]["notes"].to_string(), &format!("{format} data is cut off"));
    }
}

#[test]
fn a_file_that_unpacks_as_no_trace_does_is_refused() {
    let bomb = [zstd(b"SQLite format 3\0"), zstd(&[0; 1 << 20]).repeat(100_000)].concat();
    assert_has(&Tool::with(bomb).refuses("report in.json"), "limit of 500 times its size");
}

#[test]
fn quotes_and_paths_that_were_never_escaped_cost_no_event_and_no_anchor() {
    let names = [r#"say "hi""#, r#"getattr(self, "weight")"#, r"C:\temp\", r#"{"a": "b"}"#];
    for name in names {
        let tool = Tool::with(format!(
            r#"{{"traceName": "{name}",
            "traceEvents": [
              {{"ph": "X", "name": "{name}", "ts": 1, "dur": 5,
                "args": {{"group": , "at": "{name}", "size": 2}}}},
              {{"ph": "X", "name": "next", "ts": 7, "dur": 1}}
            ],
            "baseTimeNanoseconds": 9000}}"#
        ));
        let trace = tool.export("in.json");
        assert_eq!(trace.one(name).args, json!({"group": null, "at": name, "size": 2}));
        let report = tool.report("in.json");
        assert_eq!(
            json!([report["slices"], report["start_unix_ns"]]),
            json!([2, 10_000]),
            "{name}"
        );
        assert_eq!(report["damage"]["repaired_events"], 1, "{name}");
    }
}

#[test]
fn random_damage_spares_the_events_that_it_does_not_touch() {
    let mut random = fastrand::Rng::with_seed(7);
    let tool = Tool::new();
    // More than one buffer's worth, so that events and damage fall across its edges.
    let events: Vec<_> = numbered(3000).iter().map(Value::to_string).collect();
    for round in 0..12 {
        let (mut text, mut spared) = (b"[".to_vec(), Vec::new());
        for (n, event) in events.iter().enumerate() {
            let mut bytes = event.clone().into_bytes();
            let at = random.usize(1..bytes.len());
            match random.u32(0..30) {
                0 => bytes.truncate(at),
                1 => bytes[at] = random.u8(..),
                2 => bytes[at] = random.choice(*b"{}[]\",:\\").unwrap(),
                3 => _ = bytes.remove(at),
                _ => spared.push(format!("s{n}")),
            }
            text.extend(bytes);
            text.extend(if round % 2 == 0 { &b",\n"[..] } else { b"," });
        }
        tool.write("in.json", text);
        let trace = tool.export("in.json");
        let kept: std::collections::HashSet<_> = trace.slices.iter().map(|s| &s.name).collect();
        spared.retain(|name| !kept.contains(name));
        assert!(spared.is_empty(), "round {round} lost {spared:?}");
    }
}

#[test]
fn a_compressed_file_reads_on_many_cores_as_its_text_does_on_one() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut text = b"[".to_vec();
    for event in numbered(20_000) {
        let inner = vec![slice("inner {", 1, 1); random.usize(0..3)];
        let mut bytes = with(event, json!({"args": {"inner": inner}})).to_string().into_bytes();
        let at = random.usize(1..bytes.len());
        match random.u32(0..200) {
            0 => bytes.truncate(at),
            1 => bytes[at] = random.choice(*b"{}[\",:\\\xff").unwrap(),
            _ => {}
        }
        text.extend(bytes);
        text.extend(b",\n");
    }
    let outcome = |content: &[u8]| {
        let tool = Tool::with(content);
        let said = tool.run("export in.json -o out.json").stderr;
        (said, tool.read("out.json"))
    };
    let (said, written) = outcome(&text);
    assert_has(&said, "damaged events");
    for packed in [gzip(&text), zstd(&text)] {
        let (said_too, written_too) = outcome(&packed);
        assert_eq!(said_too, said);
        assert!(written_too == written);
    }
}

#[test]
fn a_file_that_is_no_trace_is_named_for_what_it_is() {
    let cases: [(&[u8], &str); 7] = [
        (b"\x7fELF\x02\x01\x01\0", "a program or library"),
        (b"PK\x03\x04", "a zip archive"),
        (b"<!DOCTYPE html><html>", "HTML or XML"),
        (b"PAR1\x15\0", "a Parquet table"),
        (br#"{"name":"x","version":"1"}"#, r#"no "traceEvents" list (it has name, version)"#),
        (br#"[{"a":1},2]"#, "a list of something other than events"),
        (b"name,count\nmatmul,3\n", "text that starts with `name,count`"),
    ];
    for (content, description) in cases {
        let message = Tool::with(content).refuses("report in.json");
        assert_has(&message, "cannot read in.json: this is not a Chrome trace");
        assert_has(&message, description);
    }
    let wrapped = Tool::with(r#"{"data":{"traceEvents":[{"ph":"i","ts":1}]}}"#);
    assert_has(&wrapped.refuses("report in.json"), "no \"traceEvents\" list at its top level");
    assert_has(&Tool::new().refuses("report absent.json"), "cannot read absent.json: No such file");
}

#[test]
fn an_empty_log_is_put_down_to_the_stream_that_was_kept() {
    let cure = "A compiler prints its dumps on stderr, so keep them with `2> FILE`";
    for content in ["", " \n"] {
        let tool = Tool::with(content);
        let message = tool.refuses("report in.json");
        assert_has(&message, &format!("cannot read in.json: the file is empty. {cure}"));
        assert_has(&tool.refuses("report in.json --find memcpy"), cure);
        assert_has(&tool.refuses("diff in.json in.json --function main"), cure);
    }
}

#[test]
fn a_log_of_torch_trace_is_named_though_it_holds_events() {
    let log = concat!(
        r#"V0102 10:11:12.131000 77 torch/_dynamo/utils.py:1500] {"chromium_event": {}, "has_payload": "0"}"#,
        "\n\t{\n\t\"name\": \"dynamo\", \"ts\": 1.5, \"ph\": \"B\"\n\t}\n",
    );
    let message = Tool::with(log).refuses("report in.json");
    assert_has(&message, "it is a log of TORCH_TRACE");
    assert_has(&message, "tlparse in.json");
}

#[test]
fn a_trace_with_no_events_is_still_a_trace() {
    for content in ["[]", r#"{"traceEvents":[]}"#] {
        let tool = Tool::with(content);
        assert_eq!(tool.report("in.json")["events"], 0);
        assert!(tool.export("in.json").slices.is_empty());
        tool.run("report in.json --html page.html");
    }
}

#[test]
fn limits_on_nesting_and_size_are_stated_and_kept() {
    let holding = |args: String| Tool::with(format!(r#"[{{"ph":"i","ts":1,"args":{args}}}]"#));
    let nested = |depth| holding("[".repeat(depth) + &"]".repeat(depth));
    assert_eq!(nested(99).report("in.json")["events"], 1);
    assert_has(&nested(100).refuses("report in.json"), "limit of 100 levels");
    assert_has(&nested(1_000_000).refuses("report in.json"), "line 1, byte 1");
    let long = |length| holding(format!("\"{}\"", "x".repeat(length)));
    assert_eq!(long((16 << 20) - 100).report("in.json")["events"], 1);
    assert_has(&long(16 << 20).refuses("report in.json"), "limit of 16 MiB");
}

#[test]
fn a_huge_member_beside_the_events_is_passed_over() {
    let (blob, events) = (r#"\"],"#.repeat(5 << 20), list(&[slice("a", 1, 1)]));
    let content = format!(r#"{{"systemTraceEvents":["{blob}"],"traceEvents":{events}}}"#);
    let report = Tool::with(content).report("in.json");
    assert_eq!(report["slices"], 1);
    assert_has(&report["damage"]["notes"].to_string(), "systemTraceEvents");
}

#[test]
fn a_phase_that_damage_has_left_among_the_outer_members_does_not_spoil_the_export() {
    let tool =
        Tool::with(format!(r#"{{"traceEvents":[{}],"ph":"f","args":[1}}"#, slice("a", 1, 1)));
    tool.export("in.json");
    assert_eq!(tool.report("out.json")["slices"], 1);
}
