//! Tells a mask's -inf from an overflow's, by one layer's type and tensors.

use super::summary::{Seen, Summary};

/// Types that cannot give -inf on purpose, whatever weights they hide.
const ARITHMETIC: &str = "addmm bmm cast conv conv1d conv2d conv3d convert convolution \
    convtranspose cumsum dense depthwiseconv div divide einsum einsummatmul fullyconnected \
    fusedconv fusedgemm fusedmatmul gemm linear matmul mm mul multiply pow power recip reciprocal \
    reduceprod reducesum scale sum";
/// These cannot either, unless a hidden operand is a mask.
const ADDITIONS: &[&str] = &["add", "sub", "subtract"];
/// A type with one of these in its name writes values of its own choosing.
const CHOOSERS: &[&str] =
    &["const", "fill", "mask", "pad", "scatter", "select", "topk", "tril", "triu", "where"];

/// Where the -inf in a layer's output came from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// It is there on purpose, or was in an input.
    Mask,
    /// The layer computed it from finite values.
    Overflow,
    /// Only what becomes of it can tell.
    Unknown,
}

/// Judges the -inf in `output`, which a layer of type `kind` made. `inputs` is empty if they are not known.
pub fn origin(kind: &str, inputs: &[Seen], output: &Seen) -> Origin {
    let (Some(summary), Some(largest)) = (output.summary, output.dtype.largest_float()) else {
        return Origin::Unknown;
    };
    let layer = Layer { kind: plain_name(kind), inputs, output: summary, largest };
    if layer.inherits_it() || layer.makes_an_additive_mask() {
        Origin::Mask
    } else if inputs.iter().any(Seen::is_a_condition) || layer.pushes_a_finite_mask_over() {
        if layer.operands_multiply_past_the_limit() { Origin::Overflow } else { Origin::Mask }
    } else if layer.overflowed() {
        Origin::Overflow
    } else {
        Origin::Unknown
    }
}

/// Whether a sum of products of the inputs could pass `largest`. A weight that the layer hides is
/// taken to be no larger than its largest input.
pub(super) fn could_overflow(inputs: &[Seen], largest: f64) -> bool {
    let terms = inputs.first().and_then(|input| input.shape.last()).copied().unwrap_or(1);
    let sum_of_products = magnitudes(inputs).product::<f64>() * terms as f64;
    sum_of_products >= largest || magnitudes(inputs).any(|size| size * size >= largest)
}

/// Of the floats that are no masks, and at least 1.
fn magnitudes(inputs: &[Seen]) -> impl Iterator<Item = f64> {
    let operands =
        inputs.iter().filter(|input| input.dtype.is_float() && !input.holds_finite_mask());
    operands.filter_map(|input| input.summary?.magnitude()).map(|size| size.max(1.0))
}

/// `mul` for `Mul`, `aten::mul_`, `aten.mul.Tensor` and tract's `OptMulByScalar`.
fn plain_name(kind: &str) -> String {
    let kind = kind.to_ascii_lowercase().replace(['_', '<', '>'], "");
    let name = kind.rsplit("::").next().unwrap_or_default().trim_start_matches("aten.");
    let name = name.split('.').next().unwrap_or_default().trim_start_matches("opt");
    name.trim_end_matches("byscalar").trim_end_matches("unicast").to_owned()
}

struct Layer<'a> {
    kind: String,
    inputs: &'a [Seen],
    output: Summary,
    /// The largest finite value of the output's type.
    largest: f64,
}

impl Layer<'_> {
    fn summaries(&self) -> impl Iterator<Item = Summary> {
        self.inputs.iter().filter_map(|input| input.summary)
    }

    fn is_arithmetic(&self) -> bool {
        let shows_both_operands = self.summaries().count() >= 2;
        ARITHMETIC.split(' ').any(|kind| kind == self.kind)
            || ADDITIONS.contains(&&*self.kind) && shows_both_operands
    }

    /// The inputs hold enough -inf to explain the output's. Shares count, as a mask is broadcast.
    fn inherits_it(&self) -> bool {
        // For the rounding of the sum.
        const SLACK: f64 = 1.0 + 1e-12;
        let brought: f64 = self.summaries().map(|input| input.negative_infinity_share()).sum();
        self.output.negative_infinity_share() <= brought * SLACK
    }

    /// The rest of the output is zero. Arithmetic may do that by accident, so it must start from
    /// what masks are made of, as `(1 - keep) * -1e9` in f16 does.
    fn makes_an_additive_mask(&self) -> bool {
        let is_material = |input: Summary| {
            let is_indicator = input.magnitude().is_none_or(|size| size <= 1.0);
            is_indicator || input.max <= 0.0 && input.min <= -self.largest
        };
        (self.output.min, self.output.max) == (0.0, 0.0)
            && (!self.is_arithmetic() || self.summaries().all(is_material))
    }

    /// A score below zero that is added to the lowest finite value gives -inf.
    fn pushes_a_finite_mask_over(&self) -> bool {
        let is_scaled = |input: &Seen| {
            self.kind.starts_with("mul") && input.summary.is_some_and(|input| input.max != 0.0)
        };
        self.output.magnitude().is_some()
            && self.inputs.iter().any(|input| input.holds_finite_mask() && !is_scaled(input))
    }

    /// The test for a layer that also takes a mask, where mere possibility would raise false alarms.
    fn operands_multiply_past_the_limit(&self) -> bool {
        let only_chooses = self.chooses() || ADDITIONS.contains(&&*self.kind);
        !only_chooses
            && magnitudes(self.inputs).count() >= 2
            && magnitudes(self.inputs).product::<f64>() >= self.largest
    }

    fn chooses(&self) -> bool {
        self.kind == "iff" || CHOOSERS.iter().any(|word| self.kind.contains(word))
    }

    fn overflowed(&self) -> bool {
        if self.summaries().next().is_none() {
            // It may have been given a mask, but none hides everything.
            self.is_arithmetic() && self.output.magnitude().is_none()
        } else if self.summaries().any(|input| !input.is_clean()) {
            self.operands_multiply_past_the_limit()
        } else {
            self.is_arithmetic() || !self.chooses() && could_overflow(self.inputs, self.largest)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::DType::{self, *};

    const INF: f64 = f64::NEG_INFINITY;
    const LOWEST: f64 = f32::MIN as f64;

    fn seen(dtype: DType, values: &[f64]) -> Seen {
        let mut summary = Summary::new(values.len());
        values.iter().enumerate().for_each(|(index, &value)| summary.add(index, value));
        Seen { dtype, shape: vec![values.len()], summary: Some(summary) }
    }

    fn judged(kind: &str, dtype: DType, inputs: &[&[f64]], output: &[f64]) -> Origin {
        let inputs: Vec<_> = inputs.iter().map(|input| seen(dtype, input)).collect();
        origin(kind, &inputs, &seen(dtype, output))
    }

    #[test]
    fn an_overflow_is_one_however_much_it_looks_like_a_mask() {
        let overflows = |kind, dtype, inputs: &[&[f64]], output: &[f64]| {
            assert_eq!(judged(kind, dtype, inputs, output), Origin::Overflow, "{kind} {inputs:?}");
        };
        overflows("Mul", F32, &[&[-1e30, -2e30], &[1e30]], &[INF, INF]);
        overflows("Mul", F32, &[&[0.0, -1e30], &[1e30]], &[0.0, INF]);
        overflows("Mul", F32, &[&[LOWEST, LOWEST], &[2.0]], &[INF, INF]);
        overflows("Mul", F32, &[&[LOWEST, 1.0], &[2.0]], &[INF, 2.0]);
        overflows("aten::mul_", F16, &[&[0.0, -300.0]], &[0.0, INF]);
        overflows("OptMulByScalar", F32, &[], &[INF, INF]);
        overflows("Add", F32, &[&[-3e38, 1.0], &[-3e38, 1.0]], &[INF, 2.0]);
        overflows("Div", F32, &[&[-1.0, 1.0], &[0.0, 2.0]], &[INF, 0.5]);
        overflows("OptMatMul", F16, &[&[1.0, 2.0]], &[INF, 3.0]);
        overflows("MyProjection", F32, &[&[-1e25, 1.0]], &[INF, 1.0]);
        let masked = [&[300.0, 1.0, 1.0][..], &[-300.0, 1.0, 1.0], &[0.0, 0.0, INF]];
        overflows("Scores", F16, &masked, &[INF, 1.0, INF]);

        let inputs = [seen(F16, &[300.0, 1.0]), seen(F16, &[-300.0]), seen(Bool, &[1.0, 1.0])];
        assert_eq!(origin("Scores", &inputs, &seen(F16, &[INF, -300.0])), Origin::Overflow);
        let narrowed =
            origin("Cast", &[seen(F32, &[-7e4, 0.0, -1.0])], &seen(F16, &[INF, 0.0, -1.0]));
        assert_eq!(narrowed, Origin::Overflow);
    }

    #[test]
    fn the_ways_in_which_models_mask_are_masks() {
        let masks = |kind, dtype, inputs: &[&[f64]], output: &[f64]| {
            assert_eq!(judged(kind, dtype, inputs, output), Origin::Mask, "{kind} {inputs:?}");
        };
        masks("Trilu", F32, &[], &[0.0, INF]);
        masks("Log", F32, &[&[1.0, 0.0]], &[0.0, INF]);
        masks("Mul", F16, &[&[0.0, 1.0]], &[0.0, INF]);
        masks("Add", F16, &[&[900.0, -40.0], &[0.0, -65504.0]], &[900.0, INF]);
        masks("Sub", F16, &[&[900.0, -65504.0], &[900.0]], &[0.0, INF]);
        masks("Add", F32, &[&[0.0, LOWEST], &[0.0, LOWEST]], &[0.0, INF]);
        masks("Add", F32, &[&[1.0, INF, 2.0], &[0.0, 0.0, INF]], &[1.0, INF, INF]);
        masks("Add", F16, &[&[900.0, 1.0, 2.0, 3.0], &[0.0, INF]], &[900.0, INF, 2.0, INF]);

        let narrowed = origin("Cast", &[seen(F32, &[0.0, -1e9])], &seen(F16, &[0.0, INF]));
        assert_eq!(narrowed, Origin::Mask);
        let inputs = [seen(U8, &[0.0, 1.0]), seen(F16, &[900.0, 800.0]), seen(F16, &[700.0])];
        assert_eq!(origin("Where", &inputs, &seen(F16, &[900.0, INF])), Origin::Mask);
    }

    #[test]
    fn what_one_layer_cannot_tell_is_left_open() {
        let is_open = |kind, dtype, inputs: &[&[f64]], output: &[f64]| {
            assert_eq!(judged(kind, dtype, inputs, output), Origin::Unknown, "{kind} {inputs:?}");
        };
        is_open("MaskedFill", F16, &[&[900.0, 2.0]], &[900.0, INF]);
        is_open("Add", F32, &[&[1.0, 2.0]], &[1.0, INF]);
        is_open("Slice", F16, &[&[900.0, 1.0, INF]], &[900.0, INF]);
        is_open("Log", F32, &[&[0.5, 0.0]], &[-0.7, INF]);
        is_open("Tensor", F32, &[], &[1.0, INF]);
    }
}
