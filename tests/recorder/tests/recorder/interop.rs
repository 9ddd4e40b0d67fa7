use crate::*;
use serde_json::json;
use test_support::interop::{assert_perfetto_imports, perfetto_sql};

#[test]
fn perfetto_imports_every_kind_of_trace_whole() {
    for words in ["values", "awkward_text", "futures", "out_of_order", "wraps", "forks", "execs"] {
        let sandbox = Sandbox::new();
        scenario(&sandbox, words).env("DEBUGCAPS_MAX_SIZE", "256K").succeeds();
        assert_perfetto_imports(&sandbox.path("trace.json"));
    }
}

#[test]
fn perfetto_binds_each_arrow_to_the_right_slices() {
    let sandbox = Sandbox::new();
    scenario(&sandbox, "links").succeeds();
    let arrows = "select a.name || '>' || b.name as arrow from flow join slice a on a.id = slice_out \
                  join slice b on b.id = slice_in order by arrow";
    let expected =
        ["request>submit", "submit>work", "submit>work"].map(|arrow| json!({ "arrow": arrow }));
    assert_eq!(perfetto_sql(&sandbox.path("trace.json"), &[arrows])[0], expected);
}

/// It mounts a small disk in a namespace of its own, which needs root or user namespaces.
#[test]
fn a_disk_that_is_really_full_costs_only_the_oldest_events() {
    let sandbox = Sandbox::new();
    let script = r#"mkdir disk && mount -t tmpfs -o size=300k none disk && cd disk && "$0" many_steps 50000 && cp -r . .."#;
    let outcome = switched_on(&sandbox, "unshare")
        .args(["--map-root-user", "--mount", "sh", "-c", script, SCENARIO])
        .succeeds();
    assert_says_once(&outcome.stderr, "the journal cannot grow (No space left");
    assert_says_once(&outcome.stderr, "The journal is kept");
    let trace = recovered(&sandbox.path(JOURNAL));
    assert_eq!(numbers(&trace, "step"), Vec::from_iter(dropped(&trace) as u64..50_000));
}
