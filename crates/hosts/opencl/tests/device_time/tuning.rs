//! The GEMM tuner on a real device.
#![cfg(feature = "tuning-debug")]

mod interop {
    use test_support::build::example;
    use test_support::interop::assert_perfetto_imports;
    use test_support::{Run, Sandbox};

    #[test]
    fn the_summary_of_the_gemm_search_adds_up_to_the_number_tried() {
        let (sandbox, cache) = (Sandbox::new(), Sandbox::new());
        let tune = |size: &str| {
            let mut command = sandbox.command(example("tune_gemm"));
            command.arg(size).env("POCL_CACHE_DIR", cache.dir());
            command
        };
        let switches =
            [("DEBUGCAPS_TUNING", "1"), ("DEBUGCAPS_OPENCL", "1"), ("DEBUGCAPS_TRACE", "t.json")];
        let outcome = tune("16").envs(switches).succeeds();
        assert!(outcome.stdout.starts_with("63 candidates, 4 right and timed"), "{outcome:?}");

        let trace = sandbox.trace("t.json");
        let summary = &trace.events("i", "tuning summary")[0]["args"];
        let refusals = trace.events("i", "tuning refusals");
        let refused: u64 = refusals.iter().map(|it| it["args"]["count"].as_u64().unwrap()).sum();
        let counts = ["tried", "refused", "failed", "timed", "untimed"].map(|key| &summary[key]);
        assert_eq!(counts, [63, 59, 0, 4, 0]);
        assert_eq!(refused, 59);
        for limit in ["work-group-size", "local-memory"] {
            assert!(refusals.iter().any(|it| it["args"]["check"] == limit), "{outcome:?}");
        }
        let winner = summary["winner"].as_str().unwrap();
        assert!(outcome.stdout.contains(&format!("{winner} takes")), "{outcome:?}");
        let slices = ["compile", "launch", "verify", "gemm"].map(|name| trace.named(name).len());
        assert_eq!(slices, [4, 4, 4, 20]);
        assert_perfetto_imports(&sandbox.path("t.json"));

        let none = tune("20").outcome();
        assert_eq!(none.status.code(), Some(1));
        assert!(none.stderr.contains("to see why, set DEBUGCAPS_TUNING=1"), "{none:?}");
    }
}
