//! The types of elements, and how each is read as a number.

use anyhow::{Result, bail};
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

/// How many elements are widened at a time.
pub(super) const BLOCK: usize = 512;

/// A kind of floating-point number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Precision {
    /// As in `bf16`.
    pub name: &'static str,
    size: usize,
    /// Those after the point.
    mantissa_bits: i32,
    bias: i32,
    pub(super) largest: f64,
}

const fn precision(
    name: &'static str,
    size: usize,
    mantissa_bits: i32,
    bias: i32,
    largest: f64,
) -> Precision {
    Precision { name, size, mantissa_bits, bias, largest }
}

const PRECISIONS: [Precision; 9] = [
    precision("f64", 8, 52, 1023, f64::MAX),
    precision("f32", 4, 23, 127, f32::MAX as f64),
    precision("tf32", 4, 10, 127, f32::MAX as f64),
    precision("f16", 2, 10, 15, 65504.0),
    precision("bf16", 2, 7, 127, 3.3895e38),
    precision("f8e4m3", 1, 3, 7, 448.0),
    precision("f8e5m2", 1, 2, 15, 57344.0),
    precision("f8e4m3fnuz", 1, 3, 8, 240.0),
    precision("f8e5m2fnuz", 1, 2, 16, 57344.0),
];

impl std::str::FromStr for Precision {
    type Err = String;

    /// Also takes the names that NumPy, PyTorch and safetensors have.
    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_ascii_lowercase().replace(['_', '-'], "");
        let name = name.trim_start_matches("torch.").replace("float", "f").replace("fp", "f");
        let name = match name.trim_end_matches("fn") {
            "half" => "f16",
            "f8" | "e4m3" => "f8e4m3",
            "e5m2" => "f8e5m2",
            name => name,
        };
        let names = || PRECISIONS.map(|it| it.name).join(", ");
        PRECISIONS
            .into_iter()
            .find(|it| it.name == name)
            .ok_or_else(|| format!("give one of {}", names()))
    }
}

impl Precision {
    /// The most that rounding to it changes a number, as a share of that number.
    pub(super) fn unit(self) -> f64 {
        0.5_f64.powi(self.mantissa_bits + 1)
    }

    /// The step between its smallest numbers.
    pub(super) fn finest(self) -> f64 {
        2_f64.powi(1 - self.bias - self.mantissa_bits)
    }

    fn of_byte(self, byte: u8) -> f64 {
        let (exponent, mantissa) =
            (i32::from(byte & 0x7f) >> self.mantissa_bits, byte & ((1 << self.mantissa_bits) - 1));
        let leading = if exponent > 0 { 1 << self.mantissa_bits } else { 0 };
        let size = f64::from(leading + mantissa)
            * self.finest()
            * f64::from(1_u32 << (exponent.max(1) - 1));
        let size = match size > self.largest {
            true if mantissa == 0 => f64::INFINITY,
            true => f64::NAN,
            false if byte == 0x80 && self.name.ends_with("fnuz") => f64::NAN,
            false => size,
        };
        if byte < 0x80 { size } else { -size }
    }

    fn widen(self, bytes: &[u8], out: &mut [f64]) {
        match (self.size, self.mantissa_bits) {
            (8, _) => fill(bytes, out, f64::from_le_bytes),
            (4, _) => fill(bytes, out, |it| f32::from_le_bytes(it).into()),
            (2, 7) => fill(bytes, out, |it| {
                f32::from_bits(u32::from(bf16::from_le_bytes(it).to_bits()) << 16).into()
            }),
            (2, _) => {
                let mut halves = [f16::ZERO; 2 * BLOCK];
                fill(bytes, &mut halves[..out.len()], f16::from_le_bytes);
                halves[..out.len()].convert_to_f64_slice(out);
            }
            _ => fill(bytes, out, |[it]| self.of_byte(it)),
        }
    }
}

fn fill<const N: usize, T>(bytes: &[u8], out: &mut [T], read: impl Fn([u8; N]) -> T) {
    for (out, element) in out.iter_mut().zip(bytes.as_chunks().0) {
        *out = read(*element);
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum DType {
    Float(Precision),
    /// A real and an imaginary part.
    Complex(Precision),
    /// With their sizes.
    Signed(usize),
    Unsigned(usize),
    Bool,
}

impl DType {
    pub(super) const F64: Self = Self::Float(PRECISIONS[0]);

    /// From a name of ours, OpenVINO's or safetensors', such as `f16`.
    pub(super) fn named(name: &str) -> Result<Self> {
        let name = name.to_ascii_lowercase();
        let size = name.get(1..).and_then(|bits| bits.parse::<usize>().ok()).unwrap_or(0) / 8;
        Ok(match name.as_str() {
            "i64" | "i32" | "i16" | "i8" => Self::Signed(size),
            "u64" | "u32" | "u16" | "u8" => Self::Unsigned(size),
            "bool" | "boolean" => Self::Bool,
            "c128" => Self::Complex(PRECISIONS[0]),
            "c64" => Self::Complex(PRECISIONS[1]),
            _ if let Ok(precision) = name.parse() => Self::Float(precision),
            _ => bail!("the type {name} cannot be compared. Save it as float32"),
        })
    }

    pub(super) fn size(self) -> usize {
        match self {
            Self::Float(it) => it.size,
            Self::Complex(it) => 2 * it.size,
            Self::Signed(size) | Self::Unsigned(size) => size,
            Self::Bool => 1,
        }
    }

    /// Nothing, for whole numbers.
    pub(super) fn precision(self) -> Option<Precision> {
        match self {
            Self::Float(it) | Self::Complex(it) => Some(it),
            _ => None,
        }
    }

    pub(super) fn is_complex(self) -> bool {
        matches!(self, Self::Complex(_))
    }

    /// Reads at most a [`BLOCK`] of elements. `imaginary` is left alone unless they are complex.
    pub(super) fn widen(self, bytes: &[u8], real: &mut [f64], imaginary: &mut [f64]) {
        match self {
            Self::Float(it) => it.widen(bytes, real),
            Self::Complex(it) => {
                let mut parts = [0.0; 2 * BLOCK];
                it.widen(bytes, &mut parts[..2 * real.len()]);
                for ((real, imaginary), part) in
                    real.iter_mut().zip(imaginary).zip(parts.as_chunks::<2>().0)
                {
                    [*real, *imaginary] = *part;
                }
            }
            _ => (0..real.len()).for_each(|index| real[index] = self.integer(bytes, index) as f64),
        }
    }

    /// An element of an integer type, exactly.
    pub(super) fn integer(self, bytes: &[u8], index: usize) -> i128 {
        let element = &bytes[index * self.size()..][..self.size()];
        let is_negative = matches!(self, Self::Signed(_)) && element[element.len() - 1] >= 0x80;
        let mut wide = [if is_negative { 0xff } else { 0 }; 16];
        wide[..element.len()].copy_from_slice(element);
        if self == Self::Bool { (element[0] != 0).into() } else { i128::from_le_bytes(wide) }
    }
}
