//! `report` and `diff` on compilers' logs and on our own folder of dumps.

use crate::tool::*;
use serde_json::{Value, json};
use test_support::build::example;
use test_support::{Run, root};

/// The `data` of a finding, or null.
#[track_caller]
pub(crate) fn data(tool: &Tool, arguments: &str, kind: &str) -> Value {
    let report = tool.report(arguments);
    let found = report["findings"].as_array().unwrap().iter().find(|found| found["kind"] == kind);
    found.map_or(Value::Null, |found| found["data"].clone())
}

fn label(change: &Value) -> String {
    ["pass", "subgraph"].map(|key| change[key].as_str().unwrap()).join(" ")
}

/// Each as `PASS FUNCTION`.
#[track_caller]
pub(crate) fn changes(tool: &Tool, arguments: &str) -> Vec<String> {
    data(tool, arguments, "pass_changes")["changes"].as_array().unwrap().iter().map(label).collect()
}

/// Each as `PASS FUNCTION +` or `PASS FUNCTION -`. None may be in doubt.
#[track_caller]
pub(crate) fn matches(tool: &Tool, arguments: &str) -> Vec<String> {
    let signed = |change: &Value| {
        let sign = if change["after"].as_u64() > change["before"].as_u64() { " +" } else { " -" };
        let doubt = if change["or_passes"] == json!([]) { "" } else { " or another" };
        label(change) + sign + doubt
    };
    data(tool, arguments, "pass_matches")["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(signed)
        .collect()
}

#[track_caller]
pub(crate) fn difference(tool: &Tool, arguments: &str) -> Value {
    let outcome = tool.command(&format!("diff --json {arguments}")).outcome();
    let json: Value =
        serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:?}"));
    assert_eq!(outcome.status.code(), Some(i32::from(!json["first"].is_null())));
    json
}

pub(crate) fn sample(name: &str) -> String {
    std::fs::read_to_string(root().join("crates/cli/tests/samples/passes").join(name)).unwrap()
}

fn with_log(text: impl AsRef<[u8]>) -> Tool {
    let tool = Tool::new();
    tool.write("log", text);
    tool
}

/// A dump of a function `f` whose instructions are `body`.
fn after(pass: &str, body: &[impl AsRef<str>]) -> String {
    let lines: String = body.iter().map(|line| format!("  {}\n", line.as_ref())).collect();
    format!("*** IR Dump After {pass} on f ***\ndefine i32 @f(i32 %0) {{\n{lines}}}\n")
}

#[test]
fn a_log_gives_the_same_however_it_was_saved() {
    for name in ["llvm.log", "mlir.log"] {
        let text = sample(name);
        let expected = with_log(&text).report("log")["findings"].clone();
        assert_eq!(expected[1]["kind"], "pass_changes");
        let utf16: Vec<_> = "\u{feff}"
            .encode_utf16()
            .chain(text.encode_utf16())
            .flat_map(u16::to_le_bytes)
            .collect();
        let noisy =
            "[1/2] Building C object\n".repeat(50_000) + &text + "ld: error: undefined symbol\n";
        let forms = [
            gzip(text.as_bytes()),
            zstd(text.as_bytes()),
            text.replace('\n', "\r\n").into(),
            utf16,
            noisy.into(),
            text.replace("//----- //", "//----- //\u{1b}[0m")
                .replace(" ***", " ***\u{1b}[0m")
                .into(),
        ];
        for (place, form) in forms.iter().enumerate() {
            assert_eq!(with_log(form).report("log")["findings"], expected, "{name} {place}");
        }
        let tool = with_log(&text);
        let script = "cat log | \"$0\" report - --json";
        let piped = tool
            .folder
            .command("sh")
            .args(["-c", script, env!("CARGO_BIN_EXE_debugcaps")])
            .succeeds();
        assert_eq!(serde_json::from_str::<Value>(&piped.stdout).unwrap()["findings"], expected);
    }
}

#[test]
fn renumbering_is_no_change_and_a_new_operand_is() {
    let tool = with_log(
        after(
            "First",
            &[
                "%1 = add i32 %0, 1",
                "%2 = mul i32 %0, 3",
                "%3 = sub i32 %2, %0, !tbaa !5",
                "ret i32 %3",
            ],
        ) + &after(
            "Rename",
            &[
                "%a = add i32 %0, 1",
                "%b = mul i32 %0, 3",
                "%c = sub i32 %b, %0, !tbaa !9",
                "ret i32 %c",
            ],
        ) + &after(
            "Remove",
            &["%1 = mul i32 %0, 3", "%2 = sub i32 %1, %0, !tbaa !5", "ret i32 %2"],
        ) + &after("Swap", &["%1 = mul i32 %0, 3", "%2 = sub i32 %0, %1, !tbaa !5", "ret i32 %2"]),
    );
    assert_eq!(changes(&tool, "log"), ["Remove f", "Swap f"]);
    let removal = data(&tool, "log", "pass_changes")["changes"][0].clone();
    let marked =
        removal["diff"].as_str().unwrap().lines().skip(3).filter(|line| !line.starts_with(' '));
    assert_eq!(Vec::from_iter(marked), ["-  %a = add i32 %0, 1"]);
    assert_eq!([&removal["size_before"], &removal["size_after"]], [4, 3]);
    assert_has(&tool.run("report log --csv").stdout, "Remove,1,1,0,-1");
}

#[test]
fn an_excerpt_shows_what_was_added_after_a_long_removal() {
    let many =
        |word: &str| Vec::from_iter((0..500).map(|number| format!("call void @{word}{number}()")));
    let printed = with_log(after("First", &many("old")) + &after("Lower", &many("new")))
        .run("report log --pass Lower")
        .stdout;
    assert_has(&printed, "-  call void @old0()");
    assert_has(&printed, "+  call void @new0()");
    assert!(printed.lines().count() < 80, "{printed}");
}

#[test]
fn a_cut_log_gives_what_is_whole_and_blames_no_pass_for_the_cut() {
    for name in ["llvm.log", "mlir.log"] {
        let text = sample(name);
        let whole = changes(&with_log(&text), "log");
        let cut = &text[..text.rfind("ret").unwrap()];
        let tool = with_log(cut);
        assert_eq!(changes(&tool, "log"), whole[..whole.len() - 1]);
        assert_has(&tool.run("report log").stderr, "A dump stops in the middle");
    }
    let packed = gzip(sample("llvm.log").repeat(300).as_bytes());
    let outcome = with_log(&packed[..packed.len() / 2]).run("report log");
    assert_has(&outcome.stderr, "Only the start of the log can be read");
}

#[test]
fn a_log_with_no_dumps_is_refused_with_the_flags() {
    for text in ["", "a.c:1:1: warning: unused variable\n"] {
        let tool = with_log(text);
        tool.write("real", sample("llvm.log"));
        for arguments in ["report log", "report log --find add", "diff real log"] {
            assert_has(&tool.refuses(arguments), "-mllvm -print-changed");
        }
    }
    let tool = with_log(sample("llvm.log"));
    assert_has(&tool.refuses("report log --function nothing"), "no pass matches");
    assert_has(&tool.refuses("report log --save-input in.ll"), "none did");
    assert_has(&tool.refuses("report log --tree"), "has no times");
}

#[test]
fn ir_stays_text_on_the_page_and_the_terminal() {
    let awkward = AWKWARD_NAMES.map(|name| format!("call void asm \"{}\"", name.replace('\0', "")));
    let tool = with_log(after("First", &["ret void"]) + &after("<b>Pass", &awkward));
    assert!(!tool.run("report log --pass Pass").stdout.contains('\u{1b}'));
    tool.run("report log --html page.html");
    let page = String::from_utf8(tool.read("page.html")).unwrap();
    assert!(page.contains("&lt;img src=x") && !page.contains("<img") && !page.contains("<b>"));
}

#[test]
fn our_own_folder_gives_the_changes_that_its_trace_gives() {
    let tool = Tool::new();
    let compile = |folder: &str, arguments: &[&str]| {
        let mut command = tool.folder.command(example("planted"));
        let dump = format!(
            "passes=all formats=text changed_only name_modifier=subgraph_name dir={folder}"
        );
        command.env("OV_SNIPPETS_DUMP_LIR", dump).env("OV_SNIPPETS_ENABLE_MARKER", "1");
        command.env("DEBUGCAPS_TRACE", format!("{folder}.json")).args(arguments).outcome()
    };
    compile("good", &["wrong", "0"]);
    compile("bad", &["wrong", "77"]);
    assert_eq!(changes(&tool, "bad"), changes(&tool, "bad.json"));
    assert_eq!(matches(&tool, "bad --find 100"), ["Step7 main +"]);
    let first = difference(&tool, "good bad")["first"].clone();
    assert_eq!(label(&first), "Step7 main");
    assert!(first["diff"].as_str().unwrap().ends_with("\n+add 100\n"));

    compile("dead", &["abort", "53"]);
    assert_eq!(label(&data(&tool, "dead --save-input input.txt", "pass_failure")), "Step3 main");
    assert_eq!(tool.read("input.txt"), b"add 1\nadd 1\nadd 1\nadd 1\nadd 0\n");
}

/// A dump of one MLIR function.
fn in_mlir(header: &str, function: &str, line: &str) -> String {
    format!("// -----// IR Dump {header} //----- //\nfunc.func @{function}() {{\n  {line}\n}}\n\n")
}

#[test]
fn an_error_on_one_function_is_a_failure_unless_the_module_goes_on() {
    let log = in_mlir("Before Lower (lower)", "bad", "test.old")
        + "a.mlir:2:3: error: cannot lower it\n"
        + &in_mlir("Before Lower (lower)", "good", "return")
        + &in_mlir("Before CSE (cse)", "good", "return");
    let failure = data(&with_log(&log), "log", "pass_failure");
    assert_eq!(label(&failure), "Lower (lower) bad");
    assert_eq!(failure["message"], "a.mlir:2:3: error: cannot lower it");

    let of_another_thread = log.clone() + &in_mlir("Before CSE (cse)", "bad", "test.new");
    let failure = data(&with_log(of_another_thread), "log", "pass_failure");
    assert!(failure["pass"].is_null() && failure["message"].is_string(), "{failure}");

    let survived = log + "// -----// IR Dump Before Last (last) //----- //\nmodule {\n}\n\n\n";
    assert_eq!(data(&with_log(survived), "log", "pass_failure"), Value::Null);
}

#[test]
fn an_attribute_is_the_same_as_an_alias_and_without_its_kind() {
    let module = "// -----// IR Dump After First (first) //----- //\n#layout = #hal.layout<1>\n\
                  module {\n  func.func @f() {\n    test.bind layout(#layout)\n  }\n}\n\n\n";
    let log = module.to_owned()
        + &in_mlir("After Same (same)", "f", "test.bind layout(<1>)")
        + &in_mlir("After Other (other)", "f", "test.bind layout(<2>)");
    assert_eq!(changes(&with_log(log), "log"), ["Other (other) f"]);
}

#[test]
fn diff_leads_with_a_function_that_ends_differently() {
    let log = |input: &str, result: &str| {
        [
            in_mlir("Before Clean (clean)", "copy", input),
            in_mlir("After Clean (clean)", "copy", "clean"),
            in_mlir("Before Clean (clean)", "dot", input),
            in_mlir("After Clean (clean)", "dot", "clean"),
            in_mlir("Before Lower (lower)", "dot", "clean"),
            in_mlir("After Lower (lower)", "dot", result),
        ]
        .concat()
    };
    let tool = with_log(log("old", "scalar"));
    tool.write("other", log("new", "vector"));
    let printed = tool.command("diff log other").outcome().stdout;
    let headline = "The inputs differ already, in dot, which ends differently\n";
    assert!(printed.starts_with(headline), "{printed}");
    assert_has(&printed, "part for good at Lower");
    assert_eq!(difference(&tool, "log other")["first"]["subgraph"], "dot");
}
