//! What a slice for each layer costs a real model. `cargo xtask bench gpu` runs it.
//!
//! tract's own `run` and ours take turns in one process, so that both meet the same load.

#[expect(dead_code, reason = "the example's options")]
#[path = "../examples/onnx/common.rs"]
mod common;
#[path = "../examples/onnx/model.rs"]
mod model;

use anyhow::Result;
use std::time::Instant;
use test_support::minilm;
use tract_onnx::prelude::*;

fn main() -> Result<()> {
    let folder = test_support::Sandbox::new();
    for (tokens, pairs) in [(128, 120), (8, 800)] {
        let lengths = vec![("sequence_length".to_owned(), tokens)];
        let given = common::Inputs { files: Vec::new(), lengths };
        let model::Loaded { model, inputs } = model::load(&minilm::model(), &given)?;
        let plan = model.into_optimized()?.into_runnable()?;
        let capture = debugcaps::capture(folder.path("trace.json"))
            .set("OV_GPU_ENABLE_MARKER", "1")
            .start()?;
        let (mut plain, mut ratios) = (Vec::new(), Vec::new());
        for pair in 0..pairs {
            let mut seconds = [0.0; 2];
            for side in [pair % 2, 1 - pair % 2] {
                let (inputs, start) = (inputs.clone(), Instant::now());
                if side == 0 { plan.run(inputs) } else { debugcaps_tract::run(&plan, inputs) }?;
                seconds[side] = start.elapsed().as_secs_f64();
            }
            plain.push(seconds[0]);
            ratios.push(seconds[1] / seconds[0]);
        }
        capture.finish()?;
        println!("plain_ms_{tokens} {}", median(plain) * 1e3);
        println!("slower_percent_{tokens} {}", (median(ratios) - 1.0) * 100.0);
    }
    Ok(())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
