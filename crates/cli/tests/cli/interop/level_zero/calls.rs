//! The slices.

use super::*;
use crate::tool::assert_has;
use serde_json::json;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;
use test_support::Run;
use test_support::interop::assert_perfetto_imports;

#[test]
fn a_c_program_gives_its_calls_in_order() {
    for loader in Loader::ALL {
        let tool = Tool::new();
        assert_eq!(run_c(&tool, loader, "copy").succeeds().stdout, "there and back\n");
        let trace = tool.folder.trace("t.json");
        let expected = "zeDriverGet zeDeviceGet zeContextCreate zeCommandListCreateImmediate \
            zeMemAllocDevice zeMemAllocHost zeCommandListAppendMemoryCopy \
            zeCommandListAppendMemoryCopy zeMemFree zeMemFree zeCommandListDestroy zeContextDestroy";
        assert_eq!(trace.paths().join(" "), expected, "{loader:?}");
        assert!(trace.slices.iter().all(|slice| slice.args["result"] == "ZE_RESULT_SUCCESS"));
        let copy = &trace.named("zeCommandListAppendMemoryCopy")[0].args;
        assert_eq!(copy["dstptr"], trace.one("zeMemAllocDevice").args["*pptr"]);
        assert_eq!(copy["size"], 15);
        let samples = trace.events("C", "L0 allocated bytes");
        let samples: Vec<_> = samples.iter().map(|sample| &sample["args"]["value"]).collect();
        assert_eq!(samples, [4096, 4352, 4096, 0]);
    }
}

/// The program also passes unreadable memory wherever the API allows that.
#[test]
fn arguments_are_decoded() {
    for loader in Loader::ALL {
        let tool = Tool::new();
        run_c(&tool, loader, "arguments").succeeds();
        let trace = tool.folder.trace("t.json");
        let text = |call: &str, key: &str| trace.one(call).args[key].as_str().unwrap().to_owned();
        for (call, key, part) in [
            ("zeCommandQueueCreate", "*desc", "mode=ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS, "),
            (
                "zeEventPoolCreate",
                "*desc",
                "=ZE_EVENT_POOL_FLAG_HOST_VISIBLE|ZE_EVENT_POOL_FLAG_IPC|0x100, count=2}",
            ),
            (
                "zeDeviceGetProperties",
                "*pDeviceProperties",
                "{type=ZE_DEVICE_TYPE_GPU, vendorId=32902",
            ),
            (
                "zeDeviceGetProperties",
                "*pDeviceProperties",
                "name=\"debugcaps test driver (host memory)\"}",
            ),
            (
                "zeMemAllocDevice",
                "*device_desc",
                "{pNext=ze_relaxed_allocation_limits_exp_desc_t{pNext={stype=0x7777, pNext=0x",
            ),
            ("zeMemAllocDevice", "result", "ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY"),
            ("zeModuleCreate", "*desc", "pBuildFlags=\"-D\\\"x\\\"\\n\\u{1b}[2J\u{fffd}\""),
            ("zeKernelCreate", "*desc", "pKernelName=\"saxpy\""),
            ("zeKernelSetArgumentValue", "*pArgValue", "<2a000000>"),
            (
                "zeCommandListAppendLaunchKernel",
                "*pLaunchFuncArgs",
                "{groupCountX=8, groupCountY=4, groupCountZ=1}",
            ),
            ("zeCommandListAppendLaunchKernel", "*phWaitEvents", ", … 4 more]"),
            ("zeFenceQueryStatus", "result", "ZE_RESULT_NOT_READY"),
        ] {
            assert_has(&text(call, key), part);
        }
        // The driver's count is more than the caller's room, and then less.
        assert_eq!(text("zeKernelGetName", "*pName"), "sax");
        assert_eq!(
            text("zeDriverGet", "*phDrivers"),
            format!("[{}]", text("zeDeviceGet", "hDriver"))
        );

        let newer = trace.named("zeCommandListHostSynchronize");
        let newer: Vec<_> = newer.iter().map(|slice| slice.args["timeout"].clone()).collect();
        let is_new = loader == Loader::CondaForge;
        assert_eq!(newer, is_new.then(|| json!(0)).as_slice());

        let failures = finding(&tool, "l0_failures");
        assert_eq!(failures["headline"], "1 Level Zero call failed");
        assert_eq!(failures["data"]["failures"][0]["call"], "zeMemAllocDevice");
        if is_new {
            assert_perfetto_imports(&tool.folder.path("t.json"));
        }
    }
}

/// A name in the filter that we do not trace gets a warning, as does a failed registration.
#[test]
fn every_function_that_the_loader_can_trace_is_traced() {
    for (loader, at_least) in Loader::ALL.into_iter().zip([144, 261]) {
        let library = loader.folder().join("libze_loader.so.1");
        let symbols = Command::new("nm").arg("-D").arg(library).succeeds().stdout;
        let stems = symbols.lines().filter_map(|line| line.split_once(" T zelTracer"));
        let stems = stems.filter_map(|(_, name)| name.strip_suffix("RegisterCallback"));
        let mut names: Vec<_> = stems
            .filter(|stem| *stem != "DriverExtension")
            .map(|stem| {
                [if symbols.contains(&format!(" ze{stem}\n")) { "ze" } else { "zer" }, stem]
                    .concat()
            })
            .collect();
        assert!(names.len() >= at_least, "{loader:?} has {}", names.len());
        names.push("zeMemFre".into());
        let tool = Tool::new();
        let mut command = run_c(&tool, loader, "copy");
        let stderr = command.env("DEBUGCAPS_L0_FILTER", names.join(",")).succeeds().stderr;
        let warnings: Vec<_> = stderr.lines().filter(|line| !line.contains(" wrote ")).collect();
        assert_eq!(warnings.len(), 1, "{stderr}");
        assert_has(warnings[0], "\"zeMemFre\" in DEBUGCAPS_L0_FILTER matches no function");
        assert_has(warnings[0], "The nearest are zeMemFree, ");
    }
}

#[test]
fn the_filter_narrows_the_slices_and_not_the_leaks() {
    let tool = Tool::new();
    run_c(&tool, Loader::Debian, "leak").env("DEBUGCAPS_L0_FILTER", "zemem*, -*Device").succeeds();
    let trace = tool.folder.trace("t.json");
    assert_eq!(
        trace.paths(),
        ["zeMemAllocHost", "zeMemFree", "zeMemFree", "load model", "load model/weights"]
    );
    assert_eq!(finding(&tool, "l0_leaks")["data"]["bytes"], 1 << 20);
}

#[test]
fn a_crash_on_a_bad_pointer_names_the_call() {
    let tool = Tool::new();
    assert_eq!(
        run_c(&tool, Loader::CondaForge, "bad-descriptor").outcome().status.signal(),
        Some(11)
    );
    let ending = finding(&tool, "ending");
    assert_eq!(ending["headline"], "The program died inside zeMemAllocHost");
    assert_eq!(ending["data"]["threads"][0]["open"][0]["args"]["host_desc"], "0x8");
}

#[test]
fn a_hang_names_the_call() {
    let tool = Tool::new();
    let mut command = run_c(&tool, Loader::Debian, "arguments");
    let mut child = command.env("TEST_DRIVER_HANGS", "1").stderr(Stdio::null()).spawn().unwrap();
    let is_seen = (0..600).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        let report = tool.command("report t.json.journal").outcome().stdout;
        report.contains("The program is still alive, inside zeCommandQueueSynchronize")
    });
    Command::new("sh").args(["-c", &format!("kill {}", child.id())]).succeeds();
    child.wait().unwrap();
    assert!(is_seen);
    assert!(tool.folder.trace("t.json").one("zeCommandQueueSynchronize").is_unfinished());
}

#[test]
fn level_zero_starts_when_the_program_starts_it() {
    let tool = Tool::new();
    let mut shell = run(&tool, Loader::Debian);
    assert_eq!(shell.args(["grep", "-c", "libze_", "/proc/self/maps"]).outcome().stdout, "0\n");
    // The driver sees a variable that the program sets before its `zeInit`.
    let outcome = run_c(&tool, Loader::Debian, "copy").env("CLIENT_SETS_A_VARIABLE", "1").outcome();
    assert_eq!(outcome.status.code(), Some(1));
    assert_has(
        &outcome.stderr,
        "the program's zeInit failed with 0x78000001 (ZE_RESULT_ERROR_UNINITIALIZED). Check that",
    );
}

#[test]
fn nothing_is_collected_unless_it_is_asked_for() {
    let tool = Tool::new();
    let mut command = tool.command("run --");
    let outcome = Loader::Debian.serve(&mut command).arg(c_client()).arg("copy").succeeds();
    assert_eq!(outcome.stdout, "there and back\n");
    assert_has(&outcome.stderr, "loaded Level Zero: record that with --collect l0");
    assert!(tool.folder.files().is_empty());
}
