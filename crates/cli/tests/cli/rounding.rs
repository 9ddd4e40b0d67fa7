//! Sides of different precision, and kinds of difference.

use crate::tensors::{diff, dump, first, npy_of};
use crate::tool::*;
use debugcaps::gpu::{DType, Step, Tensor};
use half::{bf16, f16};
use serde_json::json;
use test_support::Run;

const WIDTH: usize = 48;
const ROWS: usize = 8;

fn rounded(dtype: DType, value: f32) -> (f32, Vec<u8>) {
    match dtype {
        DType::F16 => (f16::from_f32(value).into(), f16::from_f32(value).to_le_bytes().into()),
        DType::BF16 => (bf16::from_f32(value).into(), bf16::from_f32(value).to_le_bytes().into()),
        _ => (value, value.to_le_bytes().into()),
    }
}

/// Blocks of a product and a `tanh`, and then a sharp softmax. One weight of block `faulty` is wrong.
fn network(dtype: DType, seed: u64, faulty: Option<usize>) -> impl Fn(&Step, u64) {
    move |step, _| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut numbers = |count, size: f32| {
            Vec::from_iter((0..count).map(|_| rounded(dtype, (random.f32() - 0.5) * size).0))
        };
        let finish = |layer: debugcaps::gpu::Layer, values: Vec<f32>| {
            let (values, bytes): (Vec<_>, Vec<_>) =
                values.into_iter().map(|it| rounded(dtype, it)).unzip();
            layer.finish([Tensor::from_bytes(dtype, &bytes.concat(), &[ROWS, WIDTH])]);
            values
        };
        let mut x = numbers(ROWS * WIDTH, 4.0);
        for number in 0..8 {
            let (block, mut weights) =
                (step.layer("Block", &format!("b{number}"), []), numbers(WIDTH * WIDTH, 0.8));
            weights[5 * WIDTH + 7] += if faulty == Some(number) { 1.5 } else { 0.0 };
            let product = x.chunks(WIDTH).flat_map(|row| {
                weights.chunks(WIDTH).map(move |it| it.iter().zip(row).map(|(w, x)| w * x).sum())
            });
            let y = finish(step.layer("Dense", &format!("b{number}.dense"), []), product.collect());
            x = finish(block, y.iter().map(|it| it.tanh()).collect());
        }
        let logits =
            finish(step.layer("Mul", "logits", []), x.iter().map(|it| it * 30.0).collect());
        let softmax = logits.chunks(WIDTH).flat_map(|row| {
            row.iter().map(|it| 1.0 / row.iter().map(|other| (other - it).exp()).sum::<f32>())
        });
        finish(step.layer("Softmax", "softmax", []), softmax.collect());
    }
}

#[test]
fn rounding_passes_and_one_wrong_weight_names_the_innermost_layer() {
    for seed in 0..8 {
        let (tool, faulty) = (Tool::new(), seed as usize);
        let dtype = [DType::F16, DType::BF16][faulty % 2];
        let options = [
            ("DUMP_ITERATIONS", "0"),
            ("DUMP_TENSORS_FORMAT", ["npy", "binary", "text"][faulty % 3]),
        ];
        for (folder, dtype, faulty) in
            [("a", DType::F32, None), ("b", dtype, None), ("c", dtype, Some(faulty))]
        {
            dump(&tool, folder, &options, network(dtype, seed, faulty));
        }
        for sides in ["a b", "b a"] {
            assert!(
                tool.run(&format!("diff {sides}"))
                    .stdout
                    .starts_with("The sides differ by rounding only")
            );
        }
        let result = diff(&tool, "a c", 1);
        assert_eq!(first(&result)["a"]["layer"], format!("dense:b{faulty}.dense"));
        assert_eq!(result["pattern"]["kind"], "channel");
        assert_eq!(first(&diff(&tool, "a b --rtol 1e-3", 1))["a"]["layer"], "dense:b0.dense");
    }
}

fn floats(values: impl IntoIterator<Item = f32>, shape: &str) -> Vec<u8> {
    npy_of("<f4", shape, &Vec::from_iter(values.into_iter().flat_map(f32::to_le_bytes)))
}

fn halves(values: impl IntoIterator<Item = f32>, shape: &str) -> Vec<u8> {
    npy_of(
        "<f2",
        shape,
        &Vec::from_iter(values.into_iter().flat_map(|it| f16::from_f32(it).to_le_bytes())),
    )
}

fn files(a: Vec<u8>, b: Vec<u8>) -> Tool {
    let tool = Tool::new();
    tool.write("a.npy", a);
    tool.write("b.npy", b);
    tool
}

fn waves() -> impl Iterator<Item = f32> {
    (0..400).map(|it| (it as f32 * 0.7).sin())
}

#[test]
fn precision_serves_files_that_do_not_say() {
    let tool =
        files(floats(waves(), "400,"), floats(waves().map(|it| bf16::from_f32(it).into()), "400,"));
    diff(&tool, "a.npy b.npy", 1);
    for name in ["bf16", "bfloat16", "torch.BFloat16"] {
        assert_eq!(diff(&tool, &format!("a.npy b.npy --precision {name}"), 0)["precision"], "bf16");
    }
    assert_has(&tool.refuses("diff a.npy b.npy --precision f17"), "f16, bf16");
}

#[test]
fn whole_numbers_have_no_excuse_but_a_mask_may_be_any_low_number() {
    let ids = npy_of("<i4", "2,", &[7_i32, 2049].map(i32::to_le_bytes).concat());
    for a in [ids, floats([7.0, 2049.0], "2,")] {
        for b in [halves([7.0, 2049.0], "2,"), floats([7.0, 2050.0], "2,")] {
            diff(&files(a.clone(), b), "a.npy b.npy", 1);
        }
    }
    let mask = floats([0.0, f32::MIN, f32::MIN], "3,");
    diff(&files(mask.clone(), halves([0.0, -65504.0, f32::NEG_INFINITY], "3,")), "a.npy b.npy", 0);
    diff(&files(mask, halves([0.0, 0.0, -65504.0], "3,")), "a.npy b.npy", 1);
}

#[test]
fn each_plain_kind_of_difference_is_named() {
    let values = Vec::from_iter(waves());
    let changed = |change: &dyn Fn(usize) -> f32| halves((0..400).map(change), "20, 20");
    for (kind, words, b) in [
        ("scale", "times 2", changed(&|at| values[at] * 2.0)),
        ("offset", "plus 0.5", changed(&|at| values[at] + 0.50002)),
        ("transpose", "[1, 0]", changed(&|at| values[at % 20 * 20 + at / 20])),
        ("channel", "index 3 of axis 1", changed(&|at| values[at] + f32::from(at % 20 == 3))),
        ("few_elements", "2 elements", changed(&|at| values[at] + f32::from(at == 9 || at == 250))),
        (
            "channel",
            "index 3 of axis 1",
            changed(&|at| values[at] + f32::from(at % 20 == 3) * if at == 3 { 9.0 } else { 0.1 }),
        ),
        ("overflow", "B is infinite", changed(&|at| if at == 1 { 1e6 } else { values[at] })),
        ("zeros", "B is all zeros", changed(&|_| 0.0)),
    ] {
        let tool = files(floats(waves(), "20, 20"), b);
        assert_eq!(diff(&tool, "a.npy b.npy", 1)["pattern"]["kind"], kind);
        assert_has(
            tool.command("diff a.npy b.npy").outcome().stdout.lines().nth(1).unwrap(),
            words,
        );
    }
    let noise = changed(&|at| values[at] + fastrand::Rng::with_seed(at as u64).f32() - 0.5);
    assert_eq!(
        diff(&files(floats(waves(), "20, 20"), noise), "a.npy b.npy", 1)["pattern"],
        json!(null)
    );
}

#[test]
fn shapes_may_differ_by_ones_and_flattening_and_no_more() {
    for (shape, status) in
        [("1, 4, 5, 20, 1", 0), ("20, 20", 0), ("400,", 0), ("5, 4, 20", 1), ("4, 20, 5", 1)]
    {
        let outcome = files(floats(waves(), "4, 5, 20"), floats(waves(), shape))
            .command("diff a.npy b.npy")
            .outcome();
        assert_eq!(outcome.status.code(), Some(status), "{shape}");
        assert_eq!(
            outcome.stdout.contains(&format!("[4, 5, 20] and [{shape}] differ")),
            status == 1
        );
    }
}

#[test]
fn the_first_line_owns_up_to_what_was_not_compared() {
    let tool = Tool::new();
    for side in ["a", "b", "c"] {
        std::fs::create_dir(tool.folder.path(side)).unwrap();
    }
    tool.write("c/.npy", floats([0.0], "1,"));
    let early = std::fs::File::options().write(true).open(tool.folder.path("c/.npy"));
    early.unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    for (side, last) in [("a", 1.5), ("b", 2.5), ("c", 1.5)] {
        tool.write(&format!("{side}/1.npy"), npy_of("<U1", "1,", b"x\0\0\0"));
        tool.write(&format!("{side}/2.npy"), floats([last], "1,"));
    }
    let line = |other| {
        tool.command(&format!("diff a {other}")).outcome().stdout.lines().next().unwrap().to_owned()
    };
    assert_eq!(
        line("b"),
        "The first layer that differs is 2, but 1 pair before it could not be read"
    );
    assert_has(&line("c"), "but 1 pair could not be read and 1 tensor found no partner");
}

#[test]
fn a_small_error_in_one_channel_is_a_fault_unless_a_large_value_left_it_there() {
    // Each layer's value and error in channel 9. The other channels hold 1 or -1, off by 0.4%.
    let run = |layers: [(f32, f32); 2], status| {
        let tool = Tool::new();
        for (side, factor) in [("a", 0.0), ("b", 1.0)] {
            std::fs::create_dir(tool.folder.path(side)).unwrap();
            for (layer, ninth) in layers.into_iter().enumerate() {
                let sign = |at: usize| if at.is_multiple_of(2) { 1.0 } else { -1.0 };
                let values = (0..16 * 64).map(|at| {
                    let (value, error) = if at % 64 == 9 { ninth } else { (1.0, 0.004) };
                    sign(at) * (value + 0.001) + factor * sign(at / 64) * error
                });
                tool.write(&format!("{side}/{layer}.npy"), floats(values, "16, 64"));
            }
        }
        diff(&tool, "a b --precision bf16", status)
    };
    assert_eq!(first(&run([(1.0, 0.004), (1.0, 0.11)], 1))["a"]["layer"], "1");
    assert!(run([(30.0, 0.11), (1.0, 0.11)], 0)["first"].is_null());
}
