//! Passes in the trace.

use crate::{DIR, Toy, assert_has};
use serde_json::json;
use test_support::{Run, Trace};

pub(crate) fn traced(toy: &Toy, mode: &str, variables: &[(&str, &str)]) -> Trace {
    let mut command = toy.command(mode, &["main"]);
    command.env("OV_SNIPPETS_ENABLE_MARKER", "1").env("DEBUGCAPS_TRACE", "trace.json");
    command.envs(variables.iter().copied()).succeeds();
    toy.0.trace("trace.json")
}

#[test]
fn each_pass_is_a_slice_with_its_subgraph_and_sizes() {
    let trace = traced(&Toy::new(), "plain", &[]);
    assert_eq!(trace.slices.len(), 30);
    let pass = trace.one("FuseAdds");
    assert_eq!(pass.args, json!({"subgraph": "main", "size_before": 3, "size_after": 2}));
    assert_eq!(pass.category, "debugcaps_snippets");
}

#[test]
fn a_dumped_pass_names_its_files_and_dumping_is_a_slice_of_its_own() {
    let toy = Toy::new();
    let settings = "passes=Check1,FuseAdds,final formats=text changed_only";
    let trace = traced(&toy, "plain", &[("OV_SNIPPETS_DUMP_LIR", settings)]);
    let args = &trace.one("FuseAdds").args;
    assert_eq!(args["text_in"], format!("{DIR}/lir_2_FuseAdds_text_in.txt"));
    assert_eq!(args["text_out"], format!("{DIR}/lir_3_FuseAdds_text_out.txt"));
    assert_eq!(args["diff_file"], format!("{DIR}/lir_3_FuseAdds.diff"));
    assert_eq!(args["diff"], toy.read("lir_3_FuseAdds.diff"));
    assert_eq!(
        trace.one("Check1").args,
        json!({"subgraph": "main", "size_before": 4, "size_after": 4, "changed": false})
    );
    let dumps = trace.named("dump IR");
    let paths: Vec<_> = dumps.iter().map(|slice| slice.path.as_str()).collect();
    assert_eq!(
        paths,
        ["Check1/dump IR", "Check1/dump IR", "FuseAdds/dump IR", "FuseAdds/dump IR", "dump IR"]
    );
    assert_eq!(dumps[4].args["text"], format!("{DIR}/lir_4_Final_text.txt"));
}

#[test]
fn the_size_of_dumped_text_is_its_lines() {
    let trace = traced(&Toy::new(), "text", &[("OV_SNIPPETS_DUMP_LIR", "passes=outer")]);
    let outer = &trace.one("Outer").args;
    assert_eq!((&outer["size_before"], &outer["size_after"]), (&json!(3), &json!(2)));
    assert_has(outer["diff"].as_str().unwrap(), "\n-nop\n");
    assert_eq!(trace.one("../Inner").args, json!({"subgraph": "main"}));
}

#[test]
fn a_skipped_pass_is_an_instant() {
    let trace = traced(&Toy::new(), "plain", &[("DEBUGCAPS_PASS_LIMIT", "28")]);
    assert_eq!(trace.one("Check28").args["number"], 28);
    let skipped = trace.events("i", "pass skipped");
    assert_eq!(skipped.len(), 1);
    assert_eq!(skipped[0]["args"], json!({"pass": "Check29", "subgraph": "main", "number": 29}));
}
