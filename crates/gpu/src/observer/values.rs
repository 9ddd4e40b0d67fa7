//! Reading a view: its elements' types, and its bytes in row-major order.

use crate::strides::Strides;
use crate::tensor::{Buffer, DType, Tensor};
use std::borrow::Cow;
use std::{fmt, io};

/// A tensor's place on its layer. It is shown as upstream's `src0` or `dst0`.
#[derive(Clone, Copy)]
pub(super) enum Port {
    Input(usize),
    Output(usize),
}

impl fmt::Display for Port {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(index) => write!(out, "src{index}"),
            Self::Output(index) => write!(out, "dst{index}"),
        }
    }
}

/// An element's exact value.
pub(super) enum Number {
    Float(f64),
    Integer(i128),
}

impl DType {
    /// As [`decode`](Self::decode), with a large integer rounded.
    #[inline(always)]
    pub(super) fn value_of(self, bytes: &[u8]) -> f64 {
        match self.decode(bytes) {
            Number::Float(value) => value,
            Number::Integer(value) => value as f64,
        }
    }

    /// The value of one element's `bytes`.
    #[inline(always)]
    pub(super) fn decode(self, bytes: &[u8]) -> Number {
        use bytemuck::pod_read_unaligned as read;
        match self {
            Self::F64 => Number::Float(read(bytes)),
            Self::F32 => Number::Float(read::<f32>(bytes).into()),
            Self::F16 => Number::Float(widen_f16(read(bytes)).into()),
            Self::BF16 => Number::Float(f32::from_bits(u32::from(read::<u16>(bytes)) << 16).into()),
            Self::F8E4M3 => Number::Float(widen_e4m3(bytes[0]).into()),
            Self::F8E5M2 => Number::Float(widen_f16(u16::from(bytes[0]) << 8).into()),
            Self::I64 => Number::Integer(read::<i64>(bytes).into()),
            Self::I32 => Number::Integer(read::<i32>(bytes).into()),
            Self::I16 => Number::Integer(read::<i16>(bytes).into()),
            Self::I8 => Number::Integer(read::<i8>(bytes).into()),
            Self::U64 => Number::Integer(read::<u64>(bytes).into()),
            Self::U32 => Number::Integer(read::<u32>(bytes).into()),
            Self::U16 => Number::Integer(read::<u16>(bytes).into()),
            Self::U8 | Self::Other => Number::Integer(bytes[0].into()),
            Self::Bool => Number::Integer((bytes[0] != 0).into()),
        }
    }
}

/// Its bits are those of an f16 that is 256 times smaller.
fn widen_e4m3(bits: u8) -> f32 {
    let (sign, magnitude) = (u16::from(bits & 0x80), u16::from(bits & 0x7f));
    if magnitude == 0x7f { f32::NAN } else { widen_f16(sign << 8 | magnitude << 7) * 256.0 }
}

/// The `half` crate would do, but it brings a procedural macro into every recording build.
fn widen_f16(bits: u16) -> f32 {
    const SMALLEST: f32 = 1.0 / (1 << 24) as f32;
    let magnitude = match bits & 0x7fff {
        subnormal @ ..0x0400 => f32::from(subnormal) * SMALLEST,
        normal @ ..0x7c00 => f32::from_bits((u32::from(normal) << 13) + ((127 - 15) << 23)),
        0x7c00 => f32::INFINITY,
        _ => f32::NAN,
    };
    if bits & 0x8000 == 0 { magnitude } else { -magnitude }
}

impl<'a> Tensor<'a> {
    pub(super) fn is_readable(&self) -> bool {
        !matches!(self.buffer, Buffer::Opaque) && self.dtype != DType::Other
    }

    pub(super) fn needs_copying(&self) -> bool {
        matches!(self.buffer, Buffer::Device(_)) || !self.is_contiguous()
    }

    fn signed_strides(&self) -> Option<Vec<isize>> {
        self.strides.map(Strides::to_vec)
    }

    pub(super) fn is_contiguous(&self) -> bool {
        let mut expected = 1_usize;
        self.signed_strides().is_none_or(|strides| {
            strides.len() == self.shape.len()
                && self.shape.iter().zip(strides).rev().all(|(&length, stride)| {
                    let is_dense = length == 1 || usize::try_from(stride) == Ok(expected);
                    expected = expected.saturating_mul(length);
                    is_dense
                })
        })
    }

    /// The elements in order. They are copied only if they are scattered or on a device.
    pub(super) fn row_major(&self) -> io::Result<Cow<'a, [u8]>> {
        if self.shape.contains(&0) {
            return Ok(Cow::Borrowed(&[]));
        }
        let buffer = match self.buffer {
            Buffer::Host(bytes) => Cow::Borrowed(bytes),
            Buffer::Device(device) => Cow::Owned(device.fetch()?),
            Buffer::Opaque => Cow::Borrowed(&[][..]),
        };
        let size = self.dtype.size();
        let length = self.length_within(buffer.len() / size).ok_or_else(|| {
            io::Error::other(format!(
                "the shape {:?} with strides {:?} from element {} does not fit its buffer of {} {}",
                self.shape,
                self.signed_strides().unwrap_or_default(),
                self.offset,
                buffer.len() / size,
                self.dtype.name(),
            ))
        })?;
        let start = self.offset * size;
        match (self.signed_strides().filter(|_| !self.is_contiguous()), buffer) {
            (None, Cow::Borrowed(bytes)) => Ok(Cow::Borrowed(&bytes[start..][..length])),
            (None, Cow::Owned(mut bytes)) => {
                bytes.truncate(start + length);
                bytes.drain(..start);
                Ok(Cow::Owned(bytes))
            }
            (Some(strides), bytes) => {
                // A broadcast can describe more than memory holds.
                let mut gathered = Vec::new();
                gathered.try_reserve_exact(length)?;
                let axes = self.shape.iter().copied().zip(strides);
                let axes: Vec<_> = axes.filter(|&(length, _)| length > 1).collect();
                gather(&bytes, size, self.offset, &axes, &mut gathered);
                Ok(Cow::Owned(gathered))
            }
        }
    }

    /// The bytes that the elements take, if all of them lie among the buffer's first `available`.
    fn length_within(&self, available: usize) -> Option<usize> {
        let count = self.shape.iter().try_fold(1_usize, |count, &n| count.checked_mul(n))?;
        let (mut lowest, mut highest) = (self.offset, self.offset);
        match self.signed_strides() {
            None => highest = highest.checked_add(count - 1)?,
            Some(strides) if strides.len() != self.shape.len() => return None,
            Some(strides) => {
                for (length, stride) in self.shape.iter().zip(strides) {
                    let reach = isize::try_from(length - 1).ok()?.checked_mul(stride)?;
                    let end = if reach < 0 { &mut lowest } else { &mut highest };
                    *end = end.checked_add_signed(reach)?;
                }
            }
        }
        count.checked_mul(self.dtype.size()).filter(|_| highest < available)
    }
}

/// Appends the elements along `axes`, each a length and a stride, from element `at`.
fn gather(bytes: &[u8], size: usize, at: usize, axes: &[(usize, isize)], out: &mut Vec<u8>) {
    match *axes {
        [] => out.extend_from_slice(&bytes[at * size..][..size]),
        [(length, 1)] => out.extend_from_slice(&bytes[at * size..][..length * size]),
        [(length, stride), ref inner @ ..] => {
            for step in 0..length {
                gather(bytes, size, at.wrapping_add_signed(step as isize * stride), inner, out);
            }
        }
    }
}

/// Types and shapes, as in `f32[1,8,384] i64[8]`.
pub(super) fn describe(tensors: &[Tensor<'_>]) -> String {
    let mut text = String::new();
    for tensor in tensors {
        describe_next(&mut text, tensor);
    }
    text
}

/// Adds a tensor to such a text.
pub(super) fn describe_next(text: &mut String, tensor: &Tensor<'_>) {
    if !text.is_empty() {
        text.push(' ');
    }
    text.push_str(tensor.dtype.name());
    text.push('[');
    for (axis, &length) in tensor.shape.iter().enumerate() {
        if axis > 0 {
            text.push(',');
        }
        push_length(text, length);
    }
    text.push(']');
}

/// Lengths have few digits, and pushing each is quicker than a call to copy them.
#[inline(always)]
fn push_length(text: &mut String, length: usize) {
    if length >= 1000 {
        return text.push_str(itoa::Buffer::new().format(length));
    }
    for place in [100, 10, 1] {
        if length >= place || place == 1 {
            text.push(char::from(b'0' + (length / place % 10) as u8));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_f16_widens_as_the_half_crate_says() {
        for bits in 0..=u16::MAX {
            let (ours, theirs) = (widen_f16(bits), half::f16::from_bits(bits).to_f32());
            assert!(
                ours.to_bits() == theirs.to_bits() || ours.is_nan() && theirs.is_nan(),
                "{bits}"
            );
        }
    }

    #[test]
    fn any_view_is_read_in_order_or_refused() {
        let mut random = fastrand::Rng::with_seed(1);
        let values: Vec<u16> = (0..40).collect();
        let fetch = || Ok(bytemuck::cast_slice(&values).to_vec());
        let (mut read, mut refused) = (0, 0);
        for _ in 0..5000 {
            let shape: Vec<_> = (0..random.usize(..4)).map(|_| random.usize(..5)).collect();
            let strides: Vec<_> = shape.iter().map(|_| random.isize(-4..9)).collect();
            let offset = random.usize(..42);
            let mut places = vec![offset as isize];
            for (&length, stride) in shape.iter().zip(&strides) {
                let along = |at| (0..length as isize).map(move |step| at + step * stride);
                places = places.into_iter().flat_map(along).collect();
            }
            let expected: Option<Vec<u8>> = places
                .iter()
                .map(|&at| values.get(at as usize).map(|value| value.to_ne_bytes()))
                .collect::<Option<Vec<_>>>()
                .map(|elements| elements.concat());
            *if expected.is_some() { &mut read } else { &mut refused } += 1;
            for view in
                [Tensor::new(&values, &shape), Tensor::on_device(DType::U16, &fetch, &shape)]
            {
                let bytes = view.strided(&strides, offset).row_major().ok();
                assert_eq!(bytes.as_deref(), expected.as_deref(), "{shape:?} {strides:?} {offset}");
            }
        }
        assert!(read > 1000 && refused > 500);
        for (shape, strides) in
            [([usize::MAX, 2], [0, 0]), ([3, 3], [isize::MAX, 1]), ([1 << 61, 2], [0, 0])]
        {
            assert!(Tensor::new(&values, &shape).strided(&strides, 0).row_major().is_err());
        }
        let pair = Tensor::new(&values, &[2]);
        assert!(pair.strided(&[usize::MAX], 1).row_major().is_err(), "it is not -1");
        let every_third = pair.strided(&[3_isize], 1).row_major().unwrap();
        assert_eq!(pair.strided(&[3_usize], 1).row_major().unwrap(), every_third);
    }
}
