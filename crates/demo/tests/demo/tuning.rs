//! The demo's search for a kernel.

use super::{Run, Sandbox, cargo_build, demo};

#[test]
fn the_search_says_which_kernels_it_refused_and_which_won() {
    let (built, sandbox) = (cargo_build(".", "--features tuning-debug"), Sandbox::new());
    let outcome = demo(&built, &sandbox, &["DEBUGCAPS_TUNING"]).succeeds();
    for part in ["2 refused, 0 failed, 2 timed", "tile-columns", "self.n = 70", "library.rs:"] {
        assert!(outcome.stderr.contains(part), "{outcome:?}");
    }
    let trace = sandbox.only_trace();
    let winner = trace.events("i", "tuning summary")[0]["args"]["winner"].as_str().unwrap();
    assert!(outcome.stdout.contains(&format!("{winner}: ")), "{outcome:?}");
}

#[test]
fn compiled_out_the_variables_say_how_to_rebuild() {
    let (built, sandbox) = (cargo_build(".", ""), Sandbox::new());
    let mut command = demo(&built, &sandbox, &["DEBUGCAPS_TUNING"]);
    let hints = command.env("DEBUGCAPS_DEBUG", "tuning").succeeds().stderr;
    assert_eq!(hints.matches("`--features debugcaps/tuning-debug`").count(), 2, "{hints}");
    assert_eq!(sandbox.files(), [""; 0]);
}
