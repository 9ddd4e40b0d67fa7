//! Runs an ONNX model on ONNX Runtime, under the variables of debugcaps.
//!
//! ```sh
//! OV_GPU_LIST_LAYERS=1 cargo run --release -p debugcaps-ort --all-features --example onnx -- model.onnx
//! ```

mod common;
mod tensors;

use anyhow::{Context, Result, anyhow};
use common::Args;
use ort::session::Session;
use ort::session::builder::GraphOptimizationLevel;
use std::process::ExitCode;

pub(crate) fn main() -> ExitCode {
    common::main(run)
}

fn run(args: &Args) -> Result<()> {
    let cure = "set ORT_DYLIB_PATH to libonnxruntime 1.25 or later, as in onnxruntime/capi of its Python wheel";
    let library = std::env::var_os("ORT_DYLIB_PATH").context(cure)?;
    let environment = ort::init_from(library).map_err(|error| anyhow!("{error}; {cure}"))?;
    let environment = environment.with_telemetry(false).build()?;
    let mut builder = Session::builder(&environment)?;
    if args.no_optimize {
        builder = builder
            .with_optimization_level(GraphOptimizationLevel::Disable)
            .map_err(|it| anyhow!("{it}"))?;
    }
    let mut session = debugcaps_ort::commit_from_file(builder, &args.model)
        .with_context(|| format!("cannot load {} as an ONNX model", args.model.display()))?;
    let inputs = tensors::inputs(session.inputs(), &args.inputs)?;
    for left in (0..args.iterations).rev() {
        let outputs = session.run(&inputs[..])?;
        for (number, output) in outputs.values().enumerate().filter(|_| left == 0) {
            println!("output {number}: {}", output.dtype());
            args.save(number, || tensors::output(&output))?;
        }
    }
    Ok(())
}
