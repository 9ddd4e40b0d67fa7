//! The same runtimes, built without the feature.

use crate::*;
use test_support::build::cargo_build;

#[test]
fn without_the_feature_there_is_only_a_hint() {
    let built = cargo_build("tests/gpu", "--no-default-features");
    let (folder, program) = (Sandbox::new(), built.file("runtime"));
    let variables = [("OV_GPU_DUMP_TENSORS_PATH", "dump"), ("MYLIB_LIST_LAYERS", "1")];
    let outcome = folder.command(&program).arg("device").envs(variables).succeeds();
    assert_eq!((&*outcome.stdout, folder.files()), ("0 fetches\ndone\n", vec![]));
    assert_has(&outcome.stderr, "--features debugcaps/gpu-debug");
    assert_has(&outcome.stderr, "--features test-gpu/debug");

    let has_observer = |program: &std::path::Path| {
        let bytes = String::from_utf8_lossy(&std::fs::read(program).unwrap()).into_owned();
        ["debugcaps-index", "WAS FOUND", "perf_raw", "regex_lite"].map(|text| bytes.contains(text))
    };
    assert_eq!(has_observer(&program), [false; 4]);
    assert_eq!(has_observer(env!("CARGO_BIN_EXE_runtime").as_ref()), [true; 4]);
}
