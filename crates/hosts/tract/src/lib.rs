//! Debug capabilities for models that run on [tract](https://github.com/sonos/tract).
//!
//! Call [`run`] in place of tract's own. With the feature `gpu-debug`, the program then answers
//! `OV_GPU_LIST_LAYERS`, `OV_GPU_DUMP_TENSORS_PATH` and the other variables of [`debugcaps::gpu`].
//! Call [`optimize`] in place of `into_optimized`, and with `snippets-debug` it answers those of
//! [`debugcaps::snippets`].
//!
//! ```
//! use tract_core::prelude::*;
//!
//! let mut model = TypedModel::default();
//! let x = model.add_source("x", f32::fact([2]))?;
//! let y = model.wire_node("exp", tract_core::ops::math::exp(), &[x])?;
//! model.select_output_outlets(&y)?;
//! let plan = model.into_runnable()?;
//!
//! let outputs = debugcaps_tract::run(&plan, tvec![tensor1(&[0.0_f32, 1.0]).into()])?;
//! assert_eq!(outputs[0].shape(), [2]);
//! # TractResult::Ok(())
//! ```

mod layers;
mod model_ir;
mod optimizer;
mod packed;

pub use layers::{run, run_state};
pub use optimizer::{optimize, optimize_subgraph};

debugcaps::forward_features!("gpu-debug", "snippets-debug");
