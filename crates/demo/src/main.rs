//! Multiplies a 2:4 sparse matrix by a dense one on the CPU, by the steps of hipSPARSELt.
//!
//! `library.rs` is the model of an instrumented library, and this file is its user.

mod kernel;
mod library;
mod matrix;

use clap::Parser;
use library::Handle;
use matrix::Matrix;
use std::num::NonZero;
use std::process::ExitCode;
use std::time::Instant;

/// Sizes that run in about a second: an unoptimised build is some fifty times slower.
const SIZE: &str = if cfg!(debug_assertions) { "192" } else { "1024" };
/// Three matrices of this size take 3 GB.
const MAX_SIZE: i64 = 16_384;

/// Multiplies a 2:4 sparse matrix A (m x k) by a dense B (k x n) on the CPU, and checks the result.
#[derive(Parser)]
#[command(after_help = "To record a trace:\n  \
    HIPSPARSELT_ENABLE_MARKER=1 TENSILE_ENABLE_MARKER=1 cargo run --release --features tensile-marker")]
struct Flags {
    /// Rows of A
    #[arg(short, long, default_value = SIZE, value_parser = size())]
    m: u32,
    /// Columns of B
    #[arg(short, long, default_value = SIZE, value_parser = size())]
    n: u32,
    /// Columns of A and rows of B: a multiple of 4
    #[arg(short, long, default_value = SIZE, value_parser = size())]
    k: u32,
    /// How many times to multiply
    #[arg(long, default_value = "8")]
    iterations: NonZero<u32>,
    /// How many threads share the tiles
    #[arg(long, default_value = "4")]
    threads: NonZero<u8>,
}

fn size() -> clap::builder::RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(1..=MAX_SIZE)
}

fn main() -> ExitCode {
    debugcaps::record_panics();
    match run(&Flags::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::from(2)
        }
    }
}

/// Returns whether the product is right.
fn run(flags: &Flags) -> Result<bool, String> {
    let [m, n, k] = [flags.m, flags.n, flags.k].map(|size| size as usize);
    let threads = flags.threads.get().into();
    debugcaps::metadata("device", "CPU");

    let handle = Handle::new(threads);
    let problem = handle
        .matmul_descriptor(handle.structured_descriptor(m, k)?, handle.dense_descriptor(k, n));
    println!("{m}x{k} (2:4 sparse) times {k}x{n}, on the CPU with {threads} threads");

    let (mut a, b) = (Matrix::random(m, k, 1), Matrix::random(k, n, 2));
    handle.prune(&mut a);
    let compressed = handle.compress(&a)?;
    let mut plan = handle.plan(problem);
    let mut c = Matrix::zeros(m, n);
    handle.search(&mut plan, &compressed, &b, &mut c);

    let start = Instant::now();
    for _ in 0..flags.iterations.get() {
        handle.matmul(&plan, &compressed, &b, &mut c);
    }
    println!("{}: {:.1?} a product", plan.kernel.name, start.elapsed() / flags.iterations.get());

    let error = c.largest_difference(&a.dense_product(&b));
    let is_right = error <= 1e-6 * k as f32;
    println!(
        "{} the dense product (largest difference {error:e})",
        if is_right { "matches" } else { "DIFFERS FROM" }
    );
    Ok(is_right)
}
