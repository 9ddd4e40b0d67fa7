//! Errors in f32 that are far above its rounding, and yet within the default tolerance.

use super::diff;
use super::saved::*;
use crate::tool::*;
use half::f16;
use test_support::Run;

const PASSES: &str = "status 0";
const SHAPE: [usize; 2] = [4, 8];
const COUNT: usize = SHAPE[0] * SHAPE[1];
const SIDES: &str = "a.safetensors b.safetensors";

/// A `tanh` that `change` alters, and a sum after it, whose small results are outside the tolerance.
fn model(dtype: &'static str, change: impl Fn(usize, f64) -> f64) -> Vec<Saved> {
    let input = normal(1, COUNT, 1.0);
    let exact = Vec::from_iter(input.iter().map(|value| value.tanh()));
    let tanh = Vec::from_iter(exact.iter().enumerate().map(|(at, &value)| change(at, value)));
    let mut bias = normal(2, COUNT, 1.0);
    bias[..8].copy_from_slice(&scaled(&exact[..8], -0.99));
    let layers = [("input", &input), ("tanh", &tanh), ("sum", &added(&tanh, &bias))];
    layers.map(|(name, values)| tensor(name, dtype, &SHAPE, values)).into()
}

fn against(faulty: &[Saved]) -> Tool {
    let tool = Tool::new();
    save(&tool, "a", &model("F32", |_, value| value));
    save(&tool, "b", faulty);
    tool
}

fn shown(tool: &Tool, options: &str) -> String {
    tool.command(&format!("diff {SIDES} {options}")).outcome().stdout
}

#[test]
fn one_factor_or_offset_is_a_fault_however_far_inside_the_tolerance() {
    for (factor, offset, words) in [
        (1.001, 0.0, "times 1.001."),
        (1.0005, 0.0, "times 1.0005."),
        (1.0001, 0.0, "times 1.0001."),
        (0.9999, 0.0, "times 0.9999."),
        (1.0, 2e-5, "It is an offset"),
    ] {
        let tool = against(&model("F32", |_, value| value * factor + offset));
        assert_eq!(super::first(&diff(&tool, SIDES, 1))["a"]["layer"], "tanh");
        assert_has(&shown(&tool, ""), words);
    }
}

#[test]
fn a_given_tolerance_that_a_later_layer_exceeds_says_where_the_error_begins() {
    let tool = against(&model("F32", |_, value| value * 1.0005));
    assert_has(
        &shown(&tool, "--atol 1e-5 --rtol 1e-3"),
        "is sum, but its error begins within the tolerance, in tanh\n",
    );
}

#[test]
fn noise_past_f32s_rounding_is_neither_blamed_nor_called_rounding() {
    let noise = normal(3, COUNT, 1e-4);
    let tool = against(&model("F32", |at, value| value * (1.0 + noise[at])));
    assert_eq!(diff(&tool, SIDES, 0)["tensors"][1]["unexplained"], true);
    let text = shown(&tool, "");
    assert!(text.starts_with("The error jumps in tanh, past f32's rounding"), "{text}");

    let hint = text.split_once("those, ").unwrap().1.split_once(" fails").unwrap().0;
    assert_eq!(super::first(&diff(&tool, &format!("{SIDES} {hint}"), 1))["a"]["layer"], "tanh");
}

#[test]
fn a_layer_that_carries_a_jump_over_the_tolerance_is_not_blamed_for_it() {
    let values = normal(1, COUNT, 1.0);
    let side = |size: f64| {
        [("first", 0.9 * size), ("second", 2.0 * size)].map(|(name, size)| {
            let off = |(at, value): (usize, &f64)| value * (1.0 + [size, -size][at % 2]);
            tensor(name, "F32", &SHAPE, &Vec::from_iter(values.iter().enumerate().map(off)))
        })
    };
    assert_eq!(verdict(&side(0.0), &side(1e-3), ""), "first");
}

#[test]
fn a_rounded_constant_is_no_fault_where_its_type_or_its_value_is_known() {
    let exact = 1.702;
    let rounded = f16::from_f64(exact).to_f64();
    let values = normal(1, COUNT, 1.0);
    let product = |dtype, factor| tensor("product", dtype, &SHAPE, &scaled(&values, factor));
    let reference = [product("F32", exact)];
    for dtype in ["F16", "BF16"] {
        assert_eq!(verdict(&reference, &[product(dtype, rounded)], ""), PASSES);
    }
    assert_eq!(verdict(&reference, &[product("F32", rounded)], "--precision tf32"), PASSES);
    let with_constant = |factor| [tensor("alpha", "F32", &[1], &[factor]), product("F32", factor)];
    assert_eq!(verdict(&with_constant(exact), &with_constant(rounded), ""), PASSES);
}

#[test]
fn few_or_constant_values_show_no_factor() {
    let mask = Vec::from_iter((0..64).map(|at| [0.0, 0.7, -0.7][at % 3]));
    let narrow = added(&[0.7; 64], &normal(1, 64, 0.01));
    for values in [&[0.3, 0.9, -1.7, 2.1], &[0.7; 64][..], &mask, &narrow] {
        let shape = [2, values.len() / 2];
        let side = |factor| [tensor("x", "F32", &shape, &scaled(values, factor))];
        assert_eq!(verdict(&side(1.0), &side(1.0003), ""), PASSES, "{values:?}");
    }
}

#[test]
fn the_rounding_of_a_sum_or_a_mean_that_all_values_share_is_no_fault() {
    let logits = normal(1, 50_000, 3.0);
    let powers = Vec::from_iter(logits.iter().map(|logit| logit.exp()));
    let in_turn = powers.iter().map(|&power| power as f32).sum::<f32>();
    let softmax = |sum: f64| [tensor("softmax", "F32", &[1, 50_000], &scaled(&powers, 1.0 / sum))];
    assert_eq!(verdict(&softmax(powers.iter().sum()), &softmax(in_turn.into()), ""), PASSES);

    let deviations = normal(2, COUNT, 0.2);
    let centred = |error: f64| {
        [("x", 200.0), ("centred", error)]
            .map(|(name, mean)| tensor(name, "F32", &SHAPE, &added(&deviations, &[mean; COUNT])))
    };
    assert_eq!(verdict(&centred(0.0), &centred(8e-6), ""), PASSES);
}

#[test]
fn f32_against_f64_has_no_jump() {
    let result = diff(&against(&model("F64", |_, value| value)), SIDES, 0);
    assert!(result["tensors"].as_array().unwrap().iter().all(|row| row["unexplained"] == false));
}

#[test]
fn a_nan_has_no_figures_that_say_the_sides_are_alike() {
    let tool = against(&model("F32", |at, value| if at == 5 { f64::NAN } else { value }));
    let text = shown(&tool, "");
    assert!(!text.contains("1.000000") && !text.contains("0.0e0"), "{text}");
}
