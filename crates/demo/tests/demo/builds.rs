//! The demo with fewer features.

use super::*;

#[test]
fn a_build_without_a_feature_says_once_how_to_rebuild() {
    for (features, variable, missing) in
        [("", CALLS, "sparselt-marker"), ("--features sparselt-marker", KERNELS, "tensile-marker")]
    {
        let (built, sandbox) = (cargo_build(".", features), Sandbox::new());
        let hint = demo(built.file("sparse-matmul"), &sandbox, &[variable]).succeeds().stderr;
        assert_eq!(hint.lines().count(), 1, "{hint}");
        assert!(
            hint.contains(variable) && hint.contains(&format!("`--features debugcaps/{missing}`")),
            "{hint}"
        );
        assert_eq!(sandbox.files(), [""; 0]);
    }
}

#[test]
fn compiled_out_the_variables_say_how_to_rebuild() {
    let (built, sandbox) = (cargo_build(".", ""), Sandbox::new());
    let mut command = demo(built.file("sparse-matmul"), &sandbox, &["DEBUGCAPS_TUNING"]);
    let hints = command.env("DEBUGCAPS_DEBUG", "tuning").succeeds().stderr;
    assert_eq!(hints.matches("`--features debugcaps/tuning-debug`").count(), 2, "{hints}");
    assert_eq!(sandbox.files(), [""; 0]);
}
