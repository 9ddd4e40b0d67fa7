//! Intel's SYCL runtime, by way of dpctl, over both of Unified Runtime's adapters. It takes 900 MB.

use crate::interop::level_zero::{finding, leaks_by_the_loader, run};
use crate::tool::Tool;
use std::path::PathBuf;
use std::process::Command;
use test_support::interop::installed;
use test_support::level_zero::Loader;
use test_support::{Run, root};

const WHEELS: &str = "dpctl==0.22.1 intel-cmplr-lib-rt==2026.2.1 intel-cmplr-lib-ur==2026.2.1 \
    intel-sycl-rt==2026.2.1 numpy==2.4.6 tcmlib==1.6.0 umf==1.2.0";

/// Intel's wheels put their libraries beside Python's, so they need a prefix of their own.
fn runtime() -> PathBuf {
    installed("dpctl", WHEELS, |folder| {
        Command::new("python3").args(["-m", "venv"]).arg(folder).succeeds();
        Command::new(folder.join("bin/pip"))
            .args(["install", "--quiet", "--no-deps", "--no-compile", "--only-binary", ":all:"])
            .args(WHEELS.split_whitespace())
            .succeeds();
    })
}

fn python(tool: &Tool, uses_v2: &str) -> Command {
    let (loader, runtime) = (Loader::CondaForge, runtime());
    let mut command = run(tool, loader);
    command
        .env(
            "LD_LIBRARY_PATH",
            std::env::join_paths([loader.folder(), runtime.join("lib")]).unwrap(),
        )
        .env("UR_LOADER_USE_LEVEL_ZERO_V2", uses_v2)
        .arg(runtime.join("bin/python"))
        .arg(root().join("tests/support/level-zero/round_trip.py"));
    command
}

#[test]
fn both_adapters_give_their_calls_and_a_planted_leak() {
    // The adapters can be told apart by how they free memory.
    for (uses_v2, free) in [("0", "zeMemFree"), ("1", "zeMemFreeExt")] {
        let tool = Tool::new();
        assert_eq!(python(&tool, uses_v2).succeeds().stdout, "there and back\n");
        let trace = tool.folder.trace("t.json");
        let copies = trace.named("zeCommandListAppendMemoryCopy");
        assert_eq!(copies.iter().map(|copy| &copy.args["size"]).collect::<Vec<_>>(), [14, 14]);
        assert!(!trace.named(free).is_empty());
        assert_eq!(finding(&tool, "l0_leaks")["data"]["live"][0]["size"], 64 << 20);
    }
}

/// The runtime keeps a context and its pools to the end. The loader's checker also counts the
/// events of a driver's extension, which the tracing layer does not show.
#[test]
fn what_is_left_is_what_the_loaders_own_checker_counts() {
    for uses_v2 in ["0", "1"] {
        let tool = Tool::new();
        let stderr = python(&tool, uses_v2).env("UR_L0_LEAKS_DEBUG", "1").succeeds().stderr;
        let (_, rest) = stderr.split_once("zexCounterBasedEventCreate2 = ").unwrap();
        let unseen: usize = rest.split(' ').next().unwrap().parse().unwrap();
        let live = finding(&tool, "l0_leaks")["data"]["live"].as_array().unwrap().len();
        assert_eq!(live + unseen, leaks_by_the_loader(&stderr), "{stderr}");
        assert!(finding(&tool, "l0_double_frees").is_null());
    }
}

/// The adapter sets the loader's variables itself, whatever we chose.
#[test]
fn no_call_is_logged_twice() {
    let tool = Tool::new();
    let mut command = python(&tool, "1");
    let stderr = command.envs([("UR_L0_DEBUG", "1"), ("DEBUGCAPS_L0", "log")]).succeeds().stderr;
    assert_eq!(
        stderr.matches(" zeCommandListAppendMemoryCopy(hCommandList").count(),
        2,
        "{stderr}"
    );
}
