//! The formats of a dumped tensor: OpenVINO's text and binary, and NumPy's.

use super::values::Number;
use crate::blame::joined;
use crate::settings::Format;
use crate::tensor::DType;
use debugcaps_core::backend::safe_file_name;
use std::fmt::Display;
use std::io::{self, BufWriter, Write};

/// From here up, two f32 values are more than a millionth apart.
const SIX_DECIMALS_SUFFICE: f64 = 16.0;

/// A tensor's elements in row-major order.
pub(super) struct Dense<'a> {
    pub(super) dtype: DType,
    pub(super) shape: &'a [usize],
    /// Differs from `shape` if the batch was cut.
    pub(super) full_shape: &'a [usize],
    pub(super) bytes: &'a [u8],
}

/// OpenVINO's name for row-major order.
pub(super) fn plain_format(rank: usize) -> &'static str {
    match rank {
        ..=4 => "bfyx",
        5 => "bfzyx",
        6 => "bfwzyx",
        7 => "bfuwzyx",
        _ => "bfvuwzyx",
    }
}

/// OpenVINO gives every tensor at least four axes.
fn padded(shape: &[usize]) -> Vec<usize> {
    let mut shape = shape.to_vec();
    shape.resize(shape.len().max(4), 1);
    shape
}

impl Dense<'_> {
    /// What follows the port in the file's name.
    pub(super) fn suffix(&self, format: Format) -> String {
        match format {
            Format::Text | Format::TextRaw => ".txt".into(),
            Format::Npy => ".npy".into(),
            Format::Binary => {
                let dimensions = safe_file_name(&joined(&padded(self.shape), "_"));
                let (dtype, order) = (self.dtype.name(), plain_format(self.shape.len()));
                format!("__{dtype}__{dimensions}__{order}.bin")
            }
        }
    }

    pub(super) fn write(&self, format: Format, out: impl Write) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        match format {
            Format::Text => self.write_text("", &mut out)?,
            Format::TextRaw => self.write_text(" raw data", &mut out)?,
            Format::Npy => self.write_npy(&mut out)?,
            Format::Binary => out.write_all(self.bytes)?,
        }
        out.flush()
    }

    fn write_text(&self, remark: &str, out: &mut impl Write) -> io::Result<()> {
        let (count, order) = (self.bytes.len() / self.dtype.size(), plain_format(self.shape.len()));
        // The address is always zero, so that the dumps of two runs can be equal.
        write!(
            out,
            "shape: {} (count: {count}, addr: 0x0, original format: {order}",
            axes(self.shape)
        )?;
        if self.shape != self.full_shape {
            write!(out, ", original shape: {}", axes(self.full_shape))?;
        }
        writeln!(out, "){remark}")?;
        if count == 0 {
            writeln!(out, "Empty buffer")?;
        }
        let mut digits = Vec::new();
        for element in self.bytes.chunks_exact(self.dtype.size()) {
            match self.dtype.decode(element) {
                Number::Float(value) if value.is_nan() => writeln!(out, "nan")?,
                Number::Float(value) if value.is_infinite() => writeln!(out, "{value}")?,
                Number::Float(value) if self.dtype == DType::F64 => {
                    write_shortest(value, &mut digits, out)?;
                }
                Number::Float(value) if value.abs() < SIX_DECIMALS_SUFFICE => {
                    write_shortest(value as f32, &mut digits, out)?;
                }
                Number::Float(value) if value.abs() < 1e12 => write_six_decimals(value, out)?,
                Number::Float(value) => writeln!(out, "{value:.6}")?,
                Number::Integer(value) => writeln!(out, "{value}.000000")?,
            }
        }
        Ok(())
    }

    fn write_npy(&self, out: &mut impl Write) -> io::Result<()> {
        const PREAMBLE: &[u8] = b"\x93NUMPY\x01\x00";
        // NumPy has no such types.
        let is_widened = matches!(self.dtype, DType::BF16 | DType::F8E4M3 | DType::F8E5M2);
        let (kind, size) = match self.dtype {
            _ if is_widened => ('f', 4),
            dtype => (dtype.name().chars().next().unwrap_or_default(), dtype.size()),
        };
        let order = if cfg!(target_endian = "big") { '>' } else { '<' };
        let shape: String = self.shape.iter().map(|length| format!("{length},")).collect();
        let header = format!(
            "{{'descr': '{order}{kind}{size}', 'fortran_order': False, 'shape': ({shape}), }}"
        );
        // The values start at a multiple of 64 bytes, after the header's length and line break.
        let before = PREAMBLE.len() + 2;
        let width = (before + header.len() + 1).next_multiple_of(64) - before - 1;
        let length = u16::try_from(width + 1).map_err(|_| io::Error::other("too many axes"))?;
        out.write_all(PREAMBLE)?;
        out.write_all(&length.to_le_bytes())?;
        writeln!(out, "{header:width$}")?;
        if !is_widened {
            return out.write_all(self.bytes);
        }
        for element in self.bytes.chunks_exact(self.dtype.size()) {
            out.write_all(&(self.dtype.value_of(element) as f32).to_ne_bytes())?;
        }
        Ok(())
    }
}

/// The fewest decimals that read back as `value`, but at least upstream's six. It has no exponent,
/// as upstream's text never does. `digits` is a buffer to reuse.
fn write_shortest(
    value: impl Display,
    digits: &mut Vec<u8>,
    out: &mut impl Write,
) -> io::Result<()> {
    const NO_FRACTION: &[u8] = b".000000";
    digits.clear();
    write!(digits, "{value}")?;
    let point = digits.iter().position(|&digit| digit == b'.').unwrap_or(digits.len());
    digits.extend(NO_FRACTION.iter().skip(digits.len() - point));
    digits.push(b'\n');
    out.write_all(digits)
}

/// What `{:.6}` and a line break give, several times faster. `value` has an f32's 24 bits or
/// fewer, so its product with a million is exact.
fn write_six_decimals(value: f64, out: &mut impl Write) -> io::Result<()> {
    let millionths = (value.abs() * 1e6).round_ties_even() as u64;
    let mut digits = itoa::Buffer::new();
    if value.is_sign_negative() {
        out.write_all(b"-")?;
    }
    out.write_all(digits.format(millionths / 1_000_000).as_bytes())?;
    let mut decimals = *b".000000\n";
    decimals[1..7]
        .copy_from_slice(&digits.format(1_000_000 + millionths % 1_000_000).as_bytes()[1..]);
    out.write_all(&decimals)
}

/// A shape as upstream's text header has it. Axes past the sixth are folded into `w`.
fn axes(shape: &[usize]) -> String {
    let shape = padded(shape);
    let mut spatial = shape[2..].iter().rev().copied();
    let [x, y, z] = [(); 3].map(|()| spatial.next().unwrap_or(1));
    let w = spatial.fold(1, usize::saturating_mul);
    format!("[b:{}, f:{}, x:{x}, y:{y}, z:{z}, w:{w}, g:1]", shape[0], shape[1])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(dtype: DType, bytes: &[u8]) -> Vec<String> {
        let (shape, mut text) = (&[bytes.len() / dtype.size()], Vec::new());
        Dense { dtype, shape, full_shape: shape, bytes }.write(Format::Text, &mut text).unwrap();
        String::from_utf8(text).unwrap().lines().skip(1).map(String::from).collect()
    }

    fn has_upstreams_form(line: &str) -> bool {
        let is_digits = |part: &str| part.bytes().all(|digit| digit.is_ascii_digit());
        let parts = line.trim_start_matches('-').split_once('.');
        ["nan", "inf", "-inf"].contains(&line)
            || parts
                .is_some_and(|(whole, rest)| is_digits(whole) && is_digits(rest) && rest.len() >= 6)
    }

    #[test]
    fn the_text_of_any_float_has_upstreams_form_and_reads_back_as_its_bits() {
        let mut random = fastrand::Rng::with_seed(1);
        let ties = (0..4000).map(|n| n as f32 / 128.0);
        let any = std::iter::repeat_with(|| f32::from_bits(random.u32(..))).take(30_000);
        let values: Vec<_> = ties.chain(any).chain([-0.0, f32::INFINITY, -f32::INFINITY]).collect();
        for (line, value) in lines(DType::F32, bytemuck::cast_slice(&values)).iter().zip(&values) {
            let read: f32 = line.parse().unwrap();
            assert!(read.to_bits() == value.to_bits() || value.is_nan(), "{value:e}: {line}");
            assert!(has_upstreams_form(line), "{line}");
        }
        let values: Vec<_> = (0..3000).map(|_| f64::from_bits(random.u64(..))).collect();
        for (line, value) in lines(DType::F64, bytemuck::cast_slice(&values)).iter().zip(&values) {
            let read: f64 = line.parse().unwrap();
            assert!(read.to_bits() == value.to_bits() || value.is_nan(), "{value:e}: {line}");
            assert!(has_upstreams_form(line), "{line}");
        }
        let values = [1e-7_f32, 0.5, -3.0, 1234.567];
        let expected = ["0.0000001", "0.500000", "-3.000000", "1234.567017"];
        assert_eq!(lines(DType::F32, bytemuck::cast_slice(&values)), expected);
    }
}
