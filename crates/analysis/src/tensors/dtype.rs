//! The types of elements, and how each is read as a number.

use anyhow::{Result, bail};
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

/// How many elements are widened at a time. It is even, so no block starts inside a packed byte.
pub(super) const BLOCK: usize = 512;

/// A kind of floating-point number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Precision {
    /// As in `bf16`.
    pub name: &'static str,
    pub(super) bits: usize,
    /// Those after the point.
    mantissa_bits: i32,
    bias: i32,
    pub(super) largest: f64,
}

const fn precision(
    name: &'static str,
    bits: usize,
    mantissa_bits: i32,
    bias: i32,
    largest: f64,
) -> Precision {
    Precision { name, bits, mantissa_bits, bias, largest }
}

const F64: Precision = precision("f64", 64, 52, 1023, f64::MAX);
const F32: Precision = precision("f32", 32, 23, 127, f32::MAX as f64);
const F4: Precision = precision("f4e2m1", 4, 1, 1, 6.0);
const PRECISIONS: [Precision; 14] = [
    F64,
    F32,
    precision("tf32", 32, 10, 127, f32::MAX as f64),
    precision("f16", 16, 10, 15, 65504.0),
    precision("bf16", 16, 7, 127, 3.3895e38),
    precision("f8e4m3", 8, 3, 7, 448.0),
    precision("f8e5m2", 8, 2, 15, 57344.0),
    precision("f8e4m3fnuz", 8, 3, 8, 240.0),
    precision("f8e5m2fnuz", 8, 2, 16, 57344.0),
    precision("f8e4m3b11fnuz", 8, 3, 11, 30.0),
    precision("f8e3m4", 8, 4, 3, 15.5),
    precision("f6e2m3", 6, 3, 1, 7.5),
    precision("f6e3m2", 6, 2, 3, 28.0),
    F4,
];

/// Our spelling of a name that NumPy, PyTorch or safetensors has for a float.
fn respelled(text: &str) -> String {
    let name = text.trim().to_ascii_lowercase().replace(['_', '-'], "");
    let name = name.trim_start_matches("torch.").replace("float", "f").replace("fp", "f");
    match name.trim_end_matches("x2").trim_end_matches("fnu").trim_end_matches("fn") {
        "half" => "f16".into(),
        "f8" => "f8e4m3".into(),
        "f4" | "e2m1" => "f4e2m1".into(),
        name if name.starts_with('e') => format!("f8{name}"),
        name => name.into(),
    }
}

impl std::str::FromStr for Precision {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = respelled(text);
        let found = PRECISIONS.into_iter().find(|precision| precision.name == name);
        found.ok_or_else(|| {
            format!("give one of {}", PRECISIONS.map(|precision| precision.name).join(", "))
        })
    }
}

impl Precision {
    pub(super) const F32: Self = F32;

    /// The most that rounding to it changes a number, as a share of that number.
    pub(super) fn unit(self) -> f64 {
        0.5_f64.powi(self.mantissa_bits + 1)
    }

    /// The step between its smallest numbers.
    pub(super) fn finest(self) -> f64 {
        2_f64.powi(1 - self.bias - self.mantissa_bits)
    }

    pub(super) fn coarser(self, other: Self) -> Self {
        if self.unit() > other.unit() { self } else { other }
    }

    /// Whether it is one of AMD's and Graphcore's, which have a NaN where others have -0.
    pub(super) fn is_fnuz(self) -> bool {
        self.name.ends_with("fnuz")
    }

    /// For a type of up to 8 bits. A byte with more bits than the type is NaN.
    fn of_byte(self, byte: u8) -> f64 {
        let sign_bit = 1_u8 << (self.bits - 1);
        let unsigned = byte & (sign_bit - 1);
        let exponent = i32::from(unsigned) >> self.mantissa_bits;
        let mantissa = unsigned & ((1 << self.mantissa_bits) - 1);
        let leading = if exponent > 0 { 1 << self.mantissa_bits } else { 0 };
        let power = f64::from(1_u32 << (exponent.max(1) - 1));
        let size = f64::from(leading + mantissa) * self.finest() * power;
        let size = match size > self.largest {
            true if mantissa == 0 => f64::INFINITY,
            true => f64::NAN,
            false if byte == sign_bit && self.is_fnuz() => f64::NAN,
            false if byte >> (self.bits - 1) > 1 => f64::NAN,
            false => size,
        };
        if byte < sign_bit { size } else { -size }
    }

    fn widen(self, bytes: &[u8], out: &mut [f64]) {
        match (self.bits, self.mantissa_bits) {
            (64, _) => fill(bytes, out, f64::from_le_bytes),
            (32, _) => fill(bytes, out, |element| f32::from_le_bytes(element).into()),
            (16, 7) => fill(bytes, out, |element| {
                f32::from_bits(u32::from(bf16::from_le_bytes(element).to_bits()) << 16).into()
            }),
            (16, _) => {
                let mut halves = [f16::ZERO; 2 * BLOCK];
                fill(bytes, &mut halves[..out.len()], f16::from_le_bytes);
                halves[..out.len()].convert_to_f64_slice(out);
            }
            _ => fill(bytes, out, |[byte]| self.of_byte(byte)),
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
    /// One of under 8 bits has a byte to itself.
    Float(Precision),
    /// A real and an imaginary part.
    Complex(Precision),
    /// Two of `f4e2m1` in a byte, the first in its low half.
    PackedF4,
    /// E8M0, the scale of a block in the MX formats: a power of two, or NaN.
    Exponent,
    /// With their sizes in bytes.
    Signed(usize),
    Unsigned(usize),
    /// In the low half of a byte.
    Signed4,
    Bool,
    /// NumPy's `V1`, under which `ml_dtypes` saves all its narrow types but one.
    UnnamedByte,
}

impl DType {
    pub(super) const F64: Self = Self::Float(F64);

    /// From a name of ours, OpenVINO's or safetensors', such as `f16`.
    pub(super) fn named(name: &str) -> Result<Self> {
        let name = name.to_ascii_lowercase();
        let size = name.get(1..).and_then(|bits| bits.parse::<usize>().ok()).unwrap_or(0) / 8;
        Ok(match name.as_str() {
            "i64" | "i32" | "i16" | "i8" => Self::Signed(size),
            "u64" | "u32" | "u16" | "u8" => Self::Unsigned(size),
            "bool" | "boolean" => Self::Bool,
            "c128" => Self::Complex(F64),
            "c64" => Self::Complex(F32),
            _ if respelled(&name) == "f8e8m0" => Self::Exponent,
            _ => match name.parse::<Precision>() {
                Ok(F4) => Self::PackedF4,
                // No format says how six bits are packed.
                Ok(precision) if precision.bits != 6 => Self::Float(precision),
                _ => bail!("the type {name} cannot be read. Save it as float32"),
            },
        })
    }

    /// What an [`UnnamedByte`](Self::UnnamedByte) may be, the commoner first.
    pub(super) fn of_one_byte() -> impl Iterator<Item = Self> {
        let floats = PRECISIONS.into_iter().filter(|precision| precision.bits <= 8);
        floats.map(Self::Float).chain([Self::Exponent, Self::Unsigned(1), Self::Signed4])
    }

    pub(super) fn name(self) -> String {
        match self {
            Self::Float(precision) => precision.name.into(),
            Self::Complex(precision) => format!("c{}", 2 * precision.bits),
            Self::PackedF4 => F4.name.into(),
            Self::Exponent => "f8e8m0".into(),
            Self::Signed(size) => format!("i{}", 8 * size),
            Self::Unsigned(size) => format!("u{}", 8 * size),
            Self::Signed4 => "i4".into(),
            Self::Bool => "bool".into(),
            Self::UnnamedByte => "V1".into(),
        }
    }

    /// How many bytes `count` elements take.
    pub(super) fn bytes_for(self, count: usize) -> usize {
        let size = match self {
            Self::PackedF4 => return count.div_ceil(2),
            Self::Float(precision) => precision.bits.div_ceil(8),
            Self::Complex(precision) => precision.bits / 4,
            Self::Signed(size) | Self::Unsigned(size) => size,
            Self::Exponent | Self::Signed4 | Self::Bool | Self::UnnamedByte => 1,
        };
        count.saturating_mul(size)
    }

    /// Nothing, for a type whose values are never rounded.
    pub(super) fn precision(self) -> Option<Precision> {
        match self {
            Self::Float(precision) | Self::Complex(precision) => Some(precision),
            Self::PackedF4 => Some(F4),
            _ => None,
        }
    }

    pub(super) fn is_complex(self) -> bool {
        matches!(self, Self::Complex(_))
    }

    pub(super) fn is_integer(self) -> bool {
        self.precision().is_none() && self != Self::Exponent
    }

    /// Reads at most a [`BLOCK`] of elements. `imaginary` is left alone unless they are complex.
    pub(super) fn widen(self, bytes: &[u8], real: &mut [f64], imaginary: &mut [f64]) {
        match self {
            Self::Float(precision) => precision.widen(bytes, real),
            Self::Complex(precision) => {
                let mut parts = [0.0; 2 * BLOCK];
                precision.widen(bytes, &mut parts[..2 * real.len()]);
                for ((real, imaginary), part) in
                    real.iter_mut().zip(imaginary).zip(parts.as_chunks::<2>().0)
                {
                    [*real, *imaginary] = *part;
                }
            }
            Self::PackedF4 => {
                let halves = bytes.iter().flat_map(|byte| [byte & 0xf, byte >> 4]);
                real.iter_mut().zip(halves).for_each(|(real, half)| *real = F4.of_byte(half));
            }
            Self::Exponent => fill(bytes, real, |[byte]| match byte {
                0xff => f64::NAN,
                _ => 2_f64.powi(i32::from(byte) - 127),
            }),
            _ => (0..real.len()).for_each(|index| real[index] = self.integer(bytes, index) as f64),
        }
    }

    /// An element of an integer type, exactly.
    pub(super) fn integer(self, bytes: &[u8], index: usize) -> i128 {
        let element = &bytes[self.bytes_for(index)..self.bytes_for(index + 1)];
        let is_negative = matches!(self, Self::Signed(_)) && element[element.len() - 1] >= 0x80;
        let mut wide = [if is_negative { 0xff } else { 0 }; 16];
        wide[..element.len()].copy_from_slice(element);
        match self {
            Self::Bool => (element[0] != 0).into(),
            Self::Signed4 => ((element[0] << 4).cast_signed() >> 4).into(),
            _ => i128::from_le_bytes(wide),
        }
    }
}
