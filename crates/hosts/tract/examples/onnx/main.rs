//! Runs an ONNX model on tract, under the variables of debugcaps.
//!
//! ```sh
//! OV_GPU_LIST_LAYERS=1 cargo run --release -p debugcaps-tract --all-features --example onnx -- model.onnx
//! ```

mod common;
mod model;

use anyhow::Result;
use common::Args;
use model::Loaded;
use std::process::ExitCode;
use tract_onnx::prelude::*;

fn main() -> ExitCode {
    common::main(run)
}

fn run(args: &Args) -> Result<()> {
    let Loaded { model, inputs } = model::load(&args.model, &args.inputs)?;
    let name = args.model.file_stem().unwrap_or_default().display();
    let model = if args.no_optimize { model } else { debugcaps_tract::optimize(model, name)? };
    let plan = TypedSimplePlan::new(model)?;
    let mut outputs = tvec![];
    for _ in 0..args.iterations {
        outputs = debugcaps_tract::run(&plan, inputs.clone())?;
    }
    for (number, output) in outputs.iter().enumerate() {
        println!("output {number}: {output:?}");
        args.save(number, || Ok(output.clone().into_tensor()))?;
    }
    Ok(())
}
