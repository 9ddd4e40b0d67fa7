//! Python programs: their stacks are read from outside, and hooks inside report on PyTorch and Triton.

mod clock;
mod family;
mod frames;
mod hooks;
mod log;
mod reader;
mod sampler;

pub(super) use hooks::attach;
pub(super) use sampler::Sampler;
