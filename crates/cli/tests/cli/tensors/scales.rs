//! Each tensor is judged on its own scale, whatever a few of its values do.

use super::saved::*;

const PASSES: &str = "status 0";
const SHAPE: [usize; 2] = [16, 64];
const COUNT: usize = SHAPE[0] * SHAPE[1];

#[test]
fn small_values_count_as_large_ones_do() {
    for size in [1e-30, 1e-7, 1e-3, 1.0, 1e20] {
        let values = normal(1, COUNT, size);
        let side = |values: &[f64]| {
            [tensor("loss", "F32", &[1], &[2.5]), tensor("grad", "F32", &SHAPE, values)]
        };
        let against = |other: &[f64]| verdict(&side(&values), &side(other), "");
        assert_eq!(against(&added(&values, &normal(2, COUNT, size * 1e-6))), PASSES, "{size}");
        for factor in [-1.0, 0.0, 2.0, 1.01] {
            assert_eq!(against(&scaled(&values, factor)), "grad", "{size} times {factor}");
        }
    }
}

#[test]
fn a_tolerance_that_is_given_is_the_only_rule() {
    let values = normal(1, COUNT, 1e-7);
    let side = |factor| [tensor("grad", "F32", &SHAPE, &scaled(&values, factor))];
    for option in ["--atol 1e-5", "--rtol 1e-3"] {
        assert_eq!(verdict(&side(1.0), &side(-1.0), option), PASSES);
    }
}

#[test]
fn a_tiny_layer_is_named_before_the_one_that_makes_its_error_large() {
    let values = normal(1, COUNT, 1.0);
    for dtype in ["F32", "BF16"] {
        let side = |dtype, wrong: f64| {
            [("shrink", 1e-8), ("grow", 1.0)]
                .map(|(name, size)| tensor(name, dtype, &SHAPE, &scaled(&values, size * wrong)))
        };
        assert_eq!(verdict(&side("F32", 1.0), &side(dtype, 1.0), ""), PASSES);
        assert_eq!(verdict(&side("F32", 1.0), &side(dtype, 1.5), ""), "shrink");
    }
}

/// The outputs of four blocks, which each add a fifth to the values. `change` gets each one's number and addition.
fn blocks(
    dtype: &'static str,
    massive: f64,
    change: impl Fn(u64, &[f64]) -> Vec<f64>,
) -> Vec<Saved> {
    let mut stream = normal(9, COUNT, 1.0);
    stream[7] = massive;
    let block = |number| {
        stream = added(&stream, &change(number, &normal(number, COUNT, 0.2)));
        tensor(&format!("block.{number}"), dtype, &SHAPE, &stream)
    };
    (0..4).map(block).collect()
}

#[test]
fn a_massive_activation_hides_no_dropped_block() {
    for (dtype, massive) in [("BF16", 3e3), ("BF16", 1e6), ("F16", 3e4), ("F32", 1e9)] {
        let healthy = |dtype| blocks(dtype, massive, |_, addition| addition.to_vec());
        assert_eq!(verdict(&healthy("F32"), &healthy(dtype), ""), PASSES);
        let dropped =
            blocks(dtype, massive, |number, addition| scaled(addition, f64::from(number != 2)));
        assert_eq!(verdict(&healthy("F32"), &dropped, ""), "block.2", "{dtype} {massive}");
    }
}

#[test]
fn a_scale_of_3_percent_is_found_among_errors_of_its_size() {
    let layers = |dtype, noise: f64, factor: f64| {
        let layer = |number: u64| {
            let values = added(&normal(number, COUNT, 1.0), &normal(10 + number, COUNT, noise));
            let factor = if number == 3 { factor } else { 1.0 };
            tensor(&format!("layer{number}"), dtype, &SHAPE, &scaled(&values, factor))
        };
        Vec::from_iter((0..5).map(layer))
    };
    let reference = layers("F32", 0.0, 1.0);
    assert_eq!(verdict(&reference, &layers("BF16", 0.02, 1.0), ""), PASSES);
    assert_eq!(verdict(&reference, &layers("BF16", 0.02, 1.03), ""), "layer3");
}

#[test]
fn no_figure_that_overflows_excuses_a_difference() {
    let largest = f64::MAX;
    for (a, b) in [
        ([1e200, 1.5, 2.5], [1e200, -1.5, 2.5]),
        ([largest, 1.5, 2.5], [-largest, 1.5, 2.5]),
        ([1e300, 1.5, 2.5], [0.5, 1.5, 2.5]),
        ([f64::INFINITY, 1.5, 2.5], [f64::INFINITY, 1.5, 3.5]),
        ([1e-200, 2e-200, 3e-200], [3e-200, 2e-200, 1e-200]),
    ] {
        for options in ["", "--precision bf16"] {
            let [a, b] = [a, b].map(|values| [tensor("x", "F64", &[3], &values)]);
            assert_eq!(verdict(&a, &b, options), "x");
            assert_eq!(verdict(&b, &a, options), "x");
        }
    }
    let side = |dtype, first| [tensor("x", dtype, &[3], &[first, 1.5, 2.5])];
    assert_eq!(verdict(&side("F64", 1e200), &side("F16", 0.5), ""), "x");
    assert_eq!(verdict(&side("F32", -7e4), &side("F16", -7e4), ""), "x");
}

#[test]
fn one_runtime_may_mask_with_the_lowest_number_and_another_with_infinity() {
    let side = |masked| [tensor("scores", "F32", &[2], &[0.5, masked])];
    assert_eq!(verdict(&side(f32::MIN.into()), &side(f64::NEG_INFINITY), ""), PASSES);
    assert_eq!(verdict(&side(-3e38), &side(f64::NEG_INFINITY), ""), "scores");
}

#[test]
fn an_error_that_a_relu_only_lays_bare_is_not_the_relus() {
    // Channel 7 is far below zero in all rows but one, and has the errors of its size.
    let side = |dtype, in_the_product: f64, in_the_relu: f64| {
        let mut values = normal(1, COUNT, 1.0);
        values.iter_mut().skip(7).step_by(SHAPE[1]).for_each(|value| *value = -200.0);
        values[7] = 0.75 + in_the_product;
        let mut kept = Vec::from_iter(values.iter().map(|value| value.max(0.0)));
        kept[7] += in_the_relu;
        [tensor("product", dtype, &SHAPE, &values), tensor("relu", dtype, &SHAPE, &kept)]
    };
    assert_eq!(verdict(&side("F32", 0.0, 0.0), &side("BF16", -0.25, 0.0), ""), PASSES);
    assert_eq!(verdict(&side("F32", 0.0, 0.0), &side("BF16", 0.0, -0.25), ""), "relu");
}

#[test]
fn a_normalisation_makes_a_scale_of_a_massive_values_error() {
    let side = |dtype, massive: f64, factor: f64| {
        let mut values = normal(1, COUNT, 1.0);
        values[7] = massive;
        let norm = values.iter().map(|value| value * value).sum::<f64>().sqrt();
        let normalised = scaled(&values, factor * 32.0 / norm);
        [tensor("block", dtype, &[COUNT], &values), tensor("norm", dtype, &[COUNT], &normalised)]
    };
    assert_eq!(verdict(&side("F32", 256.0, 1.0), &side("BF16", 262.0, 1.0), ""), PASSES);
    assert_eq!(verdict(&side("F32", 256.0, 1.0), &side("BF16", 256.0, 0.977), ""), "norm");
}

#[test]
fn a_large_value_may_be_whole_by_chance() {
    let mean = |value| [tensor("mean", "F32", &[1], &[value])];
    assert_eq!(verdict(&mean(2_000_000.0), &mean(2_000_001.0), ""), PASSES);
    assert_eq!(verdict(&mean(50_000.0), &mean(50_001.0), ""), "mean");
}

#[test]
fn empty_tensors_have_shapes_too() {
    let empty = |shape: &[usize]| [tensor("x", "F32", shape, &[])];
    assert_eq!(verdict(&empty(&[0, 3]), &empty(&[1, 0, 3]), ""), PASSES);
    assert_eq!(verdict(&empty(&[0, 3]), &empty(&[0, 5]), ""), "x");
    assert_eq!(verdict(&empty(&[2, 0]), &empty(&[4, 0]), ""), "x");
}

#[test]
fn a_sum_that_is_truly_zero_passes_and_a_small_wrong_tensor_does_not() {
    let terms = normal(1, COUNT, 100.0);
    let side = |dtype, seed, size| {
        [
            tensor("terms", dtype, &SHAPE, &terms),
            tensor("sum", dtype, &[64], &normal(seed, 64, size)),
        ]
    };
    assert_eq!(verdict(&side("F32", 2, 1e-6), &side("BF16", 3, 0.05), ""), PASSES);
    assert_eq!(verdict(&side("F32", 2, 0.05), &side("BF16", 3, 0.05), ""), "sum");
    assert_eq!(verdict(&side("F32", 2, 0.05), &side("BF16", 3, 0.0), ""), "sum");
}

#[test]
fn small_probabilities_are_not_lost_in_the_error_of_their_logits() {
    let logits = normal(1, COUNT, 1.0);
    let side = |dtype, noise, temperature: f64| {
        let logits = added(&logits, &normal(2, COUNT, noise));
        let powers = Vec::from_iter(logits.iter().map(|logit| (logit / temperature).exp()));
        let probabilities = scaled(&powers, 1.0 / powers.iter().sum::<f64>());
        [
            tensor("logits", dtype, &[COUNT], &logits),
            tensor("softmax", dtype, &[COUNT], &probabilities),
        ]
    };
    assert_eq!(verdict(&side("F32", 0.0, 1.0), &side("BF16", 0.02, 1.0), ""), PASSES);
    assert_eq!(verdict(&side("F32", 0.0, 1.0), &side("BF16", 0.02, 1.5), ""), "softmax");
}
