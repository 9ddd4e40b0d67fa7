//! The matrix instructions of each generation of chips.

use super::kinds::Generation::*;
use super::kinds::Inputs::*;
use super::kinds::{Family, Generation, Inputs};

pub(super) fn family(chip: &str, generation: Generation, inputs: Inputs) -> Family {
    // These have the instructions, but rocMLIR uses them only if its features are forced.
    if matches!((chip, inputs), ("gfx940" | "gfx941", _) | ("gfx1250", F32)) {
        Family::NonAccel
    } else if mfma_k_base(generation, inputs).is_some() {
        Family::Mfma
    } else if wmma_input_length(generation, inputs, 0).is_some()
        // rocMLIR goes by one type at a time, and only later finds no instruction for the pair.
        || (generation, inputs) == (Rdna4, MixedFp8)
    {
        Family::Wmma
    } else {
        Family::NonAccel
    }
}

/// How many values of K one lane gives to an MFMA instruction.
///
/// gfx950 also has instructions with twice the K, but falls back to these, so they decide.
pub(super) fn mfma_k_base(generation: Generation, inputs: Inputs) -> Option<i64> {
    match (generation, inputs) {
        (Cdna1 | Cdna2 | Cdna3 | Cdna4, F32) => Some(1),
        (Cdna1, Bf16) => Some(2),
        (Cdna1 | Cdna2 | Cdna3 | Cdna4, F16 | Bf16) | (Cdna1 | Cdna2, I8) => Some(4),
        (Cdna3 | Cdna4, I8 | Fp8 | MixedFp8) => Some(8),
        (Cdna4, Fp4) => Some(32),
        _ => None,
    }
}

/// How many groups of lanes share the K of the MFMA instruction that `mn_per_xdl` selects.
pub(super) fn mfma_spans(mn_per_xdl: i64) -> Option<i64> {
    match mn_per_xdl {
        16 => Some(4),
        32 | 64.. => Some(2),
        _ => None,
    }
}

/// The length of the vectors that a WMMA instruction takes.
pub(super) fn wmma_input_length(
    generation: Generation,
    inputs: Inputs,
    k_per_block: i64,
) -> Option<i64> {
    match (generation, inputs) {
        (Gfx1250, F32) => Some(2),
        (Rdna4, F16 | Bf16 | I8 | Fp8) => Some(8),
        (Rdna3, F16 | Bf16 | I8) | (Gfx1250, F16 | Bf16) => Some(16),
        (Gfx1250, Fp8 | MixedFp8) if k_per_block % 64 == 0 => Some(64),
        (Gfx1250, I8 | Fp8 | MixedFp8) => Some(32),
        (Gfx1250, Fp6 | Fp4) => Some(64),
        _ => None,
    }
}
