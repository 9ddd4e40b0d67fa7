//! Compiles real functions with Cranelift under each switch.

mod same_code;

use std::path::PathBuf;
use std::process::Command;
use test_support::{Run, Sandbox};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/sample.clif");

fn compile(folder: &Sandbox, file: &str) -> Command {
    let mut command = folder.command(test_support::build::example("compile"));
    command.arg(file);
    command
}

/// Compiles the sample, and gives its dumps in the order of their names.
fn dump(folder: &Sandbox, settings: &str) -> Vec<PathBuf> {
    let outcome = compile(folder, SAMPLE).env("OV_SNIPPETS_DUMP_LIR", settings).succeeds();
    assert_eq!(outcome.stderr, "");
    assert_eq!(outcome.stdout, compile(folder, SAMPLE).succeeds().stdout);
    let entries = folder.path("snippets_LIR_dump").read_dir().unwrap();
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

fn read(path: &PathBuf) -> String {
    std::fs::read_to_string(path).unwrap()
}

#[test]
fn the_final_dump_is_each_functions_machine_code() {
    let folder = Sandbox::new();
    let files = dump(&folder, "passes=final name_modifier=subgraph_name");
    let names: Vec<_> = files.iter().map(|file| file.file_name().unwrap()).collect();
    assert_eq!(
        names,
        ["scaled_sum_lir_0_Final_control_flow.xml", "u0_7_lir_1_Final_control_flow.xml"]
    );
    assert!(read(&files[0]).contains("name=\"ret") && !read(&files[0]).contains("iadd"));
}

#[test]
fn each_changing_pass_has_its_diff() {
    let folder = Sandbox::new();
    let files = dump(&folder, "passes=all formats=text changed_only name_modifier=subgraph_name");
    let diff = |pass: &str| {
        let end = format!("_{pass}.diff");
        files
            .iter()
            .find(|file| file.to_string_lossy().ends_with(&end))
            .map(read)
            .unwrap_or_default()
    };
    assert!(diff("eliminate_unreachable_code").contains("\n-block4:\n"));
    assert!(diff("remove_constant_phis").contains("\n+block1(v3: i32, v4: i32):\n"));
    assert!(diff("egraph").lines().any(|line| line.starts_with('+') && line.contains("ishl")));
    assert_eq!(diff("verify") + &diff("codegen"), "");
}

#[test]
fn cranelifts_timers_nest_in_the_passes() {
    let folder = Sandbox::new();
    compile(&folder, SAMPLE).env("OV_SNIPPETS_ENABLE_MARKER", "1").succeeds();
    let trace = folder.only_trace();
    for inner in [
        "codegen/VCode lowering",
        "codegen/Register allocation",
        "egraph/Egraph based optimizations",
    ] {
        let path = format!("Compilation passes/{inner}");
        assert_eq!(trace.paths().iter().filter(|found| **found == path).count(), 2, "{path}");
    }
    let args = &trace.named("eliminate_unreachable_code")[0].args;
    assert_eq!(args["subgraph"], "scaled_sum");
    assert_eq!((args["size_before"].as_u64(), args["size_after"].as_u64()), (Some(12), Some(11)));
}

#[test]
fn the_pass_limit_leaves_later_functions_unoptimised() {
    let folder = Sandbox::new();
    let code = |limit| compile(&folder, SAMPLE).env("DEBUGCAPS_PASS_LIMIT", limit).succeeds();
    let optimised = compile(&folder, SAMPLE).succeeds().stdout;
    assert_eq!(code("4").stdout, optimised);
    assert_ne!(code("0").stdout, optimised);
    assert!(code("1").stderr.contains("skipping pass 2: egraph on scaled_sum\n"));
}

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    let folder = Sandbox::new();
    for (text, cause) in [
        ("", "holds no function"),
        ("function %f() {\nblock0:\n  nonsense\n}", "line 3"),
        ("function %f() -> i32 {\nblock0:\n  return\n}", "must match function signature"),
    ] {
        std::fs::write(folder.path("bad.clif"), text).unwrap();
        let outcome =
            compile(&folder, "bad.clif").env("OV_SNIPPETS_DUMP_LIR", "passes=all").outcome();
        assert!(outcome.status.code() == Some(2) && outcome.stderr.contains(cause), "{outcome:?}");
    }
}

mod interop {
    use super::*;

    #[test]
    fn openvino_and_graphviz_read_every_dump() {
        let folder = Sandbox::new();
        let files = dump(&folder, "passes=all formats=all,dot");
        let (xml, dot): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|file| file.extension().unwrap() == "xml");
        assert_eq!((xml.len(), dot.len()), (52, 26));
        assert_eq!(
            test_support::interop::openvino_read_ir(&xml).succeeds().stdout.lines().count(),
            52
        );
        assert_eq!(Command::new("dot").arg("-Tsvg").args(dot).succeeds().stderr, "");
    }
}
