//! Status 0 means that the result was compared.

use super::saved::*;
use super::{diff, dump, first};
use crate::tool::*;
use debugcaps::gpu::{Step, Tensor};
use test_support::Run;

fn layers(names: &[&str]) -> Vec<Saved> {
    names.iter().map(|name| tensor(name, "F32", &[2], &[0.5, 1.5])).collect()
}

#[test]
fn a_last_tensor_with_no_partner_never_passes() {
    let whole = layers(&["embed", "dense", "softmax"]);
    for (other, expected) in [
        (&["embed", "dense", "probabilities"][..], "status 2"),
        (&["embed", "dense"], "status 2"),
        (&["embed", "fused", "softmax"], "status 0"),
    ] {
        assert_eq!(verdict(&whole, &layers(other), ""), expected, "{other:?}");
        assert_eq!(verdict(&layers(other), &whole, ""), expected, "{other:?}");
    }
}

#[test]
fn every_output_says_which_result_was_not_compared_and_a_map_cures_it() {
    let tool = Tool::new();
    save(&tool, "a", &layers(&["dense", "softmax"]));
    save(&tool, "b", &layers(&["dense", "probabilities"]));
    let sides = "a.safetensors b.safetensors";
    assert_eq!(diff(&tool, sides, 2)["uncompared_results"][0]["layer"], "softmax");
    for form in ["", "--markdown"] {
        let shown = tool.command(&format!("diff {sides} {form}")).outcome().stdout;
        assert_has(shown.lines().next().unwrap(), "The result was not compared: softmax");
    }
    tool.write("map", "softmax = probabilities");
    diff(&tool, &format!("{sides} --map map"), 0);
}

/// Its last layer is called `last`, and gives `result`, which is declared under each of `outputs`.
fn model(last: &'static str, result: f32, outputs: &'static [&str]) -> impl Fn(&Step, u64) {
    move |step, _| {
        step.layer("Dense", "dense", []).finish([Tensor::new(&[0.5_f32], &[1])]);
        step.layer("Softmax", last, []).finish([Tensor::new(&[result], &[1])]);
        for name in outputs {
            step.output(name, Tensor::new(&[result], &[1]));
        }
    }
}

#[test]
fn declared_outputs_pair_whatever_the_last_layer_is_called() {
    let tool = Tool::new();
    dump(&tool, "a", &[], model("softmax", 0.25, &["y"]));
    dump(&tool, "same", &[], model("fused", 0.25, &["y"]));
    dump(&tool, "wrong", &[], model("fused", 0.75, &["y"]));
    dump(&tool, "more", &[], model("softmax", 0.25, &["extra", "y"]));
    diff(&tool, "a same", 0);
    assert_has(first(&diff(&tool, "a wrong", 1))["a"]["layer"].as_str().unwrap(), ":y");
    let uncompared = &diff(&tool, "a more", 2)["uncompared_results"][0]["layer"];
    assert_has(uncompared.as_str().unwrap(), ":extra");
}

#[test]
fn a_reference_knows_a_declared_output_by_its_layer() {
    let tool = Tool::new();
    dump(&tool, "dump", &[], model("softmax", 0.25, &["y"]));
    let dense = tensor("dense", "F32", &[1], &[0.5]);
    save(&tool, "whole", &[dense.clone(), tensor("softmax", "F32", &[1], &[0.25])]);
    save(&tool, "short", &[dense]);
    diff(&tool, "dump whole.safetensors", 0);
    diff(&tool, "dump short.safetensors", 2);
}

#[test]
fn a_folder_of_ranks_pairs_each_with_its_own_and_needs_the_result_of_all() {
    let tool = Tool::new();
    let rank = |values: [f32; 2]| {
        move |step: &Step, _| {
            step.layer("Dense", "local", []).finish([Tensor::new(&values[..1], &[1])]);
            step.layer("AllReduce", "sum", []).finish([Tensor::new(&values[1..], &[1])]);
        }
    };
    for (folder, values) in [
        ("a/rank0", [0.5, 2.0]),
        ("a/rank1", [1.5, 2.0]),
        ("same/rank1", [1.5, 2.0]),
        ("same/rank0", [0.5, 2.0]),
        ("wrong/rank0", [0.5, f32::NAN]),
        ("wrong/rank1", [f32::NAN; 2]),
        ("short/rank1", [1.5, 2.0]),
    ] {
        dump(&tool, folder, &[], rank(values));
    }
    diff(&tool, "a same", 0);
    assert_eq!(first(&diff(&tool, "a wrong", 1))["a"]["layer"], "rank1/dense:local");
    assert!(tool.run("report wrong").stdout.starts_with("rank1/dense:local has the first NaN"));
    diff(&tool, "a short", 2);
}
