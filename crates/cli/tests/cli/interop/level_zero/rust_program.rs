//! A Rust program on `oxicuda-levelzero`, which opens the loader at run time.

use super::*;
use crate::tool::assert_has;
use serde_json::json;
use std::path::PathBuf;
use std::sync::LazyLock;
use test_support::Run;
use test_support::build::{Built, cargo_build};

fn client() -> PathBuf {
    static BUILT: LazyLock<Built> =
        LazyLock::new(|| cargo_build("tests/level-zero-client", "--features l0-log"));
    BUILT.file("level-zero-client")
}

/// The program on its own, without `debugcaps run`.
fn alone(tool: &Tool, loader: Loader, mode: &str) -> Command {
    let mut command = tool.folder.command(client());
    loader.serve(&mut command).arg(mode).env("DEBUGCAPS_TRACE", "t.json");
    command
}

#[track_caller]
fn assert_has_calls_and_leak(tool: &Tool, markers: &[&str]) {
    assert_eq!(tool.folder.trace("t.json").named("zeCommandListAppendMemoryCopy").len(), 2);
    let leaks = finding(tool, "l0_leaks");
    let leak = &leaks["data"]["live"][0];
    assert_eq!(
        json!([leak["size"], leak["call"], leak["markers"]]),
        json!([3000, "zeMemAllocDevice", markers])
    );
    assert_eq!(leaks["data"]["bytes"], 3000);
}

#[test]
fn unmodified_it_gives_its_calls_and_its_leak() {
    for loader in Loader::ALL {
        let tool = Tool::new();
        let outcome = run(&tool, loader).arg(client()).arg("not-at-all").succeeds();
        assert_eq!(outcome.stdout, "there and back\n");
        assert_has_calls_and_leak(&tool, &[]);
    }
}

#[test]
fn it_traces_itself_and_each_call_once_under_the_tool_too() {
    for loader in Loader::ALL {
        let tool = Tool::new();
        let switches = [("DEBUGCAPS_L0", "trace,leaks"), ("CLIENT_MARKERS", "1")];
        alone(&tool, loader, "whole-run").envs(switches).succeeds();
        assert_has_calls_and_leak(&tool, &["fill cache"]);
        run(&tool, loader).arg(client()).arg("whole-run").envs(switches).succeeds();
        assert_has_calls_and_leak(&tool, &["fill cache"]);
    }
}

#[test]
fn only_the_explicit_call_changes_the_environment() {
    let tool = Tool::new();
    let logs = |mode| {
        let stderr =
            alone(&tool, Loader::CondaForge, mode).env("UR_L0_DEBUG", "1").succeeds().stderr;
        stderr.contains("[trace] zeMemFree(")
    };
    assert_eq!(["whole-run", "init-only", "not-at-all"].map(logs), [true, false, false]);
    assert!(tool.folder.files().is_empty());
}

#[test]
fn we_stand_in_for_an_old_loader_with_one_warning() {
    let tool = Tool::new();
    let mut command = alone(&tool, Loader::Debian, "whole-run");
    let stderr = command.envs([("ZE_DEBUG", "1"), ("UR_L0_LEAKS_DEBUG", "1")]).succeeds().stderr;
    assert_eq!(stderr.matches("too old to log calls or count leaks").count(), 1, "{stderr}");
    assert_eq!(stderr.matches("] > zeCommandListAppendMemoryCopy(").count(), 2, "{stderr}");
    assert_eq!(finding(&tool, "l0_leaks")["data"]["bytes"], 3000);
}

#[test]
fn a_capture_holds_the_calls_of_its_window() {
    let tool = Tool::new();
    alone(&tool, Loader::CondaForge, "window").succeeds();
    assert_eq!(tool.folder.only_trace().paths(), ["zeMemFree"]);
}

#[test]
fn what_cannot_be_traced_says_why_and_goes_on() {
    let tool = Tool::new();
    let outcome = alone(&tool, Loader::Debian, "init-only").env("DEBUGCAPS_L0", "log").succeeds();
    assert_has(&outcome.stderr, "Set ZE_ENABLE_TRACING_LAYER=1");
    let mut command = alone(&tool, Loader::Debian, "whole-run");
    let outcome =
        command.envs([("DEBUGCAPS_L0", "log"), ("TEST_DRIVER_REFUSES_INIT", "1")]).outcome();
    assert_has(&outcome.stderr, "not traced: zeInit gave ZE_RESULT_ERROR_UNINITIALIZED. Check");
    let mut command = alone(&tool, Loader::Debian, "whole-run");
    assert_eq!(command.env_remove("DEBUGCAPS_TRACE").succeeds().stderr, "");
}

#[test]
fn without_the_feature_it_says_how_to_rebuild() {
    let (tool, built) = (Tool::new(), cargo_build("tests/level-zero-client", ""));
    let program = built.file("level-zero-client");
    let mut command = tool.folder.command(&program);
    Loader::CondaForge.serve(&mut command).arg("whole-run").env("UR_L0_DEBUG", "1");
    let stderr = command.succeeds().stderr;
    assert_eq!(stderr.lines().count(), 1, "{stderr}");
    assert_has(&stderr, "Rebuild with `--features debugcaps/l0-log`");
    assert!(!String::from_utf8_lossy(&std::fs::read(program).unwrap()).contains("zelTracer"));
}
