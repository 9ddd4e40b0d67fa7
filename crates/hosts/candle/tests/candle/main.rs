//! Runs models on candle under the variables, and reads the output back.

mod decoder;
mod interop;
mod modules;
