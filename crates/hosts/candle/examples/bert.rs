//! Runs candle-transformers' own BERT, under the variables of debugcaps.
//!
//! ```sh
//! OV_GPU_ENABLE_MARKER=1 cargo run --release -p debugcaps-candle --all-features --example bert -- MODEL_FOLDER
//! ```

use anyhow::{Context, Result, anyhow};
use candle_core::{Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, DTYPE};
use clap::Parser;
use std::path::PathBuf;
use std::process::ExitCode;
use tokenizers::Tokenizer;

/// Runs a BERT on candle. DEBUGCAPS_HELP=1 lists the variables that look inside it
#[derive(Parser)]
struct Args {
    /// It has config.json, model.safetensors and tokenizer.json
    #[arg(value_name = "MODEL_FOLDER")]
    folder: PathBuf,
    /// What to embed
    #[arg(long, default_value = "The first layer that differs is the one to look at.")]
    text: String,
    /// How many inferences to run
    #[arg(long, value_name = "N", default_value_t = 1)]
    iterations: u64,
    /// Save the last output here, as output0.npy
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
}

fn main() -> ExitCode {
    let Err(error) = run(&Args::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::from(2)
}

fn run(args: &Args) -> Result<()> {
    let read = |name: &str| {
        let cure = "give a folder with a BERT's config.json, model.safetensors and tokenizer.json";
        let path = args.folder.join(name);
        std::fs::read(&path).with_context(|| format!("cannot read {}; {cure}", path.display()))
    };
    let config =
        serde_json::from_slice(&read("config.json")?).context("config.json is not a BERT's")?;
    let tokenizer = Tokenizer::from_bytes(read("tokenizer.json")?)
        .map_err(|it| anyhow!("tokenizer.json: {it}"))?;
    let weights =
        VarBuilder::from_buffered_safetensors(read("model.safetensors")?, DTYPE, &Device::Cpu)
            .context("model.safetensors is damaged; download it again")?;
    let model = debugcaps_candle::load(weights, |weights| BertModel::load(weights, &config))
        .context("model.safetensors does not fit config.json")?;

    let tokens = tokenizer.encode(args.text.as_str(), true).map_err(|error| anyhow!(error))?;
    let row = |values: &[u32]| Tensor::new(values, &Device::Cpu)?.unsqueeze(0);
    let (ids, types, mask) =
        (row(tokens.get_ids())?, row(tokens.get_type_ids())?, row(tokens.get_attention_mask())?);
    for left in (0..args.iterations).rev() {
        let forward = || {
            let hidden = model.forward(&ids, &types, Some(&mask))?;
            anyhow::Ok(debugcaps_candle::output("last_hidden_state", hidden))
        };
        let output = debugcaps_candle::infer(forward)?;
        if left == 0 {
            println!("output 0: {output:?}");
            if let Some(folder) = &args.save {
                std::fs::create_dir_all(folder)?;
                output.write_npy(folder.join("output0.npy"))?;
            }
        }
    }
    Ok(())
}
