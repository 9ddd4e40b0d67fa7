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

/// Here because it shares the release build of the other interop test.
mod interop {
    #[test]
    fn compiled_out_a_check_leaves_no_text_in_a_release_build() {
        let has_the_text = |arguments| {
            let program = std::fs::read(super::cargo_build(".", arguments).file("sparse-matmul"));
            let text = String::from_utf8_lossy(&program.unwrap()).into_owned();
            ["tile-columns", "2 * self.n"].map(|part| text.contains(part))
        };
        assert_eq!(has_the_text("--features tuning-debug"), [true; 2]);
        assert_eq!(has_the_text("--release --features tensile-marker"), [false; 2]);
    }
}
