//! `explain`, and tuning searches in `report`.

use crate::tool::*;
use debugcaps::tuning::{Checks, Constraints, Search, Stage, Verdict, check};
use serde_json::{Value, json};
use std::time::Duration;
use test_support::Run;

/// The exit status and the output.
fn explain(arguments: &str) -> (i32, String) {
    let outcome = Tool::new().command(&format!("explain rocmlir {arguments}")).outcome();
    (outcome.status.code().unwrap(), outcome.stdout + &outcome.stderr)
}

#[test]
fn a_refused_config_gets_every_broken_rule_and_suggestions_that_pass() {
    let target = "--arch gfx942:sramecc+:xnack- --type f16";
    let arguments = format!("{target} v4:64,64,8,16,16,32,8,1,1,2,0,0,1,1");
    let (status, text) = explain(&arguments);
    assert_eq!(status, 1);
    assert_has(&text, "is refused for f16 on gfx942 (MFMA): it breaks 3 rules");
    assert_has(&text, "but   mnPerXdl = 32, mPerWave = 16, nPerWave = 16");
    assert_has(&text, "v4:64,64,8,16,16,16,8,1,1,2,0,0,1,1  (mnPerXdl 32 -> 16)");

    let (status, text) = explain(&format!("{arguments} --json"));
    let json: Value = serde_json::from_str(&text).unwrap();
    assert_eq!((status, &json["valid"], &json["family"]), (1, &json!(false), &json!("mfma")));
    let rules = Vec::from_iter(json["broken"].as_array().unwrap().iter().map(|it| &it["rule"]));
    assert_eq!(rules, ["xdl-fits-wave", "xdl-divides-m-wave", "xdl-divides-n-wave"]);
    assert_eq!(json["broken"][1]["operands"]["mPerWave % mnPerXdl"], 16);
    assert_eq!([&json["fields"]["kpack"], &json["derived"]["blockSize"]], [8, 1024]);
    assert_eq!(json["nearest"][0]["changes"], json!({"mnPerXdl": 16}));
    for suggestion in json["nearest"].as_array().unwrap() {
        let (status, text) =
            explain(&format!("{target} {}", suggestion["config"].as_str().unwrap()));
        assert_eq!(status, 0, "{text}");
    }
}

#[test]
fn each_kind_of_answer_has_its_status_and_its_words() {
    let v4 = |shape| format!("v4:{shape},1,1,2,0,0,1,1");
    let (fit, huge) = (v4("64,64,8,32,32,16,8"), v4("256,256,8,128,128,16,16"));
    for (arguments, status, words) in [
        ("gfx1030 --type f32 64, 64, 64, 8, 2, 2", 0, "valid for f32 on gfx1030 (non-accel)"),
        ("gfx1030 --type f32 64,64,64,8,8,2", 1, "gemmMPerThread is not in the range [2, 4]: 8"),
        ("gfx1150 --type f32 v3:256,32,128,4,2,2,1,1,2", 1, "kPerBlock * mPerBlock = 128"),
        ("gfx90a --type f16 v3:64,64,8,32,16,4,1,3,2,1,1", 1, "gfx90a has schedules 1 to 2"),
        ("gfx1030 --type f32 -64,64,64,8,0,2", 1, "blockSize is not in the range [1, 65536]: -64"),
        ("gfx1030 --type f32 --json --perf_config=64,64,64,8,2,2", 0, "\"valid\""),
        (&format!("gfx942 --type f16 {huge}"), 1, "requires too much LDS"),
        (&format!("gfx1100 --type f32 {fit}"), 2, "f32 on gfx1100 is non-accel"),
        (&format!("gfx1100 --type f32 --family wmma {fit}"), 1, "no WMMA instruction for f32"),
        (&format!("MI300X --type f16 {fit}"), 0, "on gfx942"),
        (&format!("AMD-Instinct-MI250X/MI250 --type f16 {fit}"), 0, "on gfx90a"),
        ("Radeon_RX7900XTX --type f32 64,64,64,8,2,2", 0, "on gfx1100"),
        ("RX6800M --type f32 64,64,64,8,2,2", 2, "is not a chip"),
        ("gfx942 --type f16 gemm:v1:64,64,64,1,1,4,16,1,2,0,0", 2, "Triton-based successor"),
        ("gfx942 --type f16 missing.txt", 2, "nor a file"),
        (&format!("gfx999 --type f16 {fit}"), 2, "\"gfx999\" is not a chip"),
        (&format!("gfx942 --type f64 {fit}"), 2, "Use one of f32, f16"),
    ] {
        let outcome = explain(&format!("--arch {arguments}"));
        assert_eq!(outcome.0, status, "{arguments}: {}", outcome.1);
        assert_has(&outcome.1, words);
    }
}

const VALID: &str = "v4:64,64,8,32,32,16,8,1,1,2,0,0,1,1";
const BREAKS_THREE: &str = "v4:64,64,8,16,16,32,8,1,1,2,0,0,1,1";
const TOO_LARGE: &str = "v4:256,256,8,128,128,16,16,1,1,2,0,0,1,1";

fn explain_file(contents: impl AsRef<[u8]>, options: &str) -> (i32, String) {
    let tool = Tool::new();
    std::fs::write(tool.folder.path("list"), contents).unwrap();
    let command = format!("explain rocmlir --arch gfx942 --type f16 list {options}");
    let outcome = tool.command(command.trim()).outcome();
    (outcome.status.code().unwrap(), outcome.stdout + &outcome.stderr)
}

#[test]
fn a_file_of_configs_is_counted_by_rule_however_it_was_saved() {
    let list = format!("# tried\n{VALID}\n{BREAKS_THREE}\n\n{TOO_LARGE}\n{TOO_LARGE}\n");
    let (status, text) = explain_file(&list, "");
    assert_eq!(status, 1);
    assert_has(&text, "4 configs for f16 on gfx942 (MFMA): 1 valid, 3 refused\n");
    let json: Value = serde_json::from_str(&explain_file(&list, "--json").1).unwrap();
    let commonest =
        json!({"rule": "lds-fits", "count": 2, "first": 2, "line": 5, "config": TOO_LARGE});
    assert_eq!(json["rules"][0], commonest);
    assert_eq!([&json["rules"][2]["count"], &json["rules"][2]["first"]], [1, 0]);

    let windows = format!("\u{feff}{}", list.replace('\n', "\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let quoted = list.replace("v4", "  perf_config = \"v4").replace("1,1\n", "1,1\",\n");
    for saved in [windows.into(), utf16, quoted.into(), list.replace(',', ", ").into()] {
        assert_eq!(explain_file(saved, ""), (1, text.clone()));
    }
}

#[test]
fn a_tuning_databases_rows_are_judged_only_for_their_own_chip_and_type() {
    let row = |chip, problem, config| format!("{chip}\t304\t{problem} -m 64\t{config}\t1.5\n");
    let database = [
        "arch\tnumCUs\ttestVector\tperfConfig\tTFlops\n".into(),
        row("gfx942:sramecc+:xnack-", "-t f16", VALID),
        row("gfx942", "convfp16 -t 1", VALID),
        row("gfx942", "conv -t 1", TOO_LARGE),
        row("gfx942", "-t i8", TOO_LARGE),
        row("gfx950", "-t f16", TOO_LARGE),
    ];
    let (status, text) = explain_file(database.concat(), "");
    assert_eq!(status, 0, "{text}");
    assert_has(&text, "2 valid, 0 refused");
    assert_has(&text, "3 configs for another chip or type");
    assert_has(&text, "1 line with no config, from line 1");
    assert_has(&explain_file(&database[5], "").1, "Change --arch or --type");
}

#[test]
fn a_damaged_list_never_passes_and_every_config_in_it_is_accounted_for() {
    assert_eq!(explain_file("", "").0, 2);
    let mut random = fastrand::Rng::with_seed(32);
    let cut = |_| format!("{}\n", &VALID[..random.usize(3..VALID.len() - 1)]);
    let list: String = (0..200).map(cut).collect();
    let (status, text) = explain_file(format!("{VALID}\n{list}"), "");
    assert_eq!(status, 2);
    assert_has(&text, "1 valid, 0 refused, 200 not read");
    assert_has(&text, "Line 2: a v4 config for MFMA has 14 fields");
}

struct AtMost(u64);

impl Constraints<u64> for AtMost {
    fn check(&self, &tile: &u64, checks: &mut impl Checks) -> Verdict {
        check!(checks, "tile-fits", tile <= self.0)
    }
}

fn tune(name: &str, limit: u64) {
    let search = Search::new(name);
    for tile in 1..=10 {
        match search.admit(&AtMost(limit), &tile) {
            Some(mut trial) if tile == 1 => trial.failed(Stage::Compile, AWKWARD_NAMES[6]),
            Some(trial) => trial.timed(Duration::from_micros(100 / tile)),
            None => {}
        }
    }
}

const RECORD: [(&str, &str); 2] = [("DEBUGCAPS_TUNING", "1"), ("DEBUGCAPS_TRACE", "in.json")];

#[test]
fn a_search_is_in_the_report_its_json_and_its_page() {
    let tool = Tool::new();
    tool.folder.run(&RECORD, || tune("gemm", 4));
    let text =
        tool.run("report in.json --html page.html").stdout + &tool.run("report in.json").stdout;
    let page = String::from_utf8(tool.read("page.html")).unwrap();
    for words in [
        "Tuning gemm: of 10 candidates, the winner is 4",
        "6 refused by tile-fits",
        "tile = 5, self.0 = 4",
        "1 failed at compile",
    ] {
        assert_has(&text, words);
        assert_has(&page, words);
    }
    assert!(!page.contains("<img src=x"));

    let finding = &tool.report("in.json")["findings"][0];
    assert_eq!([&finding["kind"], &finding["severity"]], ["tuning", "warning"]);
    let search = &finding["data"]["searches"][0];
    assert_eq!(["tried", "refused", "failed", "timed"].map(|key| &search[key]), [10, 6, 1, 3]);
    assert_eq!(search["fastest"][0], json!({"candidate": "4", "time_ns": 25_000}));
    assert_eq!(search["failures"][0]["error"], AWKWARD_NAMES[6]);
}

#[test]
fn a_search_with_no_timings_shows_its_own_reasons() {
    let tool = Tool::new();
    tool.folder.run(&RECORD, || {
        let search = Search::new("fuse");
        search.accept(&1);
        (5..8).for_each(|rank| search.refuse(&rank, format_args!("rank {rank} is over 4")));
    });
    let text = tool.run("report in.json").stdout;
    assert_has(&text, "3 refused, 0 failed and 1 accepted");
    assert_has(&text, "3 refused: rank 5 is over 4 (crates/cli/tests/cli/tuning.rs:");
    assert!(text.contains("such as 5") && !text.contains("needs"), "{text}");
}

#[test]
fn of_many_searches_the_one_with_no_survivor_comes_first() {
    let tool = Tool::new();
    tool.folder.run(&RECORD, || {
        AWKWARD_NAMES.iter().for_each(|name| tune(name, 10));
        tune("conv", 0);
    });
    let text = tool.run("report in.json").stdout;
    assert_has(&text, "11 tuning searches, 1 with no survivor");
    assert_has(&text, "Tuning conv: none of 10 candidates survived");
    assert_has(&text, "nearest misses");
    assert!(!text.contains('\u{1b}'));
    let searches = &tool.report("in.json")["findings"][0]["data"]["searches"];
    assert_eq!([&searches[0]["name"], &searches[10]["name"]], ["conv", AWKWARD_NAMES[9]]);
    assert_eq!(searches[0]["nearest_misses"].as_array().unwrap().len(), 5);
}

#[test]
fn the_events_of_the_first_release_are_read_in_any_order_and_beside_damaged_ones() {
    let instant =
        |name, args| with(event("i", name, 1), json!({"cat": "debugcaps_tuning", "args": args}));
    let tool = Tool::with(list(&[
        instant("tuning time", json!({"search": 1, "rank": 1, "candidate": "B", "time_ns": 9})),
        instant(
            "tuning summary",
            json!({"search": 1, "name": "old", "tried": 5, "refused": 3, "failed": 0, "timed": 2,
                   "untimed": 0, "winner": "A", "slowest_ns": 9, "elapsed_ns": 99, "untraced_steps": 0}),
        ),
        instant("tuning time", json!({"search": 1, "rank": 0, "candidate": "A", "time_ns": 7})),
        instant(
            "tuning refusals",
            json!({"search": 1, "rank": 0, "count": 3, "check": "fits", "condition": "m < 4",
                   "operands": "m = 8", "location": "a.rs:1", "candidate": "C"}),
        ),
        instant("tuning summary", json!({"search": 2, "tried": "many"})),
        instant("tuning failures", json!({"search": [], "count": -1})),
    ]));
    let text = tool.run("report in.json").stdout;
    assert_has(&text, "Tuning old: of 5 candidates, the winner is A");
    assert_has(
        &text,
        "3 refused by fits (a.rs:1)\n    needs   m < 4\n    such as C\n    where   m = 8",
    );
    assert_has(&text, "7 ns  A\n  9 ns  B");
}
