//! Layers that share a name, where one side has fused some of them.

use super::{diff, dump, first};
use crate::tool::*;
use debugcaps::gpu::{Step, Tensor};
use test_support::Run;

/// Three products with no names. A fused model has another type for the first. The `faulty` one is off.
fn model(is_fused: bool, faulty: Option<usize>) -> impl Fn(&Step, u64) {
    move |step, _| {
        let mut x = [0.5_f32, 1.5, -2.5];
        for number in 0..3 {
            let kind = if is_fused && number == 0 { "FusedMatMul" } else { "MatMul" };
            let layer = step.layer(kind, "", [Tensor::new(&x, &[3])]);
            x = x.map(|value| value * 1.5 + f32::from(faulty == Some(number)));
            layer.finish([Tensor::new(&x, &[3])]);
        }
        step.output("y", Tensor::new(&x, &[3]));
    }
}

#[test]
fn calls_that_differ_in_number_pair_by_their_values() {
    for sides in ["all", "out"] {
        let tool = Tool::new();
        let options = [("DUMP_TENSORS", sides)];
        dump(&tool, "plain", &options, model(false, None));
        dump(&tool, "fused", &options, model(true, None));
        dump(&tool, "wrong", &options, model(true, Some(1)));
        diff(&tool, "fused plain", 0);
        let healthy = diff(&tool, "plain fused", 0);
        let pair = &healthy["tensors"][0];
        assert_eq!([&pair["a"]["layer"], &pair["b"]["layer"]], ["matmul:#2", "matmul:"]);

        // With no inputs, nothing shows which call the wrong one is.
        let blamed = if sides == "all" { "matmul:#2" } else { "result:y" };
        assert_eq!(first(&diff(&tool, "plain wrong", 1))["a"]["layer"], blamed);
        let text = tool.command("diff plain wrong").outcome().stdout;
        assert_has(&text, "but some calls of repeated layers could not be paired\n");
        assert_has(&text, "`matmul:` (3 in A, 2 in B)");
    }
}

#[test]
fn a_run_that_stops_early_pairs_its_calls_in_turn() {
    let tool = Tool::new();
    for (folder, values) in [("whole", &[0.5_f32, 1.5, 2.5][..]), ("short", &[0.5, 9.5])] {
        dump(&tool, folder, &[], |step, _| {
            for &value in values {
                step.layer("Cell", "cell", []).finish([Tensor::new(&[value], &[1])]);
            }
        });
    }
    assert_eq!(first(&diff(&tool, "whole short", 1))["a"]["layer"], "cell:cell#2");
}

#[test]
fn an_input_is_another_tensor_if_a_layer_was_folded_away_and_the_output_agrees() {
    let tool = Tool::new();
    let x = [0.5_f32, 1.5];
    let negated = x.map(|value| -value);
    for (folder, is_folded, output) in [("a", false, 2.5_f32), ("b", true, 2.5), ("c", true, 7.5)] {
        dump(&tool, folder, &[], |step, _| {
            if !is_folded {
                step.layer("Neg", "neg", []).finish([Tensor::new(&negated, &[2])]);
            }
            let input = Tensor::new(if is_folded { &x } else { &negated }, &[2]);
            step.layer("Gemm", "gemm", [input]).finish([Tensor::new(&[output], &[1])]);
        });
    }
    assert_has(&tool.run("diff a b").stdout, "outputs agree: gemm:gemm (src0)");
    assert_has(
        &tool.command("diff a c").outcome().stdout,
        "but it is an input, which a layer with no partner may have made\n",
    );
}
