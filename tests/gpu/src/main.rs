//! Small runtimes that report their layers. The first argument chooses one.

mod ambient;
mod transformer;

use debugcaps::gpu::{self, DType, Network, Step, Tensor};
use half::bf16;
use std::cell::Cell;

gpu::switches! {
    static OWN = prefix("MYLIB_"), feature("debug");
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    gpu::init();
    match arguments[..] {
        ["eager"] => repeat(&Network::new("eager"), eager),
        ["own"] => repeat(&OWN.network("own"), eager),
        ["static"] => repeat(Box::leak(Box::new(Network::new("static"))), eager),
        ["declared"] => repeat(&Network::new("declared").with_graph(graph), eager),
        ["views"] => repeat(&Network::new("views"), views),
        ["changing"] => changing(),
        ["types"] => types(&Network::new("types").step()),
        ["names", ref names @ ..] => named(&Network::new("names").step(), names),
        ["device"] => device(&Network::new("device").step()),
        ["checked-device"] => {
            println!("{:?}", gpu::check(|| device(&Network::new("device").step())).1)
        }
        ["nested", value] => nested(&Network::new("nested").step(), value.parse().unwrap()),
        ["absorbed", next] => absorbed(next),
        ["returned", made] => returned(made),
        ["masked", inner] => masked(&Network::new("masked").step(), inner),
        ["ambient", value] => ambient::run(value.parse().unwrap()),
        ["outside"] => _ = ambient::block("lost", 1.0, 1.0),
        ["fp8"] => fp8(&Network::new("fp8").step()),
        ["concurrent"] => concurrent(),
        ["captured"] => captured(),
        ["idle"] => {}
        ["launcher"] => {
            let mut child = std::process::Command::new(std::env::current_exe().unwrap());
            assert!(child.arg("eager").status().unwrap().success());
        }
        ["fails"] => {
            drop(Network::new("fails").step().layer("Conv", "broken", []));
            std::process::exit(3);
        }
        ["crashes"] => {
            let step = Network::new("crashes").step();
            named(&step, &["first", "second"]);
            let _layer = step.layer("Conv", "fatal", [Tensor::new(&[1_u8], &[1])]);
            std::process::abort();
        }
        ["transformer", mask, fault] => transformer::run(mask, fault),
        _ => panic!("no runtime {arguments:?}"),
    }
    println!("done");
}

fn repeat(network: &Network, infer: fn(&Step, f32)) {
    (0..4_u8).for_each(|iteration| infer(&network.step(), iteration.into()));
}

/// Calls one layer twice, and has a loop.
fn eager(step: &Step, start: f32) {
    let shape = [2, 2];
    let mut x = [start, 0.5, -1.0, 2.0];
    step.input("x", Tensor::new(&x, &shape));
    step.input("mask", Tensor::new(&[true, false], &[1, 2]));
    for _ in 0..2 {
        let mut layer = step.layer("Mul", "double", [Tensor::new(&x, &shape)]);
        layer.set_kernel("mul, tiled");
        x = x.map(|value| value * 2.0);
        layer.finish([Tensor::new(&x, &shape)]);
    }
    let outer = step.layer("Loop", "l", [Tensor::new(&x, &shape)]);
    let inner = outer.layer("Add", "body", [Tensor::new(&x, &shape)]);
    std::thread::sleep(std::time::Duration::from_millis(2));
    inner.finish([Tensor::new(&x, &shape)]);
    outer.finish([Tensor::new(&x, &shape)]);
}

/// Inferences that mostly repeat the last, and sometimes differ in a shape or in their layers. Each
/// layer's slice is printed as it should be.
fn changing() {
    let network = Network::new("changing");
    for iteration in 0..60_usize {
        let step = network.step();
        let (rows, columns) = (1 + iteration / 7, 1 + iteration / 4 % 2);
        let names = if iteration % 11 < 3 { &["b", "c"][..] } else { &["a", "b", "c"] };
        let kind = if iteration % 13 < 9 { "Add" } else { "ADD" };
        for name in names {
            let layer = step.layer(kind, name, [Tensor::opaque(DType::F32, &[rows])]);
            layer.finish([Tensor::opaque(DType::F16, &[rows, columns])]);
            println!("add:{name} {iteration} {kind} f32[{rows}] f16[{rows},{columns}]");
        }
    }
}

fn graph(graph: &mut gpu::Graph) {
    graph.input("x");
    graph.layer("Loop", "l");
    graph.body(|body| {
        body.layer("If", "c");
        body.branch("Branch_True", |branch| branch.layer("Relu", "r"));
    });
    graph.layer("Result", "y");
}

/// A reused buffer, a strided view, bf16 and names with slashes.
fn views(step: &Step, start: f32) {
    let mut buffer = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0].map(|value| value + start);
    step.input("x", Tensor::new(&buffer, &[2, 3]));
    for name in ["/block/scale.0", "/block/scale.1"] {
        let layer = step.layer("Mul", name, [Tensor::new(&buffer, &[2, 3])]);
        buffer = buffer.map(|value| value * 10.0);
        layer.finish([Tensor::new(&buffer, &[2, 3])]);
    }
    let transposed = Tensor::new(&buffer, &[3, 2]).strided(&[1, 3], 0);
    step.layer("Transpose", "/block/t", [Tensor::new(&buffer, &[2, 3])]).finish([transposed]);
    let narrow = buffer.map(|value| bf16::from_f32(value).to_bits());
    let narrow = Tensor::new(&narrow, &[6]).with_dtype(DType::BF16);
    step.layer("Cast", "/block/bf16", [transposed]).finish([narrow]);
    step.layer("Identity", "head", [narrow]).finish([narrow]);
}

/// The ends of each type's range, a scalar, and a tensor with nothing in it.
fn types(step: &Step) {
    macro_rules! report {
        ($($type:ty),+) => {$(
            step.input(stringify!($type), Tensor::new(&[<$type>::MIN, <$type>::MAX], &[2]));
        )+};
    }
    report!(f64, f32, i64, i32, i16, i8, u64, u32, u16, u8);
    step.input("f16", Tensor::new(&[0xfbff_u16, 0x7bff], &[2]).with_dtype(DType::F16));
    step.input("bool", Tensor::new(&[false, true], &[2]));
    step.input("scalar", Tensor::new(&[1e-9_f32], &[]));
    step.input("empty", Tensor::new::<f32>(&[], &[0, 3]));
}

fn named(step: &Step, names: &[&str]) {
    for (name, number) in names.iter().zip(0_i32..) {
        step.layer("Conv", name, []).finish([Tensor::new(&[number], &[1])]);
    }
}

/// The innermost of three layers makes `value`, and then so does one beside them.
fn nested(step: &Step, value: f32) {
    let (clean, inner, beside) = ([1.0_f32, 2.0], [1.0, value], [value, 3.0]);
    let [clean, inner, beside] = [&clean, &inner, &beside].map(|it| Tensor::new(it, &[2]));
    let model = step.layer("Module", "model", [clean]);
    let block = model.layer("Module", "block", [clean]);
    block.layer("Div", "inner", [clean]).finish([inner]);
    block.finish([inner]);
    model.finish([inner]);
    step.layer("Div", "beside", [clean]).finish([beside]);
}

/// A Mul overflows all its values to -inf, and the layer `next` makes them finite again.
fn absorbed(next: &str) {
    let network = Network::new("absorbed");
    let ((), verdict) = gpu::check(|| {
        let step = network.step();
        let (x, scale, zeros) = ([-1e30_f32, -2e30], [1e30_f32; 2], [0.0_f32; 2]);
        let product = x.map(|value| value * scale[0]);
        let [x, scale, product, zeros] =
            [&x, &scale, &product, &zeros].map(|values| Tensor::new(values, &[2]));
        step.layer("Mul", "scale", [x, scale]).finish([product]);
        step.layer("Reshape", "flat", [product]).finish([product]);
        step.layer(next, "next", [product]).finish([zeros]);
        step.output("y", zeros);
    });
    println!("{}", matches!(verdict, gpu::Verdict::Bad(_)));
}

/// The model's first output holds a -inf that the layer `made` gave it.
fn returned(made: &str) {
    let network = Network::new("returned");
    let step = network.step();
    let (x, keep, logits) = ([1.5_f32, 0.0], [true, false], [0.4, f32::NEG_INFINITY]);
    let (x, logits) = (Tensor::new(&x, &[2]), Tensor::new(&logits, &[2]));
    match made {
        "Where" => step.layer(made, "l", [Tensor::new(&keep, &[2]), x]).finish([logits]),
        "Log" => step.layer(made, "l", [x]).finish([logits]),
        _ => {}
    }
    step.output("logits", logits);
    step.output("hidden", x);
}

/// A NaN comes in with a block's mask. The innermost layer `shows` that input, `hides` it, or
/// `divides` and makes a NaN of its own.
fn masked(step: &Step, inner: &str) {
    let [clean, bad] = [&[1.0_f32], &[f32::NAN]].map(|it| Tensor::new(it, &[1]));
    let block = step.layer("Block", "b3", [clean, bad]);
    let attention = block.layer("Attention", "self", [clean, bad]);
    let inputs = [("shows", bad), ("divides", clean)].into_iter().filter(|it| it.0 == inner);
    attention.layer("Add", "mask", inputs.map(|it| it.1)).finish([bad]);
    attention.finish([bad]);
    block.finish([bad]);
}

/// Every value of both types.
fn fp8(step: &Step) {
    let bytes: Vec<u8> = (0..=255).collect();
    for (name, dtype) in [("e4m3", DType::F8E4M3), ("e5m2", DType::F8E5M2)] {
        let inputs = [Tensor::new(&[1.0_f32], &[1])];
        step.layer("Cast", name, inputs).finish([Tensor::from_bytes(dtype, &bytes, &[256])]);
    }
}

/// Prints how often a device buffer was fetched. Two other views cannot be read.
fn device(step: &Step) {
    let fetches = Cell::new(0);
    let buffer = || {
        fetches.set(fetches.get() + 1);
        std::thread::sleep(std::time::Duration::from_millis(20));
        Ok(1.5_f32.to_ne_bytes().to_vec())
    };
    for name in ["a", "b"] {
        step.layer("Conv", name, []).finish([Tensor::on_device(DType::F32, &buffer, &[1])]);
    }
    let lost = || Err(std::io::Error::other("the device was lost"));
    let outputs = [Tensor::on_device(DType::F32, &lost, &[1]), Tensor::new(&[1.0_f32], &[2, 2])];
    step.layer("Conv", "bad", [Tensor::opaque(DType::F32, &[4])]).finish(outputs);
    println!("{} fetches", fetches.get());
}

/// Eight requests that have all begun before any runs a layer, each on another thread.
fn concurrent() {
    let network = Network::new("concurrent");
    let steps: Vec<_> = (0..8_u8).map(|request| (network.step(), request)).collect();
    std::thread::scope(|scope| {
        for (step, request) in steps {
            scope.spawn(move || eager(&step, request.into()));
        }
    });
}

/// Looks at the second of three inferences.
fn captured() {
    let network = Network::new("captured");
    eager(&network.step(), 0.0);
    let capture = debugcaps::capture("window.json")
        .set("OV_GPU_ENABLE_MARKER", "1")
        .set("OV_GPU_DUMP_TENSORS_PATH", "dump")
        .start()
        .unwrap();
    eager(&network.step(), 1.0);
    capture.finish().unwrap();
    eager(&network.step(), 2.0);
}
