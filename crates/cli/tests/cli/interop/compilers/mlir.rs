//! `report` and `diff` on what mlir-opt prints.

use super::{RELEASES, count_of, shell, with_programs};
use crate::logs::{changes, data, difference, matches};
use crate::tool::*;

const PIPELINE: &str =
    "symbol-dce,func.func(cse,lower-affine),cse,func.func(canonicalize),symbol-dce";

fn opt(release: u32, pipeline: &str, flags: &str) -> String {
    let pipeline =
        if release > 15 { format!("builtin.module({pipeline})") } else { pipeline.into() };
    let flags = flags.replace("--ir", "--mlir-print-ir");
    format!(
        "LLVM_DISABLE_SYMBOLIZATION=1 mlir-opt-{release} loops.mlir --pass-pipeline='{pipeline}' {flags}"
    )
}

/// As `FLAG FUNCTION`, since the passes' classes were renamed between the releases.
fn by_flag(mut changes: Vec<String>) -> Vec<String> {
    for change in &mut changes {
        *change = change.split_once('(').unwrap().1.replace(')', "");
    }
    changes.sort();
    changes
}

#[test]
fn every_way_of_printing_gives_the_same_changes() {
    // These are the passes that MLIR itself prints with `-after-change`.
    let expected = ["canonicalize one", "cse one", "cse two", "lower-affine two"];
    let ways = [
        "--ir-after-all",
        "--ir-before-all",
        "--ir-before-all --ir-after-all",
        "--ir-after-all --ir-after-change",
        "--ir-after-all --mlir-print-local-scope",
        "--ir-after-all --mlir-print-debuginfo",
        "--ir-after-all --mlir-print-op-generic",
        "--ir-after-all --ir-module-scope --mlir-disable-threading",
        "--ir-before-all --ir-module-scope --mlir-disable-threading",
    ];
    for release in RELEASES {
        for flags in ways {
            let tool = with_programs(&["loops.mlir"]);
            shell(&tool, &format!("{} > log 2>&1", opt(release, PIPELINE, flags)));
            assert_eq!(
                by_flag(changes(&tool, "log --function one|two")),
                expected,
                "{release} {flags}"
            );
            assert_eq!(by_flag(matches(&tool, "log --find scf.for")), ["lower-affine two +"]);
            assert!(alarms(&tool.report("log")).as_array().unwrap().is_empty());
        }
    }
    let tool = with_programs(&["loops.mlir"]);
    shell(&tool, &opt(22, PIPELINE, "--ir-after-all --ir-tree-dir=tree"));
    assert_eq!(by_flag(changes(&tool, "tree")), expected);
}

#[test]
fn compiles_that_part_may_meet_again() {
    let tool = with_programs(&["loops.mlir"]);
    let run = |release, pipeline, log| {
        shell(&tool, &format!("{} 2> {log}", opt(release, pipeline, "--ir-after-all")))
    };
    run(22, "symbol-dce,func.func(cse,canonicalize)", "both");
    run(22, "symbol-dce,func.func(canonicalize)", "one");
    let first = difference(&tool, "both one")["first"].clone();
    assert_eq!([&first["pass"], &first["subgraph"]], ["CSE (cse)", "one"]);
    assert_eq!(first["meets_after"], "Canonicalizer (canonicalize)");
    assert_eq!(first["ends_the_same"], true);

    run(15, "symbol-dce,func.func(lower-affine,cse)", "old");
    run(22, "symbol-dce,func.func(lower-affine,cse)", "new");
    assert!(difference(&tool, "old new")["first"].is_null());
}

#[test]
fn a_failure_names_the_pass_and_gives_its_input() {
    let faults = [
        ("test-pass-crash", "--ir-before-all"),
        ("test-pass-failure", "--ir-before-all --ir-after-failure"),
        ("test-pass-create-invalid-ir", "--ir-after-all --ir-module-scope"),
        ("test-pass-create-invalid-ir", "--ir-before-all"),
    ];
    for (pass, flags) in faults {
        let tool = with_programs(&["loops.mlir"]);
        let pipeline = format!("symbol-dce,lower-affine,func.func({pass})");
        let command = opt(22, &pipeline, &format!("{flags} --mlir-disable-threading"));
        shell(&tool, &format!("! {command} 2> log"));
        let failure = data(&tool, "log --save-input input.mlir", "pass_failure");
        assert!(failure["pass"].as_str().unwrap().ends_with(&format!("({pass})")), "{failure}");
        assert!(!shell(&tool, "mlir-opt-22 input.mlir").stdout.contains("affine.for"));
    }
}

#[test]
fn a_profile_of_actions_has_the_name_of_each_pass() {
    let tool = with_programs(&["loops.mlir"]);
    shell(&tool, &opt(22, PIPELINE, "--profile-actions-to=actions.json"));
    // Once on each of two functions, and once on the module.
    assert_eq!(count_of(&tool, "actions.json", "CSE"), 3);
    assert_eq!(count_of(&tool, "actions.json", "Canonicalizer"), 2);
    assert_eq!(count_of(&tool, "actions.json", "pass-execution"), 0);
    assert_eq!(tool.report("actions.json")["damage"]["notes"], serde_json::json!([]));
}
