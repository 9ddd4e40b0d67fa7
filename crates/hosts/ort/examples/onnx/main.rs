//! Runs an ONNX model on ONNX Runtime, under the variables of debugcaps.
//!
//! ```sh
//! OV_GPU_LIST_LAYERS=1 cargo run --release -p debugcaps-ort --all-features --example onnx -- model.onnx
//! ```

mod tensors;

use anyhow::{Context, Result, anyhow};
use clap::Parser;
use ort::session::Session;
use ort::session::builder::GraphOptimizationLevel;
use std::path::PathBuf;
use std::process::ExitCode;
use std::str::FromStr;

/// Runs an ONNX model on the ONNX Runtime at ORT_DYLIB_PATH. DEBUGCAPS_HELP=1 lists the variables
/// that look inside it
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

fn assignment<T: FromStr<Err: ToString>>(text: &str) -> Result<(String, T), String> {
    let (name, value) = text.split_once('=').ok_or("expected a name, `=` and a value")?;
    Ok((name.to_owned(), value.parse().map_err(|error: T::Err| error.to_string())?))
}

pub(crate) fn main() -> ExitCode {
    let Err(error) = run(&Args::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::from(2)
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
    let inputs = tensors::inputs(session.inputs(), &args.inputs, &args.dimensions)?;
    for left in (0..args.iterations).rev() {
        let outputs = session.run(&inputs[..])?;
        for (number, output) in outputs.values().enumerate().filter(|_| left == 0) {
            println!("output {number}: {}", output.dtype());
            if let Some(folder) = &args.save {
                let path = folder.join(format!("output{number}.npy"));
                std::fs::create_dir_all(folder)?;
                tensors::save(&output, &path)
                    .with_context(|| format!("cannot write {}", path.display()))?;
            }
        }
    }
    Ok(())
}
