//! The journals of the real demo, live and killed.
#![cfg(unix)]

use crate::tool::*;
use serde_json::Value;
use std::process::{Child, Command, Stdio};
use test_support::Run;
use test_support::build::program;

fn demo(tool: &Tool, trace: &str, arguments: &str) -> Command {
    let mut command = tool.folder.command(program("sparse-matmul"));
    command.args(arguments.split_whitespace()).env("DEBUGCAPS_TRACE", trace);
    command.env("HIPSPARSELT_ENABLE_MARKER", "1").env("TENSILE_ENABLE_MARKER", "1");
    command
}

/// A demo that would run for days, and is killed when dropped.
struct Endless(Child);

impl Drop for Endless {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Stops a demo inside a product. Returns it, and the report on it while it was alive.
fn stopped_in_matmul(tool: &Tool) -> (Endless, Value) {
    let mut command = demo(tool, "t.json", "-m 96 -n 96 -k 96 --threads 1 --iterations 4000000000");
    let child = Endless(command.stdout(Stdio::null()).spawn().unwrap());
    let signal = |name: &str| {
        Command::new("sh").arg("-c").arg(format!("kill -{name} {}", child.0.id())).succeeds()
    };
    for _ in 0..600 {
        std::thread::sleep(std::time::Duration::from_millis(50));
        signal("STOP");
        let printed = tool.command("report t.json.journal --json").outcome().stdout;
        let report = serde_json::from_str(&printed).unwrap_or_default();
        if outermost_call(&report) == "hipsparseLtMatmul" {
            return (child, report);
        }
        signal("CONT");
    }
    panic!("the demo never reached hipsparseLtMatmul");
}

/// What the main thread was inside.
fn outermost_call(report: &Value) -> &Value {
    let mut threads = report["findings"][0]["data"]["threads"].as_array().into_iter().flatten();
    threads.find(|t| t["pid"] == t["tid"]).map_or(&Value::Null, |main| &main["open"][0]["name"])
}

#[test]
fn a_killed_run_reports_the_call_that_it_died_in() {
    let tool = Tool::new();
    let (child, live) = stopped_in_matmul(&tool);
    assert_eq!(live["findings"][0]["data"]["ended"], "running");
    drop(child);

    let text = tool.run("report t.json.journal").stdout;
    assert!(text.starts_with("The program ended without finishing, inside"), "{text}");
    assert_has(&text, "was inside:\n    hipsparseLtMatmul m=96 n=96 k=96");
    assert_has(&text, "HIPSPARSELT_ENABLE_MARKER=1");
    assert_has(&tool.refuses("report t.json"), "give t.json.journal instead");

    let trace = tool.export("t.json.journal");
    assert!(trace.named("hipsparseLtMatmul").last().unwrap().is_unfinished());
    let (direct, exported) = (tool.report("t.json.journal"), tool.report("out.json"));
    assert_eq!(
        (&direct["names"], &direct["findings"]),
        (&exported["names"], &exported["findings"])
    );

    let files = std::fs::read_dir(tool.folder.path("t.json.journal")).unwrap();
    let mut files = files.map(|entry| entry.unwrap().path());
    let file = files.find(|file| file.extension().is_some_and(|e| e == "dcj")).unwrap();
    std::fs::copy(&file, tool.folder.path("copy")).unwrap();
    assert_eq!(tool.report("copy")["names"], direct["names"]);
    tool.write("cut", &tool.read("copy")[..4200]);
    assert_has(&tool.run("report cut").stderr, "is cut off");

    let lengths = [tool.export("cut").slices.len(), trace.slices.len()];
    let merged = tool.export_with_few_files(&format!("{} copy cut", "cut ".repeat(30)));
    assert_eq!(merged.slices.len(), 31 * lengths[0] + lengths[1]);
}

#[test]
fn our_trace_merges_with_another_producers_and_loses_nothing() {
    let tool = Tool::new();
    demo(&tool, "ours.json", "-m 32 -n 32 -k 32").succeeds();
    let ours = tool.folder.trace("ours.json");
    let (anchor, pid) = (ours.json["baseTimeNanoseconds"].as_i64().unwrap(), ours.slices[0].pid);
    let theirs = with(slice("python", anchor / 1000 - 500, 100), serde_json::json!({"pid": pid}));
    tool.write("theirs.json", list(&[theirs]));
    let merged = tool.export("ours.json theirs.json");
    assert_eq!(merged.slices.len(), ours.slices.len() + 1);
    for phase in ["i", "C", "s", "f"] {
        assert_eq!(merged.phase(phase).len(), ours.phase(phase).len(), "{phase}");
    }
    let start = |trace: &test_support::Trace| trace.one("hipsparseLtInit").start;
    assert_eq!(start(&merged), start(&ours) + 500_000 + anchor as u64 % 1000);
    assert_ne!(merged.one("python").pid, pid);
    assert_eq!(merged.run(), ours.run());
}

#[test]
fn a_folder_that_is_no_journal_is_refused() {
    let message = Tool::new().refuses("export . -o out.json");
    assert_has(&message, "holds no trace and is no journal");
}
