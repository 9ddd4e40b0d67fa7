//! The loader's log and ours: exactly one of them, whichever loader is installed.

use super::*;
use crate::tool::assert_has;
use test_support::Run;

const LOADER_LOGS: &str = "ZEL_ENABLE_LOADER_LOGGING=1 ZEL_LOADER_LOGGING_LEVEL=trace \
    ZEL_LOADER_LOG_CONSOLE=1 ZE_ENABLE_VALIDATION_LAYER=1";

fn stderr(loader: Loader, job: &str, settings: &str) -> String {
    let settings = settings.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    run_c(&Tool::new(), loader, job).envs(settings).succeeds().stderr
}

#[test]
fn no_call_is_logged_twice() {
    use Loader::{CondaForge, Debian};
    let by_hand = format!("{LOADER_LOGS} DEBUGCAPS_L0=log");
    for (loader, settings, loaders, ours, warning) in [
        (CondaForge, "UR_L0_DEBUG=1", 1, 0, None),
        (
            CondaForge,
            "ZE_DEBUG=-1 SYCL_UR_USE_LEVEL_ZERO_V2=Yes UR_LOADER_USE_LEVEL_ZERO_V2=0",
            1,
            0,
            None,
        ),
        (CondaForge, "UR_L0_DEBUG=1 DEBUGCAPS_L0=log,trace", 0, 1, None),
        (CondaForge, "UR_L0_DEBUG=1 UR_LOADER_USE_LEVEL_ZERO_V2=0", 1, 0, None),
        (
            CondaForge,
            "UR_L0_DEBUG=1 UR_LOADER_USE_LEVEL_ZERO_V2=on",
            1,
            0,
            Some("\"on\" is false to Unified Runtime"),
        ),
        (CondaForge, "UR_L0_DEBUG=1 ZEL_LOADER_LOGGING_LEVEL=error", 0, 0, None),
        (CondaForge, &by_hand, 1, 0, Some("DEBUGCAPS_L0=log is left off")),
        (Debian, "UR_L0_DEBUG=1", 0, 1, Some("loader is 1.8.0, too old to log calls")),
        (Debian, "UR_L0_DEBUG=1 UR_LOADER_USE_LEVEL_ZERO_V2=0", 0, 1, Some("too old to log")),
        (Debian, &by_hand, 0, 1, None),
    ] {
        let stderr = stderr(loader, "copy", settings);
        let context = format!("{loader:?} with {settings}:\n{stderr}");
        assert_eq!(stderr.matches("[trace] zeMemAllocHost(").count(), loaders, "{context}");
        assert_eq!(stderr.matches("] > zeMemAllocHost(").count(), ours, "{context}");
        let is_warning =
            |line: &&str| line.contains("Unified Runtime") || line.contains("Zero loader is");
        let warnings: Vec<_> = stderr.lines().filter(is_warning).collect();
        assert_eq!(warnings.len(), warning.iter().len(), "{context}");
        warnings.iter().zip(warning).for_each(|(line, part)| assert_has(line, part));
    }
}

#[test]
fn our_log_has_values_outputs_and_results() {
    let log = stderr(Loader::Debian, "arguments", "DEBUGCAPS_L0=log");
    for part in [
        "] > zeDriverGet(*pCount=4, phDrivers=0x",
        ", *pCount=1, *phDrivers=[0x",
        ", *desc={flags=0, pKernelName=\"saxpy\"}, phKernel=0x",
        "] < zeMemAllocDevice FAILED with ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY in ",
        "] < zeFenceQueryStatus = ZE_RESULT_NOT_READY in ",
    ] {
        assert_has(&log, part);
    }
    assert!(!log.contains('\x1b'));
    assert_eq!(log.matches("] > ze").count(), log.matches("] < ze").count());
}

#[test]
fn each_line_names_its_thread() {
    let log = stderr(Loader::Debian, "threads", "DEBUGCAPS_L0=log DEBUGCAPS_L0_FILTER=zeMemFree");
    let mut calls = std::collections::BTreeMap::<_, u32>::new();
    for (thread, _) in log.lines().filter_map(|line| line.split_once("] > ")) {
        *calls.entry(thread).or_default() += 1;
    }
    assert_eq!(calls.into_values().collect::<Vec<_>>(), [500; 4]);
}
