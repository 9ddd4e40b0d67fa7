//! One tensor in memory, kept as it was stored.

use anyhow::{Context, Result, bail, ensure};
use half::{bf16, f16};
use std::fs::File;
use std::io::{Read, Seek};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Float,
    BrainFloat,
    /// Eight bits, of which four are the exponent.
    E4M3,
    Signed,
    Unsigned,
    Bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct DType {
    pub(super) kind: Kind,
    pub(super) size: usize,
}

impl DType {
    pub(super) const F64: Self = Self { kind: Kind::Float, size: 8 };

    /// From a name of ours, OpenVINO's or safetensors', such as `f16`.
    pub(super) fn named(name: &str) -> Result<Self> {
        let name = name.to_ascii_lowercase();
        let kind = match name.as_str() {
            "f64" | "f32" | "f16" | "f8e5m2" | "f8_e5m2" => Kind::Float,
            "f8e4m3" | "f8_e4m3" => Kind::E4M3,
            "bf16" => Kind::BrainFloat,
            "i64" | "i32" | "i16" | "i8" => Kind::Signed,
            "u64" | "u32" | "u16" | "u8" => Kind::Unsigned,
            "bool" | "boolean" => Kind::Bool,
            _ => bail!("the type {name} cannot be compared. Save it as float32"),
        };
        let bits = name.trim_start_matches(char::is_alphabetic).parse().unwrap_or(8);
        Ok(Self { kind, size: bits / 8 })
    }

    pub(super) fn is_integer(self) -> bool {
        !matches!(self.kind, Kind::Float | Kind::BrainFloat | Kind::E4M3)
    }
}

pub(super) struct Values {
    pub(super) dtype: DType,
    pub(super) shape: Vec<usize>,
    /// Little-endian, in row-major order.
    pub(super) bytes: Vec<u8>,
    /// How far the format may have moved each value.
    pub(super) rounding: f64,
    /// Whether the batch limit left out the end of the first axis.
    pub(super) is_cut: bool,
}

pub(super) fn element_count(shape: &[usize]) -> Result<usize> {
    let count = shape.iter().try_fold(1_usize, |count, &length| count.checked_mul(length));
    count.with_context(|| format!("the shape {shape:?} is too large"))
}

impl Values {
    /// Reads from where `file` stands. A header that promises more than is there costs no memory.
    pub(super) fn read(mut file: File, dtype: DType, shape: Vec<usize>) -> Result<Self> {
        let length = element_count(&shape)?.saturating_mul(dtype.size);
        let left = file.metadata()?.len().saturating_sub(file.stream_position()?);
        ensure!(
            length as u64 <= left,
            "it is cut short: {shape:?} takes {length} bytes, and {left} are there"
        );
        let mut bytes = vec![0; length];
        file.read_exact(&mut bytes)?;
        Ok(Self { dtype, shape, bytes, rounding: 0.0, is_cut: false })
    }

    pub(super) fn len(&self) -> usize {
        self.bytes.len() / self.dtype.size
    }

    /// Puts the elements in row-major order of `shape`. `place` says where each is now.
    pub(super) fn rearranged(self, shape: &[usize], place: impl Fn(&[usize]) -> usize) -> Self {
        let (size, count) = (self.dtype.size, shape.iter().product::<usize>());
        let (mut index, mut bytes) = (vec![0; shape.len()], Vec::with_capacity(count * size));
        for _ in 0..count {
            bytes.extend_from_slice(&self.bytes[place(&index) * size..][..size]);
            for (at, &length) in index.iter_mut().zip(shape).rev() {
                *at = (*at + 1) % length;
                if *at > 0 {
                    break;
                }
            }
        }
        Self { shape: shape.to_vec(), bytes, ..self }
    }

    /// Fills `out` with the elements from number `start` on.
    pub(super) fn widen(&self, start: usize, out: &mut [f64]) {
        fn fill<const N: usize>(bytes: &[u8], out: &mut [f64], widen: impl Fn([u8; N]) -> f64) {
            out.iter_mut()
                .zip(bytes.as_chunks().0)
                .for_each(|(out, element)| *out = widen(*element));
        }
        let bytes = &self.bytes[start * self.dtype.size..];
        match (self.dtype.kind, self.dtype.size) {
            (Kind::Float, 8) => fill(bytes, out, f64::from_le_bytes),
            (Kind::Float, 4) => fill(bytes, out, |it| f32::from_le_bytes(it).into()),
            (Kind::Float, 2) => fill(bytes, out, |it| f16::from_le_bytes(it).into()),
            (Kind::Float, _) => fill(bytes, out, |[it]| f16::from_le_bytes([0, it]).into()),
            (Kind::E4M3, _) => fill(bytes, out, |[it]| match u16::from(it & 0x7f) {
                0x7f => f64::NAN,
                bits => f64::from(f16::from_bits(u16::from(it & 0x80) << 8 | bits << 7)) * 256.0,
            }),
            (Kind::BrainFloat, _) => fill(bytes, out, |it| bf16::from_le_bytes(it).into()),
            _ => out
                .iter_mut()
                .zip(start..)
                .for_each(|(out, index)| *out = self.integer(index) as f64),
        }
    }

    /// An element of an integer type, exactly.
    pub(super) fn integer(&self, index: usize) -> i128 {
        let DType { kind, size } = self.dtype;
        let element = &self.bytes[index * size..][..size];
        let is_negative = kind == Kind::Signed && element[size - 1] >= 0x80;
        let mut wide = [if is_negative { 0xff } else { 0 }; 16];
        wide[..size].copy_from_slice(element);
        if kind == Kind::Bool { (element[0] != 0).into() } else { i128::from_le_bytes(wide) }
    }
}
