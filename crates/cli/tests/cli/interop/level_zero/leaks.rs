//! The leak report.

use super::*;
use crate::tool::assert_has;
use serde_json::json;
use test_support::Run;

fn live(leaks: &Value) -> Value {
    let objects = leaks["data"]["live"].as_array().unwrap().iter();
    objects.map(|it| json!([it["kind"], it["size"], it["call"], it["markers"]])).collect()
}

#[test]
fn a_leak_is_named_with_its_size_call_and_marker() {
    for (loader, modes) in Loader::ALL.into_iter().zip(["leaks", "trace,leaks"]) {
        let tool = Tool::new();
        let outcome = run_c(&tool, loader, "leak").env("DEBUGCAPS_L0", modes).succeeds();
        assert_has(&outcome.stderr, "never released: 2, with 1048576 bytes");
        let leaks = finding(&tool, "l0_leaks");
        let expected = json!([
            ["device memory", 1 << 20, "zeMemAllocDevice", ["load model", "weights"]],
            ["event pool", null, "zeEventPoolCreate", ["load model"]],
        ]);
        assert_eq!(live(&leaks), expected);
        let handle = outcome.stdout.lines().last().unwrap();
        assert_eq!(leaks["data"]["live"][0]["handle"], handle);
        assert_eq!(leaks["data"]["partial"], false);

        let terminal = tool.run("report t.json").stdout;
        tool.run("report t.json --html page.html");
        for shown in [terminal, String::from_utf8(tool.read("page.html")).unwrap()] {
            for part in ["2 Level Zero objects (1.00 MiB) never released", handle, "1,048,576"] {
                assert_has(&shown, part);
            }
        }
    }
}

#[test]
fn the_count_is_that_of_the_loaders_own_checker() {
    let tool = Tool::new();
    let outcome =
        run_c(&tool, Loader::CondaForge, "arguments").env("UR_L0_LEAKS_DEBUG", "1").succeeds();
    assert_eq!(leaks_by_the_loader(&outcome.stderr), 6);
    assert_eq!(finding(&tool, "l0_leaks")["data"]["live"].as_array().unwrap().len(), 6);
}

#[test]
fn what_was_live_is_known_after_a_crash() {
    let tool = Tool::new();
    assert!(!run_c(&tool, Loader::CondaForge, "leak-and-die").outcome().status.success());
    let leaks = finding(&tool, "l0_leaks");
    assert_eq!(
        leaks["headline"],
        "4 Level Zero objects (1.00 MiB) still live where the trace ends"
    );
    assert_eq!(live(&leaks)[0][3], json!(["load model", "weights"]));
}

#[test]
fn a_double_free_is_reported_even_if_the_driver_dies_of_it() {
    for (loader, variable) in
        Loader::ALL.into_iter().zip(["UNUSED", "TEST_DRIVER_ABORTS_ON_BAD_FREE"])
    {
        let tool = Tool::new();
        let outcome = run_c(&tool, loader, "double-free").env(variable, "1").outcome();
        assert_eq!(outcome.status.success(), loader == Loader::Debian);
        assert_has(&outcome.stderr, "double free: zeMemFree of device memory 0x");
        let found = finding(&tool, "l0_double_frees");
        assert_eq!(found["headline"], "1 Level Zero double free, the first in zeMemFree");
        let found = &found["data"]["double_frees"][0];
        assert_eq!(found["made"]["call"], "zeMemAllocDevice");
        assert_eq!(found["released"]["markers"], json!(["first owner"]));
        assert_eq!(found["released_again"]["markers"], json!(["second owner"]));
    }
}

#[test]
fn an_address_that_is_given_out_again_is_no_double_free() {
    let tool = Tool::new();
    run_c(&tool, Loader::CondaForge, "threads").succeeds();
    assert_eq!(finding(&tool, "l0_leaks")["headline"], "No Level Zero leak among 2,002 objects");
    assert!(finding(&tool, "l0_double_frees").is_null());

    assert_eq!(run_c(&tool, Loader::CondaForge, "extension-events").succeeds().stdout, "reused\n");
    assert!(finding(&tool, "l0_double_frees").is_null());
    assert_eq!(
        finding(&tool, "l0_leaks")["data"]["untracked"],
        json!(["zexCounterBasedEventCreate2"])
    );
}

#[test]
fn the_report_is_partial_once_events_are_dropped() {
    let tool = Tool::new();
    run_c(&tool, Loader::Debian, "long-run").env("DEBUGCAPS_MAX_SIZE", "1M").succeeds();
    let leaks = finding(&tool, "l0_leaks");
    assert_eq!(leaks["headline"], "1 Level Zero object (128 B) never released: partial");
    assert_eq!(leaks["data"]["partial"], true);
}
