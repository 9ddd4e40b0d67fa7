//! `report` and `diff` on what clang and opt print.

use super::{RELEASES, count_of, shell, with_programs};
use crate::logs::{changes, data, difference, matches};
use crate::tool::*;
use serde_json::json;
use std::collections::BTreeMap;

fn compile(tool: &Tool, release: u32, log: &str, flags: &str) {
    let flags = flags.replace("-print", "-mllvm -print");
    shell(tool, &format!("clang-{release} -O2 -c loops.c {flags} 2> {log}"));
}

/// How often each pass changed the IR. Those of the code generator have spaces in their names.
fn changed_by_us(tool: &Tool, log: &str) -> BTreeMap<String, u64> {
    let passes = data(tool, log, "passes")["passes"].as_array().unwrap().clone();
    let counts = passes
        .iter()
        .filter_map(|pass| Some((pass["name"].as_str()?.to_owned(), pass["changed"].as_u64()?)));
    counts.filter(|(name, count)| *count > 0 && !name.contains(' ')).collect()
}

fn changed_by_llvm(log: &str) -> BTreeMap<String, u64> {
    let mut counts = BTreeMap::new();
    for line in log.lines().filter(|line| !line.contains("omitted") && !line.contains("Manager")) {
        let dumped = line
            .strip_prefix("*** IR Dump After ")
            .and_then(|rest| Some(rest.split_once(" on ")?.0));
        let removed = line
            .strip_prefix("*** IR Pass ")
            .and_then(|rest| rest.strip_suffix(" invalidated ***"));
        if let Some(pass) = dumped.or(removed).filter(|pass| !pass.contains(' ')) {
            *counts.entry(pass.to_owned()).or_default() += 1;
        }
    }
    counts
}

#[test]
fn what_changed_is_what_llvm_itself_says() {
    for release in RELEASES {
        let tool = with_programs(&["loops.c"]);
        compile(&tool, release, "changed", "-print-changed");
        let expected = changed_by_llvm(&String::from_utf8(tool.read("changed")).unwrap());
        assert!(expected.values().sum::<u64>() > 50);
        assert_eq!(changed_by_us(&tool, "changed"), expected);

        // These logs do not say what changed. LLVM counts the removal of `square` for a later pass.
        let without_removal =
            |mut counts: BTreeMap<String, u64>| counts.remove("GlobalOptPass").map(|_| counts);
        for flags in [
            "-print-after-all -print-module-scope",
            "-print-before-all -print-module-scope",
            "-print-before-all -print-after-all",
        ] {
            compile(&tool, release, "all", flags);
            let mut ours = changed_by_us(&tool, "all");
            ours.retain(|pass, _| !pass.starts_with("InvalidateAnalysisPass"));
            assert_eq!(
                without_removal(ours),
                without_removal(expected.clone()),
                "{release} {flags}"
            );
        }

        // With dumps of loops alone, some runs cannot be judged, and none is judged wrongly.
        compile(&tool, release, "after", "-print-after-all");
        for pass in data(&tool, "after", "passes")["passes"].as_array().unwrap() {
            let name = pass["name"].as_str().unwrap();
            let least = pass["changed"].as_u64().unwrap_or(0);
            let possible = least..=least + pass["unknown"].as_u64().unwrap();
            assert!(
                name.contains(' ') || possible.contains(expected.get(name).unwrap_or(&0)),
                "{pass}"
            );
        }
    }
}

#[test]
fn find_names_a_pass_on_functions_and_a_pass_on_loops() {
    for release in RELEASES {
        for flags in
            ["-print-changed", "-print-after-all", "-print-after-all -print-module-scope -g"]
        {
            let tool = with_programs(&["loops.c"]);
            compile(&tool, release, "log", flags);
            assert_eq!(
                matches(&tool, "log --find x.i32> --function sum")[0],
                "LoopVectorizePass sum +"
            );
            assert_eq!(
                matches(&tool, "log --find call.*llvm.memset")[0],
                "LoopIdiomRecognizePass clear +"
            );
            assert_eq!(matches(&tool, "log --find call.*@square"), ["InlinerPass sum -"]);
            assert!(alarms(&tool.report("log")).as_array().unwrap().is_empty());
        }
    }
}

#[test]
fn two_compiles_part_at_the_pass_that_one_of_them_lacks() {
    for release in RELEASES {
        for flags in ["-print-changed", "-print-after-all", "-print-before-all"] {
            let tool = with_programs(&["loops.c"]);
            compile(&tool, release, "plain", flags);
            compile(&tool, release, "scalar", &format!("{flags} -fno-vectorize"));
            let first = difference(&tool, "plain scalar")["first"].clone();
            assert_eq!(
                [&first["pass"], &first["subgraph"]],
                ["LoopVectorizePass", "sum"],
                "{release} {flags}"
            );
            assert!(
                first["diff"]
                    .as_str()
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('-') && line.contains("<4 x i32>"))
            );

            compile(&tool, release, "no-calls", &format!("{flags} -mllvm -disable-loop-idiom-all"));
            let first = difference(&tool, "plain no-calls")["first"].clone();
            let mut suspects =
                first["or_passes"].as_array().unwrap().iter().chain([&first["pass"]]);
            assert!(
                suspects.any(|pass| pass == "LoopIdiomRecognizePass"),
                "{release} {flags} {first}"
            );
        }
    }
}

#[test]
fn names_and_debug_information_make_no_difference() {
    let tool = with_programs(&["loops.c"]);
    compile(&tool, 22, "plain", "-print-changed");
    compile(&tool, 22, "debug", "-print-changed -g");
    assert_eq!(difference(&tool, "plain debug")["first"], json!(null));

    compile(&tool, 22, "numbered", "-print-changed -emit-llvm");
    compile(&tool, 22, "named", "-print-changed -emit-llvm -fno-discard-value-names");
    assert_eq!(difference(&tool, "numbered named")["first"], json!(null));

    compile(&tool, 15, "old", "-print-changed");
    assert_eq!(difference(&tool, "old plain")["first"]["cause"], "inputs");
}

#[test]
fn a_builds_log_keeps_its_compiles_apart() {
    for flags in ["-print-changed", "-print-after-all", "-print-before-all"] {
        let tool = with_programs(&["loops.c"]);
        compile(&tool, 22, "once", flags);
        shell(
            &tool,
            "(echo 'make: Entering directory'; cat once; echo 'a.c:1:1: warning: unused'; cat once) > twice",
        );
        let mut again = changes(&tool, "twice");
        let first: Vec<_> = again.extract_if(.., |change| !change.ends_with(" #2")).collect();
        assert_eq!(first, changes(&tool, "once"), "{flags}");
        assert_eq!(again.len(), first.len());
    }
}

#[test]
fn a_crash_and_a_failed_verifier_name_the_pass_and_give_its_input() {
    let tool = with_programs(&["loops.c"]);
    shell(&tool, "clang-22 -O2 -S -emit-llvm -Xclang -disable-llvm-passes loops.c");
    let faults = [("trigger-crash-function", "crash"), ("trigger-verifier-error", "Verifier")];
    for (pass, word) in faults {
        for flags in ["-print-after-all", "-print-before-all", "-print-changed"] {
            let opt = "LLVM_DISABLE_SYMBOLIZATION=1 opt-22 -disable-output -verify-each";
            shell(
                &tool,
                &format!(
                    "! {opt} loops.ll -passes='function(sroa,{pass})' {flags} -print-module-scope 2> log"
                ),
            );
            let failure = data(&tool, "log --save-input input.ll", "pass_failure");
            assert!(
                failure["pass"].as_str().unwrap().to_lowercase().contains(&word.to_lowercase()),
                "{failure}"
            );
            assert_eq!(failure["subgraph"], "sum");

            // It is valid, it has been through the earlier pass, and it fails again.
            shell(
                &tool,
                &format!(
                    "{opt} input.ll -passes=verify && ! {opt} input.ll -passes='function({pass})'"
                ),
            );
            let input = String::from_utf8(tool.read("input.ll")).unwrap();
            let sum =
                input.split("define ").find(|function| function.contains("i32 @sum(")).unwrap();
            assert!(!sum.contains("alloca"), "{pass} {flags}");
        }
    }
}

#[test]
fn a_time_trace_has_the_names_of_the_code_generators_passes() {
    for release in RELEASES {
        let tool = with_programs(&["loops.c"]);
        compile(&tool, release, "log", "-ftime-trace -ftime-trace-granularity=0");
        let trace = String::from_utf8(tool.read("loops.json")).unwrap();
        for pass in ["Greedy Register Allocator", "Loop Strength Reduction"] {
            let runs = trace.matches(&format!("\"detail\":\"{pass}\"")).count() as u64;
            assert!(runs > 0);
            assert_eq!(count_of(&tool, "loops.json", pass), runs);
        }
        assert_eq!(count_of(&tool, "loops.json", "RunPass"), 0);
    }
}
