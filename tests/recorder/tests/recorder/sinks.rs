use crate::*;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// What a vendor's library is told by the scenario `nested`.
fn vendor_calls(tag: &str) -> String {
    let matmul = |kernel, size| {
        format!(
            "push matmul|push launch|push {kernel}|mark cache miss bytes={size}|mark workspace value={size}|pop|pop|pop"
        )
    };
    let calls = format!(
        "push outer|{}|{}|start request|stop 41|pop",
        matmul("gemm_a", 6),
        matmul("gemm_b", 20)
    );
    calls.split('|').map(|call| format!("{tag} {call}\n")).collect()
}

/// The paths of the slices in a file of tracing-chrome's, sorted.
fn tracing_chrome_paths(path: &Path) -> Vec<String> {
    let events: Vec<Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let (mut stacks, mut paths) = (BTreeMap::<u64, Vec<&str>>::new(), Vec::new());
    for event in &events {
        let stack = stacks.entry(event["tid"].as_u64().unwrap()).or_default();
        if event["ph"] == "B" {
            stack.push(event["name"].as_str().unwrap());
            paths.push(stack.join("/"));
        } else if event["ph"] == "E" {
            assert_eq!(stack.pop(), event["name"].as_str());
        }
    }
    assert!(stacks.values().all(Vec::is_empty));
    paths.sort();
    paths
}

#[test]
fn chrome_and_tracing_chrome_give_the_same_names_and_nesting() {
    let (trace, _) = traced("nested", &[]);
    let mut on_threads = trace.paths();
    on_threads.retain(|path| *path != "request");
    on_threads.sort();

    let alone = Sandbox::new();
    scenario(&alone, "nested").env("DEBUGCAPS_SINK", "tracing-chrome").succeeds();
    assert_eq!(alone.files(), ["trace.json"]);
    assert_eq!(tracing_chrome_paths(&alone.path("trace.json")), on_threads);

    let both = Sandbox::new();
    scenario(&both, "nested").env("DEBUGCAPS_SINK", "Chrome, tracing_chrome").succeeds();
    assert_eq!(tracing_chrome_paths(&both.path("trace.tracing-chrome.json")), on_threads);
    assert_eq!(both.trace("trace.json").slices.len(), trace.slices.len());
}

#[test]
fn tracing_chrome_never_overwrites_a_live_writer() {
    let sandbox = Sandbox::new();
    let first = hanging(scenario(&sandbox, "hangs").env("DEBUGCAPS_SINK", "tracing-chrome"));
    scenario(&sandbox, "many_steps 1").env("DEBUGCAPS_SINK", "tracing-chrome").succeeds();
    released(first);
    let paths: Vec<_> =
        sandbox.files().iter().map(|name| tracing_chrome_paths(&sandbox.path(name))).collect();
    assert_eq!(paths, [vec!["outer", "outer/step"], vec!["waiting for the driver"]]);
}

#[test]
fn the_host_may_set_its_subscriber_before_or_after_we_start() {
    for (when, starts_logged) in [("before", 2), ("after", 0)] {
        let (trace, outcome) =
            traced(&format!("host_subscriber {when}"), &[("DEBUGCAPS_SINK", "chrome,tracing")]);
        assert_eq!((trace.slices.len(), trace.events("i", "library started").len()), (8, 2));
        let log = outcome.stdout;
        assert_eq!(log.matches("library started").count(), starts_logged);
        assert_eq!((log.matches(": new").count(), log.matches(": close").count()), (8, 8));
        assert_says_once(&log, "the host's own line");
        let miss = r#"outer:matmul{m=2 n=3}:launch{tile=64 kernel="gemm_a"}:range{otel.name=gemm_a}: debugcaps::scenario: cache miss bytes=6"#;
        assert_says_once(&log, miss);
        assert_says_once(&log, r#"kernel="gemm_a" recorded=waves=3}: debugcaps::scenario: close"#);
    }
}

#[test]
fn with_both_directions_on_nothing_loops_or_appears_twice() {
    let sandbox = Sandbox::new();
    let outcome = scenario(&sandbox, "both_directions")
        .env("DEBUGCAPS_SINK", "chrome,tracing,tracing-chrome")
        .succeeds();
    let trace = sandbox.trace("trace.json");
    let paths = ["request", "request/ours", "request/ours/query"];
    assert_eq!(trace.paths(), paths);
    assert_eq!(tracing_chrome_paths(&sandbox.path("trace.tracing-chrome.json")), paths);
    assert_eq!(trace.one("request").args, json!({"id": 7, "user": "ada", "status": 200}));
    assert_eq!((trace.phase("i").len(), dropped(&trace)), (1, 0));
    assert_eq!(trace.events("i", "slow query")[0]["args"], json!({"rows": 2.5}));
    assert_eq!(outcome.stdout.matches(": new").count(), 3);
    assert_says_once(&outcome.stdout, "slow query");
}

#[test]
fn the_layer_records_only_when_something_asks_for_a_trace() {
    let sandbox = Sandbox::new();
    assert_says_once(&switched_off(&sandbox, "idle_layer").succeeds().stdout, "logged");
    assert_eq!(sandbox.files(), [""; 0]);
    switched_off(&sandbox, "layer_in_capture").succeeds();
    assert_eq!(sandbox.only_trace().paths(), ["request", "request/query"]);
}

#[test]
fn a_span_from_before_a_capture_is_in_it_if_the_filter_admits_it() {
    for (filter, disabled, slices, events) in [
        ("", "[false, false]", &["linear", "request"][..], 1),
        ("info", "[true, false]", &["request"], 0),
        (" warn, model = trace ", "[false, true]", &["linear"], 0),
        ("model=loud", "[false, false]", &["linear", "request"], 1),
    ] {
        let sandbox = Sandbox::new();
        let outcome =
            switched_off(&sandbox, "stored_spans").env("DEBUGCAPS_FILTER", filter).succeeds();
        let trace = sandbox.only_trace();
        assert_eq!((outcome.stdout.trim(), trace.phase("i").len()), (disabled, events), "{filter}");
        assert_eq!(trace.paths(), slices, "{filter}");
        assert!(trace.named("linear").iter().all(|slice| slice.args["width"] == 8));
        assert_eq!(outcome.stderr.contains("targets and levels"), filter.ends_with("loud"));
    }
}

#[test]
fn the_tracing_sinks_drop_and_count_where_that_stack_would_panic() {
    let sandbox = Sandbox::new();
    let outcome = scenario(&sandbox, "hostile_moments")
        .env("DEBUGCAPS_SINK", "chrome,tracing,tracing-chrome")
        .succeeds();
    assert!(!outcome.stderr.contains("panicked"), "{}", outcome.stderr);
    for sink in ["tracing", "tracing-chrome"] {
        assert_says_once(&outcome.stderr, &format!("the {sink} sink dropped 3 events"));
        assert_says_once(&outcome.stderr, &format!("the {sink} sink dropped 2 events"));
    }
    let trace = sandbox.trace("trace.json");
    let mut paths = trace.paths();
    paths.sort();
    assert_eq!(
        paths,
        ["child", "destructor", "exit handler", "exit handler", "open at fork", "work"]
    );
    assert_eq!(trace.one("destructor").tid, trace.one("work").tid);
    assert_eq!(
        tracing_chrome_paths(&sandbox.path("trace.tracing-chrome.json")),
        ["open at fork", "work"]
    );
}

#[test]
fn the_stderr_sink_is_an_indented_live_log() {
    let sandbox = Sandbox::new();
    let log = scenario(&sandbox, "nested").env("DEBUGCAPS_SINK", "stderr").succeeds().stderr;
    let lines: Vec<_> = log
        .lines()
        .map(|line| line.split_once("] ").unwrap().1.split(" (").next().unwrap())
        .collect();
    let expected = [
        "> outer",
        "  > matmul m=2 n=3",
        "    > launch tile=64 kernel=\"gemm_a\"",
        "      > gemm_a",
        "        * cache miss bytes=6",
        "        * workspace value=6",
        "      < gemm_a",
        "    < launch waves=3",
        "  < matmul",
        "> matmul m=4 n=5",
    ];
    assert_eq!(lines[..expected.len()], expected);
    assert_eq!(sandbox.files(), [""; 0]);
}

#[test]
fn roctx_is_found_in_the_global_scope_then_the_new_library_then_the_old() {
    let (sandbox, libraries) = (Sandbox::new(), Sandbox::new());
    let library =
        |name, tag| shared_library("roctx.c", libraries.path(name), &format!("-DTAG=\"{tag}\""));
    let run = || {
        let mut command = scenario(&sandbox, "nested");
        command
            .env("DEBUGCAPS_SINK", "chrome,roctx")
            .env("LD_LIBRARY_PATH", libraries.dir())
            .env("ROCM_PATH", libraries.dir());
        command
    };
    assert_says_once(&run().succeeds().stderr, "the roctx sink is off");
    library("libroctx64.so.4", "old");
    assert_eq!(run().succeeds().stdout, vendor_calls("old"));
    library("librocprofiler-sdk-roctx.so.0", "new");
    assert_eq!(run().succeeds().stdout, vendor_calls("new"));
    assert_eq!(
        run().env("LD_PRELOAD", library("libpreloaded.so", "global")).succeeds().stdout,
        vendor_calls("global")
    );
    assert_eq!(sandbox.only_trace().slices.len(), 8);

    assert_eq!(
        run().env_remove("DEBUGCAPS_SINK").succeeds().stdout,
        "",
        "installed is not attached"
    );
    let under_rocprofv3 = run()
        .env_remove("DEBUGCAPS_SINK")
        .env("ROCP_TOOL_LIBRARIES", "librocprofiler-sdk-tool.so")
        .succeeds();
    assert_eq!(under_rocprofv3.stdout, vendor_calls("new"));
}

#[test]
fn one_binary_runs_with_no_cuda_and_gives_balanced_ranges_to_an_nvtx_profiler() {
    let libraries = Sandbox::new();
    let (trace, alone) = traced("nested", &[("DEBUGCAPS_SINK", "chrome,nvtx")]);
    assert_says_once(&alone.stderr, "the nvtx sink is off: no profiler is attached");
    assert_eq!(trace.slices.len(), 8);

    let profiler = shared_library("nvtx_profiler.c", libraries.path("libprofiler.so"), "-O");
    let (trace, attached) =
        traced("nested", &[("NVTX_INJECTION64_PATH", profiler.to_str().unwrap())]);
    assert_eq!((attached.stdout, trace.slices.len()), (vendor_calls("nvtx"), 8));

    let (_, missing) = traced("nested", &[("NVTX_INJECTION64_PATH", "/no/such/library.so")]);
    assert_says_once(&missing.stderr, "NVTX_INJECTION64_PATH names no NVTX profiler");
}

#[test]
fn two_vendors_sinks_work_at_once() {
    let libraries = Sandbox::new();
    let profiler = shared_library("nvtx_profiler.c", libraries.path("libprofiler.so"), "-O");
    let roctx = shared_library("roctx.c", libraries.path("libroctx.so"), "-DTAG=\"roctx\"");
    let mut command = scenario(&libraries, "nested");
    command
        .env("DEBUGCAPS_SINK", "roctx,nvtx")
        .env("NVTX_INJECTION64_PATH", profiler)
        .env("LD_PRELOAD", roctx);
    let calls = command.succeeds().stdout;
    for tag in ["roctx", "nvtx"] {
        assert_eq!(
            calls.split_inclusive('\n').filter(|call| call.starts_with(tag)).collect::<String>(),
            vendor_calls(tag)
        );
    }
}
