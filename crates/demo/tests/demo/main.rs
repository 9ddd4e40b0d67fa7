//! The main job, as a user does it.
#![cfg(target_os = "linux")]

mod builds;
mod tuning;

use serde_json::json;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::process::Command;
use test_support::build::cargo_build;
use test_support::{Run, Sandbox};

const DEMO: &str = env!("CARGO_BIN_EXE_sparse-matmul");
const CALLS: &str = "HIPSPARSELT_ENABLE_MARKER";
const KERNELS: &str = "TENSILE_ENABLE_MARKER";

fn demo(program: impl AsRef<OsStr>, sandbox: &Sandbox, variables: &[&str]) -> Command {
    let mut command = sandbox.command(program);
    command
        .args(["-m", "150", "-n", "70", "-k", "32", "--iterations", "2"])
        .envs(variables.iter().map(|name| (name, "1")));
    command
}

fn names(variables: &[&str]) -> BTreeSet<String> {
    let sandbox = Sandbox::new();
    demo(DEMO, &sandbox, variables).succeeds();
    sandbox.only_trace().slices.into_iter().map(|slice| slice.name).collect()
}

#[test]
fn the_demo_computes_on_the_cpu_and_its_kernels_nest_in_its_calls() {
    let sandbox = Sandbox::new();
    let printed = demo(DEMO, &sandbox, &[CALLS, KERNELS]).succeeds().stdout;
    assert!(
        printed.contains("on the CPU") && printed.contains("matches the dense product"),
        "{printed}"
    );

    let trace = sandbox.only_trace();
    assert_eq!(trace.named("hipsparseLtMatmul")[1].args, json!({"m": 150, "n": 70, "k": 32}));
    let kernel = trace.one("hipsparseLtMatmulSearch").args["kernel"].as_str().unwrap();
    let launches =
        trace.paths().into_iter().filter(|path| *path == format!("hipsparseLtMatmul/{kernel}"));
    assert_eq!(launches.count(), 2);
    assert_eq!(trace.phase("f").len(), trace.named("tiles").len());
    assert!(!trace.slices.iter().any(|slice| slice.is_unfinished()));
}

#[test]
fn each_variable_switches_only_its_own_markers() {
    let (calls, kernels) = (names(&[CALLS]), names(&[KERNELS]));
    assert!(calls.iter().all(|name| name.starts_with("hipsparseLt")), "{calls:?}");
    assert!(calls.contains("hipsparseLtMatmul") && calls.contains("hipsparseLtDestroy"));
    assert!(kernels.iter().all(|name| name.starts_with("Cijk_") || name == "tiles"), "{kernels:?}");
    assert!(kernels.contains("tiles"));
}

#[test]
fn a_size_that_cannot_be_sparse_is_refused_with_one_that_can() {
    let outcome = Sandbox::new().command(DEMO).args(["-k", "30"]).outcome();
    assert_eq!(outcome.status.code(), Some(2));
    assert_eq!(outcome.stderr, "error: k is 30, but 2:4 sparsity needs a multiple of 4; try 32\n");
}

mod interop {
    use super::*;
    use test_support::interop::{assert_perfetto_imports, perfetto_sql};

    #[test]
    fn perfetto_shows_the_main_job_with_kernels_nested_in_calls() {
        let (built, sandbox) =
            (cargo_build(".", "--release --features tensile-marker"), Sandbox::new());
        sandbox.command(built.file("sparse-matmul")).env(CALLS, "1").env(KERNELS, "1").succeeds();
        let trace = sandbox.path(&sandbox.files()[0]);
        assert_perfetto_imports(&trace);
        let callers = "select distinct call.name from slice kernel left join slice call on call.id = kernel.parent_id \
                       where kernel.name glob 'Cijk_*' order by call.name";
        let expected =
            ["hipsparseLtMatmul", "hipsparseLtMatmulSearch"].map(|name| json!({ "name": name }));
        assert_eq!(perfetto_sql(&trace, &[callers])[0], expected);
    }
}
