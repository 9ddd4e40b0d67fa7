//! ONNX Runtime's values, as the backend's tensors.
#![allow(unsafe_code)]

use debugcaps::gpu::{DType, Tensor};
use ort::value::{DynTensorValueType, DynValue, TensorElementType as Type, ValueType};

/// Each type, with its name in a profile.
const TYPES: [(Type, &str, DType); 15] = [
    (Type::Float32, "float", DType::F32),
    (Type::Float64, "double", DType::F64),
    (Type::Float16, "float16", DType::F16),
    (Type::Bfloat16, "bfloat16", DType::BF16),
    (Type::Float8E4M3FN, "Float8E4M3FN", DType::F8E4M3),
    (Type::Float8E5M2, "Float8E5M2", DType::F8E5M2),
    (Type::Int64, "int64", DType::I64),
    (Type::Int32, "int32", DType::I32),
    (Type::Int16, "int16", DType::I16),
    (Type::Int8, "int8", DType::I8),
    (Type::Uint64, "uint64", DType::U64),
    (Type::Uint32, "uint32", DType::U32),
    (Type::Uint16, "uint16", DType::U16),
    (Type::Uint8, "uint8", DType::U8),
    (Type::Bool, "bool", DType::Bool),
];

/// Holds the shape that a [`Tensor`] borrows.
pub(crate) struct View<'a> {
    dtype: DType,
    shape: Vec<usize>,
    bytes: Option<&'a [u8]>,
}

impl<'a> View<'a> {
    /// A sequence, a map, and a tensor on a device cannot be read.
    pub(crate) fn of(value: Option<&'a DynValue>) -> Self {
        let Some((value, ValueType::Tensor { ty, shape, .. })) = value.map(|it| (it, it.dtype()))
        else {
            return Self::described("", Vec::new());
        };
        let dtype = TYPES.iter().find(|known| known.0 == *ty).map_or(DType::Other, |known| known.2);
        let tensor = value.view().downcast::<DynTensorValueType>().ok();
        let tensor =
            tensor.filter(|it| dtype != DType::Other && it.memory_info().is_cpu_accessible());
        let bytes = tensor.and_then(|tensor| match tensor.size()? {
            0 => Some(&[][..]),
            // SAFETY: a tensor in the host's memory has this many bytes there while `value` is borrowed.
            size => Some(unsafe { std::slice::from_raw_parts(tensor.data_ptr().cast(), size) }),
        });
        Self { dtype, shape: shape.iter().map(|&length| length as usize).collect(), bytes }
    }

    /// This f16 tensor, or its `unrounded` values if only the rounding made infinities.
    pub(crate) fn unless_rounded_from(self, unrounded: Self) -> Self {
        const F16_INFINITY: u16 = 0x7c00;
        let halves = self.bytes.unwrap_or_default().as_chunks().0;
        let singles = unrounded.bytes.unwrap_or_default().as_chunks().0;
        let has_overflowed = halves.iter().zip(singles).any(|(&half, &single)| {
            u16::from_ne_bytes(half) & 0x7fff == F16_INFINITY
                && f32::from_ne_bytes(single).is_finite()
        });
        if has_overflowed { unrounded } else { self }
    }

    /// A tensor of which a profile gives the type and the shape.
    pub(crate) fn described(dtype: &str, shape: Vec<usize>) -> Self {
        let dtype =
            TYPES.iter().find(|known| known.1 == dtype).map_or(DType::Other, |known| known.2);
        Self { dtype, shape, bytes: None }
    }

    pub(crate) fn tensor(&self) -> Tensor<'_> {
        match self.bytes {
            Some(bytes) => Tensor::from_bytes(self.dtype, bytes, &self.shape),
            None => Tensor::opaque(self.dtype, &self.shape),
        }
    }
}
