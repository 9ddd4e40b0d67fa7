//! The chips and types that are covered, and the family of rules that each pair has.

use super::error::{Error, quoted};
use super::kinds::{Family, Generation, Inputs};
use super::{instructions, products};
use debugcaps_core::backend::nearest;

const CHIPS: [(Generation, &str); 9] = [
    (Generation::Gcn, "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c"),
    (Generation::Cdna1, "gfx908"),
    (Generation::Cdna2, "gfx90a"),
    (Generation::Cdna3, "gfx940 gfx941 gfx942"),
    (Generation::Cdna4, "gfx950"),
    (
        Generation::Rdna2,
        "gfx1010 gfx1011 gfx1012 gfx1013 gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036",
    ),
    (Generation::Rdna3, "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153"),
    (Generation::Rdna4, "gfx1200 gfx1201"),
    (Generation::Gfx1250, "gfx1250"),
];

/// Each type's name, and then its other spellings.
const TYPES: [(Inputs, &str, &str); 10] = [
    (Inputs::F32, "f32", "fp32 float32 float"),
    (Inputs::F16, "f16", "fp16 float16 half"),
    (Inputs::Bf16, "bf16", "bfloat16"),
    (Inputs::I8, "i8", "int8"),
    (Inputs::Fp8, "fp8", "fp8_fp8"),
    (Inputs::Fp8, "bf8", "bf8_bf8"),
    (Inputs::MixedFp8, "fp8_bf8", ""),
    (Inputs::MixedFp8, "bf8_fp8", ""),
    (Inputs::Fp6, "fp6", ""),
    (Inputs::Fp4, "fp4", "f4e2m1fn"),
];

/// A chip and the type of a GEMM's inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    chip: &'static str,
    data_type: &'static str,
    family: Family,
    pub(super) generation: Generation,
    pub(super) inputs: Inputs,
}

impl Target {
    /// `arch` is a chip such as `gfx942`, with or without a triple before it and features after it,
    /// or a product such as `MI300X`.
    /// `data_type` is `f32`, `f16`, `bf16`, `i8`, `fp8`, `bf8`, `fp8_bf8`, `bf8_fp8`, `fp6` or `fp4`.
    pub fn new(arch: &str, data_type: &str) -> Result<Self, Error> {
        let (generation, chip) = find_chip(arch)?;
        let (inputs, data_type) = find_type(data_type)?;
        let family = instructions::family(chip, generation, inputs);
        if family == Family::NonAccel && matches!(inputs, Inputs::Fp6 | Inputs::Fp4) {
            return Err(Error(format!(
                "{data_type} on {chip} is not covered: fp4 is on gfx950 and gfx1250, and fp6 on gfx1250"
            )));
        }
        Ok(Self { chip, data_type, family, generation, inputs })
    }

    /// The same, judged by the rules of another family, as when rocMLIR's features are forced.
    #[must_use]
    pub fn with_family(self, family: Family) -> Self {
        Self { family, ..self }
    }

    /// The chip alone, such as `gfx942`.
    pub fn chip(&self) -> &'static str {
        self.chip
    }

    /// The type's usual name.
    pub fn data_type(&self) -> &'static str {
        self.data_type
    }

    /// MFMA or WMMA if rocMLIR uses such instructions for the chip and type, and otherwise non-accel.
    pub fn family(&self) -> Family {
        self.family
    }

    /// The bytes of shared memory that a block may use.
    pub fn lds_limit(&self) -> i64 {
        if self.generation == Generation::Cdna4 { 163_840 } else { 65_536 }
    }

    pub(super) fn element_bits(&self) -> i64 {
        match self.inputs {
            Inputs::F32 => 32,
            Inputs::F16 | Inputs::Bf16 => 16,
            Inputs::I8 | Inputs::Fp8 | Inputs::MixedFp8 => 8,
            Inputs::Fp6 => 6,
            Inputs::Fp4 => 4,
        }
    }
}

fn find_chip(arch: &str) -> Result<(Generation, &'static str), Error> {
    let lower = arch.trim().to_ascii_lowercase();
    let written = &lower[lower.find("gfx").unwrap_or(0)..];
    let written = written.split(':').next().unwrap_or_default();
    let written = products::chip_of(&lower).unwrap_or(written);
    let chips = || CHIPS.iter().flat_map(|(it, chips)| chips.split(' ').map(|chip| (*it, chip)));
    chips().find(|(_, chip)| *chip == written).ok_or_else(|| {
        Error(format!(
            "{} is not a chip whose rules are known. The nearest: {}. `rocminfo` shows a GPU's name",
            quoted(arch),
            nearest(written, chips().map(|(_, chip)| chip)).join(", ")
        ))
    })
}

fn find_type(written: &str) -> Result<(Inputs, &'static str), Error> {
    let is_it = |name: &str| name.eq_ignore_ascii_case(written.trim());
    let found =
        TYPES.iter().find(|(_, name, more)| is_it(name) || more.split_whitespace().any(is_it));
    found.map(|&(inputs, name, _)| (inputs, name)).ok_or_else(|| {
        let names = TYPES.map(|(_, name, _)| name).join(", ");
        Error(format!("{} is not a known type. Use one of {names}", quoted(written)))
    })
}
