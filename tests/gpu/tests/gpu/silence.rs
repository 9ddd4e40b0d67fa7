//! A check that did not run never looks like one that found nothing.

use crate::*;

const VALIDATE: (&str, &str) = ("VALIDATE_OUTPUT_BUFFER", "1");

#[test]
fn a_variable_under_the_wrong_prefix_is_said_at_exit_with_the_one_that_works() {
    let said = run("own", &[VALIDATE, DUMP, ("DUMP_TENSORS_FORMAT", "npy")]).1.stderr;
    for name in ["VALIDATE_OUTPUT_BUFFER", "DUMP_TENSORS_PATH", "DUMP_TENSORS_FORMAT"] {
        let line =
            format!("OV_GPU_{name} is set, but nothing read it. This program reads MYLIB_{name}\n");
        assert_has(&said, &line);
    }
    assert_eq!(said.lines().count(), 3, "{said}");

    let folder = Sandbox::new();
    let said = runtime(&folder, "eager", &[]).env("MYLIB_ENABLE_MARKER", "1").succeeds().stderr;
    assert_has(
        &said,
        "MYLIB_ENABLE_MARKER is set, but nothing read it. This program reads OV_GPU_",
    );
}

#[test]
fn a_variable_whose_code_never_ran_is_said_at_exit() {
    let said = run("idle", &[VALIDATE]).1.stderr;
    assert_has(&said, "OV_GPU_VALIDATE_OUTPUT_BUFFER is set, but nothing read it: the code that");
}

#[test]
fn nothing_is_said_of_a_variable_that_is_off_or_was_read_here_or_in_a_child() {
    assert_eq!(run("own", &[("VALIDATE_OUTPUT_BUFFER", "0")]).1.stderr, "");
    assert_eq!(run("eager", &[VALIDATE, ("LOG_TO_FILE", "log")]).1.stderr, "");
    if cfg!(target_os = "linux") && test_support::emulator().is_none() {
        assert_eq!(run("launcher", &[VALIDATE]).1.stderr, "");
    }
}

#[test]
fn a_model_that_shows_no_float_is_said_not_to_be_checked() {
    let said = run("names a b", &[VALIDATE]).1.stderr;
    assert_has(&said, "is set, but nothing was checked: names reported no float");
}
