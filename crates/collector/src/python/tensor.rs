//! PyTorch's tensors, as the hooks hand them over.

use crate::text::{Foreign, Narrow};
use debugcaps::gpu::{DType, Tensor};

/// Only Python makes one, and keeps what it points to for the length of the call.
#[repr(C)]
pub(super) struct Passed {
    /// As in `torch.float32`, without the `torch.`.
    dtype: Narrow,
    shape: *const usize,
    axes: usize,
    /// Row-major, and null if the values are not known or there are none.
    data: *const u8,
    length: usize,
}

impl Passed {
    pub(super) fn view(&self) -> Tensor<'_> {
        // SAFETY: Python keeps `axes` lengths there.
        let shape = unsafe { slice(self.shape, self.axes) };
        if self.data.is_null() && !shape.contains(&0) {
            return Tensor::opaque(self.dtype(), shape);
        }
        // SAFETY: Python keeps `length` bytes there, in a tensor that nothing writes meanwhile.
        Tensor::from_bytes(self.dtype(), unsafe { slice(self.data, self.length) }, shape)
    }

    fn dtype(&self) -> DType {
        match &*self.dtype.name() {
            "float64" => DType::F64,
            "float32" => DType::F32,
            "float16" => DType::F16,
            "bfloat16" => DType::BF16,
            "float8_e4m3fn" => DType::F8E4M3,
            "float8_e5m2" => DType::F8E5M2,
            "int64" => DType::I64,
            "int32" => DType::I32,
            "int16" => DType::I16,
            "int8" => DType::I8,
            "uint64" => DType::U64,
            "uint32" => DType::U32,
            "uint16" => DType::U16,
            "uint8" => DType::U8,
            "bool" => DType::Bool,
            _ => DType::Other,
        }
    }
}

/// # Safety
///
/// Unless `length` is 0, `start` must point to that many items, which outlive the result.
pub(super) unsafe fn slice<'a, T>(start: *const T, length: usize) -> &'a [T] {
    // SAFETY: the caller promises it.
    if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, length) } }
}
