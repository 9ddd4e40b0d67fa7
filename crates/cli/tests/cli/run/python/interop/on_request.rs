//! Published models, which are large.

use crate::tool::{Tool, assert_has};
use test_support::python::transformers;
use test_support::{Outcome, Trace};

fn checked(arguments: &str) -> (Trace, Outcome) {
    let tool = Tool::with_program("published.py");
    let mut command = tool.pytorch("--check-values", &format!("published.py {arguments}"));
    tool.traced(command.env("PYTHONPATH", transformers()))
}

#[test]
fn healthy_models_with_masks_and_loss_scaling_raise_no_alarm() {
    for model in ["distilbert/distilgpt2", "google-t5/t5-small"] {
        let (trace, outcome) = checked(model);
        assert!(trace.events("i", "bad value").is_empty(), "{}", outcome.stderr);
        assert!(!outcome.stderr.contains("our Python hooks"), "{}", outcome.stderr);
        // Both steps overflowed.
        assert_has(&outcome.stdout, "scale 4194304.0");
    }
}

#[test]
fn an_overflow_in_distilgpt2_is_blamed_on_its_op() {
    let (_, outcome) = checked("distilbert/distilgpt2 overflow");
    assert_has(&outcome.stderr, "addmm in transformer.h.3.mlp.c_fc (forward, transformers/");
    assert_has(&outcome.stderr, "from published.py:");
}
