//! Runs models on tract under the variables, and reads the output back.

mod interop;
mod layers;
#[cfg(feature = "snippets-debug")]
mod passes;
