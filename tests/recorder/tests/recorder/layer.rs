//! A host's own spans, where they are not what they seem.

use crate::{scenario, traced};
use test_support::{Run, Sandbox, assert_has};

#[test]
fn a_global_filter_that_hides_the_layer_gets_its_cause_and_a_cure_that_works() {
    let sandbox = Sandbox::new();
    let said = scenario(&sandbox, "global_filter").env_remove("SCENARIO_MARKERS").succeeds().stderr;
    assert_has(&said, "global filter");
    assert_has(&said, "with_filter(filter)");
    let (trace, outcome) = traced("global_filter cured", &[]);
    assert_eq!((trace.paths(), outcome.stderr.lines().count()), (vec!["linear"], 1));
}

#[test]
fn scopes_of_the_profiling_crate_have_their_real_names() {
    let function = "scenario::subscribers::profiling_scopes";
    let (trace, _) = traced("profiling_scopes", &[]);
    assert_eq!(trace.paths(), [function.into(), format!("{function}/inner")]);
}

#[test]
fn a_span_that_is_kept_and_entered_again_is_not_taken_for_a_future() {
    let (trace, _) = traced("kept_and_reentered", &[]);
    assert_eq!((trace.named("layer").len(), trace.phase("b").len()), (9, 0));
}
