//! What the switches cost MiniLM on candle, with 128 tokens.

use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::BertModel;
use test_support::{Sandbox, minilm, turns};

fn main() -> anyhow::Result<()> {
    let (files, folder) = (minilm::folder(), Sandbox::new());
    let config = serde_json::from_slice(&std::fs::read(files.join("config.json"))?)?;
    // Both models share these tensors, and so the cache.
    let tensors = candle_core::safetensors::load(files.join("model.safetensors"), &Device::Cpu)?;
    let weights = VarBuilder::from_tensors(tensors, DType::F32, &Device::Cpu);
    let plain = BertModel::load(weights.clone(), &config)?;
    // The tests turn on `tracing`'s fallback to `log`, which `load` leaves alone if it is in use.
    tracing::subscriber::set_global_default(tracing::subscriber::NoSubscriber::new())?;
    let ours = debugcaps_candle::load(weights, |weights| BertModel::load(weights, &config))?;
    let ones = Tensor::ones((1, 128), DType::U32, &Device::Cpu)?;
    for value in ["0", "1"] {
        let _capture = debugcaps::capture(folder.path("trace.json"))
            .set("OV_GPU_ENABLE_MARKER", value)
            .start()?;
        turns::print_cost(&format!("candle, ENABLE_MARKER={value}"), 100, |is_ours| {
            let forward = |model: &BertModel| drop(model.forward(&ones, &ones, None).unwrap());
            if is_ours { debugcaps_candle::infer(|| forward(&ours)) } else { forward(&plain) }
        });
    }
    Ok(())
}
