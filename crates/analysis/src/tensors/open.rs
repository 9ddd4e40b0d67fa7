//! Opens a listed tensor with the reader of its format.

use super::dtype::DType;
use super::listing::{Entry, Storage};
use super::tensor::Tensor;
use super::{npy, openvino};
use anyhow::{Context, Result};
use std::fs::File;

impl Entry {
    pub(super) fn open(&self) -> Result<Tensor> {
        let open = || {
            let file = File::open(&self.file)?;
            let size = file.metadata()?.len();
            match &self.storage {
                Storage::Npy => npy::read(file, size),
                Storage::Npz(member) => member.read(file),
                Storage::Text(truth) => openvino::read_text(file, truth.as_ref()),
                Storage::Binary { dtype, shape, layout } => {
                    openvino::read_binary(file, DType::named(dtype)?, shape, layout.as_deref())
                }
                Storage::Safetensors(place) => place.read(file),
            }
        };
        let mut tensor = open().with_context(|| self.in_its_file())?;
        tensor.is_cut |= self.is_cut;
        tensor.precision = self.dtype.as_ref().and_then(|it| it.parse().ok()).or(tensor.precision);
        Ok(tensor)
    }
}
