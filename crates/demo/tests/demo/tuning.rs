//! The demo's search for a kernel.

use super::{Run, Sandbox};

#[test]
fn the_search_says_which_kernels_it_refused_and_which_won() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_sparse-matmul"));
    command.args(["-m", "150", "-n", "70", "-k", "32"]).env("DEBUGCAPS_TUNING", "1");
    let outcome = command.succeeds();
    for part in ["2 refused, 0 failed, 2 timed", "tile-columns", "self.n = 70", "library.rs:"] {
        assert!(outcome.stderr.contains(part), "{outcome:?}");
    }
    let trace = sandbox.only_trace();
    let winner = trace.events("i", "tuning summary")[0]["args"]["winner"].as_str().unwrap();
    assert!(outcome.stdout.contains(&format!("{winner}: ")), "{outcome:?}");
}

/// Here because it shares the release build of the other interop test.
mod interop {
    #[test]
    fn compiled_out_a_check_leaves_no_text_in_a_release_build() {
        let has_the_text = |program: std::path::PathBuf| {
            let text = String::from_utf8_lossy(&std::fs::read(program).unwrap()).into_owned();
            ["tile-columns", "2 * self.n"].map(|part| text.contains(part))
        };
        assert_eq!(has_the_text(env!("CARGO_BIN_EXE_sparse-matmul").into()), [true; 2]);
        let release = test_support::build::cargo_build(".", "--release --features tensile-marker");
        assert_eq!(has_the_text(release.file("sparse-matmul")), [false; 2]);
    }
}
