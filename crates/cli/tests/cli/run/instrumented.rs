//! A program that is built with debugcaps, and so our own sinks against the collector.

use super::process_names;
use crate::tool::Tool;
use std::collections::BTreeMap;
use test_support::build::program;

#[test]
fn its_own_events_appear_once_whichever_sinks_they_take() {
    let tool = Tool::new();
    let run = |sinks: &str| {
        let mut command = tool.recording(
            "--collect roctx,nvtx env HIPSPARSELT_ENABLE_MARKER=1 TENSILE_ENABLE_MARKER=1",
        );
        command.arg(format!("DEBUGCAPS_SINK={sinks}")).arg(program("sparse-matmul"));
        let (trace, outcome) =
            tool.traced(command.args("-m 64 -n 64 -k 64 --threads 1".split(' ')));
        assert_eq!(outcome.stderr.lines().count(), 1, "{sinks}: {outcome:?}");
        assert_eq!(process_names(&trace), ["sparse-matmul"]);
        let mut counts = BTreeMap::<_, u32>::new();
        // Which kernel the search picks depends on timing.
        for slice in trace.slices.iter().filter(|it| !it.path.starts_with("hipsparseLtMatmul/")) {
            *counts.entry(slice.path.clone()).or_default() += 1;
        }
        (counts, trace.one("hipsparseLtInit").category.clone())
    };
    let (own, own_category) = run("");
    assert_eq!(own["hipsparseLtMatmul"], 8);
    for (sinks, category) in [
        ("chrome,roctx", &*own_category),
        ("nvtx,chrome", &own_category),
        ("roctx", "roctx"),
        ("nvtx", "nvtx"),
        ("roctx,nvtx", "nvtx"),
    ] {
        assert_eq!(run(sinks), (own.clone(), category.into()), "{sinks}");
    }
}
