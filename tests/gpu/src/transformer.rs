//! Twelve f16 blocks with masked attention, one of which goes wrong from the step numbered 3 on.

use debugcaps::gpu::{DType, Network, Step, Tensor};
use half::f16;

type Values = [f32; 8];
const SHAPE: [usize; 2] = [2, 4];

/// `mask` says how -inf gets into the scores, and `fault` what block 7 does wrong.
pub(crate) fn run(mask: &str, fault: &str) {
    let network = Network::new("transformer");
    for iteration in 0..5 {
        let step = network.step();
        let mut x = [0.5, -1.0, 2.0, 0.25, 1.0, 3.0, -2.0, 0.75];
        step.input("x", view(&narrow(&x)));
        let hidden = |index, value| if index == 3 { f32::NEG_INFINITY } else { value };
        let additive = layer(&step, "Trilu", "mask", &[], |index| hidden(index, 0.0));
        for block in 1..=12 {
            let mut weights = [1.0; 8];
            if block == 7 && iteration >= 3 {
                match fault {
                    "overflow" => weights[5] = 6e4,
                    "negative" => weights[5] = -6e4,
                    "weight" => weights[5] = f32::NAN,
                    _ => {}
                }
            }
            let name = |part| format!("block{block}.{part}");
            let scaled = |index: usize| x[index] * weights[index];
            let scores = if mask == "fused" {
                let inputs = [x, weights, additive];
                layer(&step, "Scores", &name("scale"), &inputs, |it| scaled(it) + additive[it])
            } else {
                x = layer(&step, "Mul", &name("scale"), &[x, weights], scaled);
                match mask {
                    "added" => layer(&step, "Add", &name("masked"), &[x, additive], |it| {
                        x[it] + additive[it]
                    }),
                    _ => layer(&step, "MaskedFill", &name("masked"), &[x], |it| hidden(it, x[it])),
                }
            };
            let sum: f32 = scores.iter().map(|score| score.exp()).sum();
            let shares =
                layer(&step, "Softmax", &name("softmax"), &[scores], |it| scores[it].exp() / sum);
            let mean = x.iter().sum::<f32>() / 8.0;
            x = layer(&step, "Norm", &name("out"), &[x, shares], |it| x[it] - mean + shares[it]);
        }
    }
}

fn layer(
    step: &Step,
    kind: &str,
    name: &str,
    inputs: &[Values],
    compute: impl Fn(usize) -> f32,
) -> Values {
    let inputs: Vec<_> = inputs.iter().map(narrow).collect();
    let layer = step.layer(kind, name, inputs.iter().map(view));
    let output = narrow(&std::array::from_fn(compute));
    layer.finish([view(&output)]);
    output.map(|bits| f16::from_bits(bits).to_f32())
}

fn narrow(values: &Values) -> [u16; 8] {
    values.map(|value| f16::from_f32(value).to_bits())
}

fn view(bits: &[u16; 8]) -> Tensor<'_> {
    Tensor::new(bits, &SHAPE).with_dtype(DType::F16)
}
