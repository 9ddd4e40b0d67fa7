//! The kinds of kernel, chip and input that the rules tell apart.

/// The kind of kernel, each with its own rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Family {
    /// No matrix instructions.
    NonAccel,
    /// The matrix instructions of CDNA chips.
    Mfma,
    /// Those of RDNA 3 and later.
    Wmma,
}

impl Family {
    /// `non-accel`, `MFMA` or `WMMA`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::NonAccel => "non-accel",
            Self::Mfma => "MFMA",
            Self::Wmma => "WMMA",
        }
    }
}

/// Chips with the same matrix instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Generation {
    Gcn,
    Cdna1,
    Cdna2,
    Cdna3,
    Cdna4,
    Rdna2,
    Rdna3,
    Rdna4,
    Gfx1250,
}

/// Types of the inputs that have the same instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Inputs {
    F32,
    F16,
    Bf16,
    I8,
    /// Both fp8, or both bf8.
    Fp8,
    /// One fp8 and one bf8.
    MixedFp8,
    Fp6,
    Fp4,
}
