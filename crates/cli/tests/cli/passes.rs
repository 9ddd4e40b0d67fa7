//! What `report` says of a compiler's passes.

use crate::tool::*;
use serde_json::{Value, json};
use test_support::Run;

fn compiled(arguments: &[&str], dump: &str) -> Tool {
    let tool = Tool::new();
    let mut command = tool.folder.command(test_support::build::example("planted"));
    command.env("OV_SNIPPETS_ENABLE_MARKER", "1").env("OV_SNIPPETS_DUMP_LIR", dump);
    command.env("DEBUGCAPS_TRACE", "in.json").args(arguments).outcome();
    tool
}

fn finding(tool: &Tool, file: &str, kind: &str) -> Value {
    let report = tool.report(file);
    let found = report["findings"].as_array().unwrap().iter().find(|found| found["kind"] == kind);
    found.map_or(Value::Null, |found| found["data"].clone())
}

#[test]
fn a_pass_is_charged_neither_dumps_nor_inner_passes() {
    let ours = |name, ts, dur, args| {
        with(slice(name, ts, dur), json!({"cat": "debugcaps_snippets", "args": args}))
    };
    let tool = Tool::with(list(&[
        ours("dump IR", 0, 10, json!({"pass": "Outer"})),
        ours("dump IR", 25, 5, json!({"pass": "Inner"})),
        ours("Inner", 20, 30, json!({"subgraph": "a", "size_before": 9, "size_after": 4})),
        ours("Outer", 0, 100, json!({"subgraph": "a", "changed": true})),
        with(ours("Inner", 10, 7, json!({"subgraph": "b"})), json!({"tid": 2})),
    ]));
    assert_eq!(
        finding(&tool, "in.json", "passes"),
        json!({"dump_ns": 15_000, "skipped": 0, "subgraphs": 2, "passes": [
            {"name": "Outer", "runs": 1, "time_ns": 60_000, "changed": 1, "size_change": null},
            {"name": "Inner", "runs": 2, "time_ns": 32_000, "changed": null, "size_change": -5},
        ]})
    );
}

#[test]
fn the_hint_on_dumps_has_the_prefix_of_the_switch_that_marked_the_passes() {
    let tool = compiled(&["wrong", "7"], "");
    tool.write("own.json", {
        let trace = std::fs::read_to_string(tool.folder.path("in.json")).unwrap();
        trace.replace("OV_SNIPPETS_", "MYLIB_")
    });
    let report = tool.run("report own.json").stdout;
    assert_has(&report, "also set MYLIB_DUMP_LIR=\"passes=all changed_only\".");
}

#[test]
fn the_page_shows_each_change_without_the_dump_files() {
    let tool = compiled(&["wrong", "7", "<b>main"], "passes=all changed_only");
    std::fs::remove_dir_all(tool.folder.path("snippets_LIR_dump")).unwrap();
    let printed = tool.run("report in.json").stdout;
    assert_has(&printed, "Passes made 5 changes to the IR");
    assert!(!printed.contains("+add"), "{printed}");

    tool.run("report in.json --html page.html");
    let page = String::from_utf8(tool.read("page.html")).unwrap();
    assert_has(&page, "Step7 on &lt;b&gt;main: size 4 → 5");
    assert_eq!(page.matches("<ins>+add 100</ins>").count(), 1);
    assert_eq!(page.matches("<ins>+add 0</ins>").count(), 4);
}

#[test]
fn a_long_diff_comes_whole_from_its_file_or_else_is_cut_at_a_line() {
    let tool = compiled(&["huge", "7"], "passes=step7 changed_only");
    let change = || finding(&tool, "in.json", "pass_changes")["changes"][0].clone();
    let file = change()["diff_file"].as_str().unwrap().to_owned();
    let whole = String::from_utf8(tool.read(&file)).unwrap();
    assert!(change()["diff"] == whole && change()["diff_is_cut"] == false);

    tool.write(&file, "--- before something else");
    let cut = change();
    let start = cut["diff"].as_str().unwrap();
    assert!(start.ends_with("+add 0\n") && whole.starts_with(start) && whole.len() > start.len());
    assert_eq!(cut["diff_is_cut"], true);
}

#[test]
fn without_dumps_it_says_how_to_get_diffs() {
    let tool = compiled(&["wrong", "0"], "");
    assert_eq!(finding(&tool, "in.json", "passes")["passes"].as_array().unwrap().len(), 11);
    assert_eq!(finding(&tool, "in.json", "pass_changes"), Value::Null);
    assert_has(&tool.run("report in.json").stdout, "passes=all changed_only");
}

#[test]
fn after_an_abort_the_journal_names_the_pass_and_its_input() {
    let tool = compiled(&["abort", "3"], "passes=all formats=text");
    let open = &finding(&tool, "in.json.journal", "ending")["threads"][0]["open"][0];
    assert_eq!(open["name"], "Step3");
    assert_eq!(tool.read(open["args"]["text_in"].as_str().unwrap()), b"add 1\n".repeat(4));
}
