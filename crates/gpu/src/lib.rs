//! List a model's layers, dump their tensors, and find the one that made the first NaN, with the
//! variables of OpenVINO's GPU plugin.
//!
//! A runtime makes a [`Network`] for each model and a [`Step`] for each inference, and reports each
//! [`Layer`] as it runs:
//!
//! ```
//! use debugcaps::gpu::{self, Network, Tensor};
//!
//! gpu::init();
//! let network = Network::new("tiny");
//!
//! let (x, shape) = ([1.0_f32, -2.0, 3.0, -4.0], [2, 2]);
//! let step = network.step();
//! step.input("x", Tensor::new(&x, &shape));
//!
//! let layer = step.layer("Relu", "act", [Tensor::new(&x, &shape)]);
//! let y = x.map(|value| value.max(0.0));
//! layer.finish([Tensor::new(&y, &shape)]);
//! step.output("y", Tensor::new(&y, &shape));
//! ```
//!
//! With the feature `gpu-debug` of `debugcaps`, that program answers these. Without it, the types
//! are empty and their methods do nothing. [`switches!`] puts the same set under your own prefix.
//!
//! | Variable | Effect |
//! |---|---|
//! | `OV_GPU_LIST_LAYERS=1` | Prints `parameter:x`, `relu:act` and `result:y`, and exits |
//! | `OV_GPU_DUMP_TENSORS_PATH=dump` | Writes each layer's inputs and outputs, for NumPy or `debugcaps diff` |
//! | `OV_GPU_VALIDATE_OUTPUT_BUFFER=1` | Names the layer that produced a NaN or an infinity |
//! | `OV_GPU_ENABLE_MARKER=1` | Records a slice for each layer |
//!
//! `DEBUGCAPS_HELP=1` lists the rest. Inside [`Step::run`], a layer reports itself with [`layer`], and
//! needs no handle. [`check`] gives a test what was found.

#[cfg(feature = "blame")]
#[doc(hidden)]
pub mod blame;
mod network;
mod settings;
mod strides;
mod switches;
mod tensor;
mod verdict;

cfg_if::cfg_if! {
    if #[cfg(feature = "gpu-debug")] {
        mod observer;
    } else {
        #[path = "observer/compiled_out.rs"]
        mod observer;
    }
}

pub use network::{Graph, Layer, Network, Step, check, is_in_step, layer, output};
pub use strides::Stride;
pub use switches::{SWITCHES, Switches};
pub use tensor::{DType, Element, Fetch, Tensor};
pub use verdict::{BadValue, Verdict};

/// Says how to rebuild if an `OV_GPU_` variable is set and the feature is off. Call it where the
/// library creates its handle.
///
/// `debugcaps::init` does not, since the variables may be meant for OpenVINO itself.
pub fn init() {
    SWITCHES.init();
}

/// For our macros. Not public API.
#[doc(hidden)]
pub mod __private {
    pub use crate::settings::{Format, Iterations, Listing, Sides, Validation};
    pub use core::option::Option;
    pub use core::primitive::{bool, usize};
    pub use core::{cfg, compile_error, concat};
    pub use debugcaps_core::switch;
    pub use std::{path::PathBuf, string::String};
}
