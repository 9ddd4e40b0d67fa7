//! The page and `view` in headless Chromium.

use crate::answers::Torch;
use crate::report::crashed_run;
use crate::tool::*;
use crate::view::Viewer;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use test_support::Run;
use test_support::interop::{npm, perfetto_ui};

fn script(tool: &Tool, name: &str) -> Command {
    let mut node = tool.folder.command("node");
    node.env("NODE_PATH", npm("playwright", &["playwright-core@1.66.1"]));
    node.arg(format!("{}/tests/scripts/{name}", env!("CARGO_MANIFEST_DIR")));
    node
}

#[test]
fn the_page_works_offline_and_shows_names_as_text() {
    let mut events = crashed_run();
    let named = AWKWARD_NAMES.iter().zip(1..).map(|(name, n)| slice(name, n * 100, 10 + n));
    events.extend(named.map(|event| with(event, json!({"tid": 3}))));
    let tool = Tool::with(list(&events));
    tool.run("report in.json --html page.html");
    let seen = script(&tool, "read-page.cjs").arg(tool.folder.path("page.html")).succeeds().stdout;
    let seen: Value = serde_json::from_str(&seen).unwrap();
    assert_eq!(seen["problems"], json!([]));
    assert_eq!(seen["title"], "in.json – debugcaps report");
    assert_eq!(seen["headings"][0], "The program panicked: index out of bounds");
    assert_eq!(seen["names"][0], "join");
    assert_eq!(seen["byTotal"].as_array().unwrap()[..2], ["join", "matmul"]);
    assert_eq!(seen["byTotalReversed"][0], "load");
    assert_eq!(seen["filtered"], json!(["matmul"]));
    for name in AWKWARD_NAMES.iter().filter(|name| !name.contains(char::is_control)) {
        for place in ["names", "frames"] {
            assert!(seen[place].as_array().unwrap().contains(&json!(name)), "{name} in {place}");
        }
    }
}

#[test]
fn the_page_can_be_searched_zoomed_and_read_on_any_screen() {
    let mut torch = Torch::default();
    for depth in 0..60 {
        torch.host("python_function", &format!("forward({depth})"), depth, 1000 - 2 * depth);
    }
    for (last, at) in [("true", 100), ("false", 500)] {
        torch.kernel(&format!("gemm<{}{last}>", "float, ".repeat(60)), Some(at), at + 10, 20);
    }
    let tool = torch.tool();
    tool.run("report in.json --html page.html");
    let seen = script(&tool, "use-page.cjs").arg(tool.folder.path("page.html")).succeeds().stdout;
    let expected = json!({
        "problems": [],
        "answerOnFirstScreen": true,
        "plotsOnFirstScreen": 2,
        "found": "1 found, with 100.0% of the time. Enter zooms to the widest",
        "notFound": "No frame matches",
        "zoomedInView": true,
        "focusAfterArrow": "forward(56)",
        "endsOfLongNames": ["false>", " true>"],
        "framesAreDark": true,
        "nameFitsPhone": true,
        "printsWhole": true,
    });
    assert_eq!(serde_json::from_str::<Value>(&seen).unwrap(), expected);
}

#[test]
fn the_perfetto_ui_loads_what_view_serves() {
    let tool = Tool::with(list(&[slice("a", 0, 5), slice("b", 3, 4)]));
    let mut node = script(&tool, "open-in-perfetto.cjs");
    let mut browser =
        node.arg(perfetto_ui()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(browser.stdout.take().unwrap()).lines().map(Result::unwrap);
    let ui = lines.next().unwrap();
    let mut viewer =
        Viewer::start(&mut tool.command(&format!("view in.json --no-browser --port 0 --ui {ui}")));
    writeln!(browser.stdin.take().unwrap(), "{}", viewer.address).unwrap();
    assert_eq!(lines.next().as_deref(), Some("a,b"));
    assert!(browser.wait().unwrap().success() && viewer.child.wait().unwrap().success());
}

#[test]
fn the_page_of_a_log_steps_through_a_functions_passes() {
    let tool = Tool::new();
    let markup = "@\"</script><img src=x>\"()";
    tool.write(
        "log",
        crate::logs::sample("llvm.log")
            .replace("  ret i32 %same", &format!("  call void {markup}\n  ret i32 %same")),
    );
    tool.run("report log --html page.html");
    let seen = script(&tool, "step-page.cjs").arg(tool.folder.path("page.html")).succeeds().stdout;
    let expected = json!({
        "problems": [],
        "caption": "InstSimplifyPass on first: size 3 → 1",
        "removed": ["-  %same = add i32 %x, 0\n", format!("-  call void {markup}\n"), "-  ret i32 %same\n"],
        "isLast": true,
        "whole": format!("define i32 @first(i32 %x) {{\n  %same = add i32 %x, 0\n  call void {markup}\n  ret i32 %same\n}}\n"),
    });
    assert_eq!(serde_json::from_str::<Value>(&seen).unwrap(), expected);
}
