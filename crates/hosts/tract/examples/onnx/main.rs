//! Runs an ONNX model on tract, under the variables of debugcaps.
//!
//! ```sh
//! OV_GPU_LIST_LAYERS=1 cargo run --release -p debugcaps-tract --all-features --example onnx -- model.onnx
//! ```

mod model;

use anyhow::{Context, Result};
use clap::Parser;
use model::{Loaded, assignment};
use std::fs::File;
use std::path::PathBuf;
use std::process::ExitCode;
use tract_onnx::prelude::*;

/// Runs an ONNX model on tract. DEBUGCAPS_HELP=1 lists the variables that look inside it
#[derive(Parser)]
struct Args {
    #[arg(value_name = "MODEL.onnx")]
    model: PathBuf,
    /// An input's values. Inputs with no file get seeded ones
    #[arg(long = "input", value_name = "NAME=FILE.npy", value_parser = assignment::<PathBuf>)]
    inputs: Vec<(String, PathBuf)>,
    /// The length of a named axis in seeded inputs. The default is 1 for a first axis, or else 8
    #[arg(long = "dim", value_name = "NAME=LENGTH", value_parser = assignment::<usize>)]
    dimensions: Vec<(String, usize)>,
    /// How many inferences to run
    #[arg(long, value_name = "N", default_value_t = 1)]
    iterations: u64,
    /// Keep every node of the file, under its own name, instead of fusing them
    #[arg(long)]
    no_optimize: bool,
    /// Save the last outputs here, as output0.npy and so on
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
}

fn main() -> ExitCode {
    let Err(error) = run(&Args::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::from(2)
}

fn run(args: &Args) -> Result<()> {
    let Loaded { model, inputs } = model::load(&args.model, &args.inputs, &args.dimensions)?;
    let name = args.model.file_stem().unwrap_or_default().display();
    let model = if args.no_optimize { model } else { debugcaps_tract::optimize(model, name)? };
    let plan = TypedSimplePlan::new(model)?;
    let mut outputs = tvec![];
    for _ in 0..args.iterations {
        outputs = debugcaps_tract::run(&plan, inputs.clone())?;
    }
    for (number, output) in outputs.iter().enumerate() {
        println!("output {number}: {output:?}");
        if let Some(folder) = &args.save {
            let path = folder.join(format!("output{number}.npy"));
            let file = std::fs::create_dir_all(folder).and_then(|()| File::create(&path));
            let mut file = file.with_context(|| format!("cannot write {}", path.display()))?;
            tract_data::npy::write_npy(&mut file, output)?;
        }
    }
    Ok(())
}
