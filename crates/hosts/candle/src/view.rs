//! candle's tensors, as the backend's.

use candle_core::{DType as Type, Tensor};
use debugcaps::gpu::{self, DType, Fetch};
use std::io;

pub(crate) struct View<'a>(pub(crate) &'a Tensor);

impl View<'_> {
    pub(crate) fn tensor(&self) -> gpu::Tensor<'_> {
        let dtype = match self.0.dtype() {
            Type::F64 => DType::F64,
            Type::F32 => DType::F32,
            Type::F16 => DType::F16,
            Type::BF16 => DType::BF16,
            Type::F8E4M3 => DType::F8E4M3,
            Type::I64 => DType::I64,
            Type::I32 => DType::I32,
            Type::I16 => DType::I16,
            Type::U32 => DType::U32,
            Type::U8 => DType::U8,
            // It can be NaN and candle cannot copy it, so fetching fails, and says so.
            Type::F8E8M0 => DType::F32,
            _ => DType::Other,
        };
        gpu::Tensor::on_device(dtype, self, self.0.dims())
    }
}

impl Fetch for View<'_> {
    fn fetch(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.0.elem_count() * self.0.dtype().size_in_bytes());
        self.0.detach().write_bytes(&mut bytes).map_err(io::Error::other)?;
        Ok(bytes)
    }
}
