//! `cargo xtask bench gpu [scan|layer|model|ort|candle]`: the costs of the gpu backend.

use debugcaps::gpu::{DType, Network, Step, Tensor};
use harness::{Results, print_at_least, print_at_most, this_program};
use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

const SIZES: [(&str, usize); 3] = [("256KiB", 256 << 10), ("8MiB", 8 << 20), ("128MiB", 128 << 20)];
const TYPES: [(&str, DType); 2] = [("f32", DType::F32), ("f16", DType::F16)];

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("time-scans") => time_scans(),
        Some("time-layers") => time_layers(),
        Some("scan") => scan(),
        Some("layer") => layer(),
        Some("model") => model(),
        Some(host @ ("ort" | "candle")) => {
            assert!(bench_of_host(host, host).status().expect("Cargo starts").success());
        }
        Some(other) => panic!("no benchmark {other}: give scan, layer, model, ort or candle"),
        None => [scan, layer, model].iter().for_each(|benchmark| benchmark()),
    }
}

fn scan() {
    let mut subject = this_program(&["time-scans"]);
    subject.env("OV_GPU_VALIDATE_OUTPUT_BUFFER", "1");
    let results = Results::measure(3, &mut [("scan".into(), subject)]);
    for (name, _) in TYPES {
        for (size, _) in SIZES {
            let [read, scan] =
                ["read", "scan"].map(|it| results.median("scan", &format!("{it}_{name}_{size}")));
            let what = format!("{name}, {size}: scan {scan:.1} GB/s over read {read:.1} GB/s");
            print_at_least(&what, scan / read, 0.7);
        }
    }
}

/// The scan as a runtime meets it: the output of a layer.
fn time_scans() {
    let network = Network::new("scan");
    for (name, dtype) in TYPES {
        for (size, length) in SIZES {
            // Finite in either type, and of both signs.
            let bytes: Vec<_> =
                (0..length).map(|at| (at.wrapping_mul(2_654_435_761) >> 9) as u8 & 0xbf).collect();
            let shape = [length / if dtype == DType::F32 { 4 } else { 2 }];
            let (step, mut best) = (network.step(), [f64::INFINITY; 2]);
            for _ in 0..((1 << 30) / length).max(15) {
                best[0] = best[0].min(seconds(|| _ = black_box(plain_read(black_box(&bytes)))));
                let layer = step.layer("Conv", "c", []);
                best[1] = best[1]
                    .min(seconds(|| layer.finish([Tensor::from_bytes(dtype, &bytes, &shape)])));
            }
            for (what, best) in ["read", "scan"].into_iter().zip(best) {
                println!("{what}_{name}_{size} {}", length as f64 / best / 1e9);
            }
        }
    }
}

/// One operation for each vector, with the instructions that the scan may use.
fn plain_read(bytes: &[u8]) -> u64 {
    fearless_simd::dispatch!(fearless_simd::Level::new(), _instructions => {
        bytes.as_chunks().0.iter().fold(0, |all, word| all | u64::from_ne_bytes(*word))
    })
}

fn layer() {
    let mut subjects = [("off", "0"), ("markers", "1")].map(|(name, value)| {
        let mut subject = this_program(&["time-layers"]);
        subject.env("OV_GPU_ENABLE_MARKER", value);
        (name.to_owned(), subject)
    });
    let results = Results::measure(3, &mut subjects);
    println!(
        "{:<22} {:>12} {:>12} {:>12}",
        "One layer, in ns", "same shapes", "new shapes", "cold cache"
    );
    for (name, _) in &subjects {
        let [same, new, cold] = ["same", "new", "cold"].map(|figure| results.median(name, figure));
        println!("{name:<22} {same:>12.1} {new:>12.1} {cold:>12.0}");
    }
}

/// Inferences of 200 layers, each with two inputs and an output.
fn time_layers() {
    let network = Network::new("layers");
    let names: Vec<_> =
        (0..200).map(|n| format!("/encoder/layer.{n}/attention/self/MatMul")).collect();
    let infer = |tokens: usize| {
        let shape = [1, tokens, 384];
        let step = network.step();
        for name in &names {
            report_layer(&step, name, &shape);
        }
    };
    let best_nanos = |tokens: fn(usize) -> usize| {
        let times = (0..500).map(|round| seconds(|| infer(tokens(round))));
        times.fold(f64::INFINITY, f64::min) * 1e9 / names.len() as f64
    };
    println!("same {}", best_nanos(|_| 128));
    println!("new {}", best_nanos(|round| round + 1));

    // As in a real model, each layer first reads more weights than the nearer caches hold.
    let weights = vec![1; 96 << 20];
    let mut weights = weights.chunks(2 << 20).cycle();
    let mut times = Vec::new();
    for _ in 0..8 {
        let step = network.step();
        for name in &names {
            black_box(plain_read(weights.next().unwrap()));
            // This brings back the code that reads the clock.
            let idle = [(); 2].map(|()| seconds(|| ()))[1];
            times.push(seconds(|| report_layer(&step, name, &[1, 128, 384])) - idle);
        }
    }
    times.sort_by(f64::total_cmp);
    println!("cold {}", times[times.len() / 2] * 1e9);
}

#[inline(always)]
fn report_layer(step: &Step, name: &str, shape: &[usize]) {
    let tensor = Tensor::opaque(DType::F32, shape);
    black_box(step).layer("MatMul", name, [tensor; 2]).finish([tensor]);
}

/// It is built in the main workspace, so that it shares its library's release build with the example.
fn bench_of_host(host: &str, name: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["bench", "--features=gpu-debug", "--bench", name]);
    cargo.arg(format!("--package=debugcaps-{host}"));
    cargo.args(["--manifest-path", concat!(env!("CARGO_MANIFEST_DIR"), "/../../Cargo.toml")]);
    cargo
}

fn model() {
    // The ratio depends on where a process's heap happens to lie.
    let results = Results::measure(7, &mut [("MiniLM".into(), bench_of_host("tract", "markers"))]);
    for (tokens, limit) in [(128, 0.5), (8, 1.5)] {
        let figure = |name| results.median("MiniLM", &format!("{name}_{tokens}"));
        let what = format!(
            "MiniLM, {tokens} tokens in {:.1} ms: % slower with markers",
            figure("plain_ms")
        );
        print_at_most(&what, figure("slower_percent"), limit);
    }
}

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}
