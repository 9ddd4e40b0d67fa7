//! Borrowed views of a runtime's tensors.

use crate::strides::{Stride, Strides};
use std::{fmt, io};

/// The type of layer that OpenVINO gives to a model's inputs.
pub(crate) const INPUT: &str = "parameter";
/// And to its outputs.
pub(crate) const OUTPUT: &str = "Result";

/// A borrowed view of a tensor. Making one reads and copies nothing.
///
/// ```
/// use debugcaps::gpu::{DType, Tensor};
///
/// let values = [1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0];
/// let matrix = Tensor::new(&values, &[2, 3]);
/// let transposed = Tensor::new(&values, &[3, 2]).strided(&[1, 3], 0);
/// let halves = Tensor::new(&[0x3c00_u16, 0x4000], &[2]).with_dtype(DType::F16);
/// ```
///
/// A view that reaches outside its buffer is skipped, with a warning.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "gpu-debug"), expect(dead_code))]
pub struct Tensor<'a> {
    pub(crate) dtype: DType,
    pub(crate) shape: &'a [usize],
    pub(crate) strides: Option<Strides<'a>>,
    pub(crate) offset: usize,
    pub(crate) buffer: Buffer<'a>,
}

#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "gpu-debug"), expect(dead_code))]
pub(crate) enum Buffer<'a> {
    Host(&'a [u8]),
    Device(&'a dyn Fetch),
    Opaque,
}

impl<'a> Tensor<'a> {
    /// A view of `values` in row-major order.
    #[inline(always)]
    pub fn new<T: Element>(values: &'a [T], shape: &'a [usize]) -> Self {
        Self::from_bytes(T::DTYPE, T::bytes(values), shape)
    }

    /// A view of `bytes` in row-major order and this machine's byte order. They need no alignment.
    #[inline(always)]
    pub fn from_bytes(dtype: DType, bytes: &'a [u8], shape: &'a [usize]) -> Self {
        Self { buffer: Buffer::Host(bytes), ..Self::opaque(dtype, shape) }
    }

    /// A tensor in device memory. It is fetched only to be dumped or scanned, and once for both.
    #[inline(always)]
    pub fn on_device(dtype: DType, buffer: &'a dyn Fetch, shape: &'a [usize]) -> Self {
        Self { buffer: Buffer::Device(buffer), ..Self::opaque(dtype, shape) }
    }

    /// A tensor whose values cannot be read, such as packed weights. It keeps its place among a
    /// layer's ports, and is neither dumped nor scanned.
    #[inline(always)]
    pub fn opaque(dtype: DType, shape: &'a [usize]) -> Self {
        Self { dtype, shape, strides: None, offset: 0, buffer: Buffer::Opaque }
    }

    /// The view that starts `offset` elements into the buffer and moves by `strides` elements
    /// along each axis. A stride may be zero or negative, and of any [`Stride`] type.
    #[inline(always)]
    #[must_use]
    pub fn strided<S: Stride>(self, strides: &'a [S], offset: usize) -> Self {
        Self { strides: Some(S::borrowed(strides)), offset, ..self }
    }

    /// The same bytes as another type: for narrow floats that are held as `u16` or `u8`.
    #[inline(always)]
    #[must_use]
    pub fn with_dtype(self, dtype: DType) -> Self {
        Self { dtype, ..self }
    }
}

impl fmt::Debug for Tensor<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?}{:?}", self.dtype, self.shape)
    }
}

/// A buffer in device memory. A closure that returns `io::Result<Vec<u8>>` is one.
pub trait Fetch {
    /// Waits for the work that writes the buffer, and copies it to the host.
    fn fetch(&self) -> io::Result<Vec<u8>>;
}

impl<F: Fn() -> io::Result<Vec<u8>>> Fetch for F {
    fn fetch(&self) -> io::Result<Vec<u8>> {
        self()
    }
}

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// IEEE 754 double precision.
    F64,
    /// IEEE 754 single precision.
    F32,
    /// IEEE 754 half precision.
    F16,
    /// The upper half of an `f32`.
    BF16,
    /// `i64`.
    I64,
    /// `i32`.
    I32,
    /// `i16`.
    I16,
    /// `i8`.
    I8,
    /// `u64`.
    U64,
    /// `u32`.
    U32,
    /// `u16`.
    U16,
    /// `u8`.
    U8,
    /// One byte, which is true unless it is zero.
    Bool,
    /// Anything else, such as strings. Its values are never read.
    Other,
    /// Eight bits with four of exponent, known as `e4m3fn`. It ends at 448, and has no infinity.
    F8E4M3,
    /// Eight bits with five of exponent: the upper half of an `f16`.
    F8E5M2,
}

#[cfg(feature = "blame")]
impl DType {
    /// OpenVINO's name for it, and the bytes of an element.
    const fn facts(self) -> (&'static str, usize) {
        match self {
            Self::F64 => ("f64", 8),
            Self::F32 => ("f32", 4),
            Self::F16 => ("f16", 2),
            Self::BF16 => ("bf16", 2),
            Self::F8E4M3 => ("f8e4m3", 1),
            Self::F8E5M2 => ("f8e5m2", 1),
            Self::I64 => ("i64", 8),
            Self::I32 => ("i32", 4),
            Self::I16 => ("i16", 2),
            Self::I8 => ("i8", 1),
            Self::U64 => ("u64", 8),
            Self::U32 => ("u32", 4),
            Self::U16 => ("u16", 2),
            Self::U8 => ("u8", 1),
            Self::Bool => ("boolean", 1),
            Self::Other => ("other", 1),
        }
    }

    pub(crate) const fn name(self) -> &'static str {
        self.facts().0
    }

    #[cfg(feature = "gpu-debug")]
    pub(crate) const fn size(self) -> usize {
        self.facts().1
    }

    pub(crate) const fn is_float(self) -> bool {
        self.largest_float().is_some()
    }

    pub(crate) const fn largest_float(self) -> Option<f64> {
        Some(match self {
            Self::F64 => f64::MAX,
            Self::F32 => f32::MAX as f64,
            Self::BF16 => f32::from_bits(0x7f7f_0000) as f64,
            Self::F16 => 65504.0,
            Self::F8E5M2 => 57344.0,
            Self::F8E4M3 => 448.0,
            _ => return None,
        })
    }
}

/// A Rust type that [`Tensor::new`] takes: `f32`, `f64`, `bool` and the sized integers.
pub trait Element: sealed::Sealed {}

mod sealed {
    pub trait Sealed: Sized {
        const DTYPE: super::DType;
        fn bytes(values: &[Self]) -> &[u8];
    }
}

cfg_if::cfg_if! {
    if #[cfg(feature = "gpu-debug")] {
        use bytemuck::cast_slice as bytes_of;
    } else {
        /// Nothing reads a tensor in this build.
        #[inline(always)]
        fn bytes_of<T>(_: &[T]) -> &[u8] {
            &[]
        }
    }
}

macro_rules! elements {
    ($($type:ty => $dtype:ident),+) => {$(
        impl Element for $type {}

        impl sealed::Sealed for $type {
            const DTYPE: DType = DType::$dtype;

            #[inline(always)]
            fn bytes(values: &[Self]) -> &[u8] {
                bytes_of(values)
            }
        }
    )+};
}

elements!(f64 => F64, f32 => F32, bool => Bool);
elements!(i64 => I64, i32 => I32, i16 => I16, i8 => I8, u64 => U64, u32 => U32, u16 => U16, u8 => U8);
