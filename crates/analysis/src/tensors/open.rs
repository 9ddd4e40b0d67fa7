//! Opens a listed tensor with the reader of its format.

use super::dtype::{DType, Precision};
use super::listing::{Entry, Storage};
use super::tensor::Tensor;
use super::unnamed::ByteTypes;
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
        if let Some(indexed) = &self.indexed {
            tensor.is_cut |= indexed.is_cut;
            if let Ok(precision) = indexed.dtype.parse::<Precision>() {
                if precision.bits <= 8 {
                    tensor.name_its_type(DType::Float(precision));
                }
                tensor.precision = Some(precision);
            }
        }
        Ok(tensor)
    }

    /// Only NumPy's files may lack a type, and their headers are quick to read.
    fn lacks_a_type(&self) -> bool {
        matches!(self.storage, Storage::Npy | Storage::Npz(_))
            && self.open().is_ok_and(|tensor| tensor.dtype == DType::UnnamedByte)
    }
}

/// Two tensors to compare.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub(super) entries: [&'a Entry; 2],
    /// The type of whichever lacks one. Where both do, they may be compared as bytes.
    byte_type: Option<DType>,
}

impl<'a> Pair<'a> {
    /// A one-byte type that a file does not name is the `given` one, or is worked out from the other side.
    pub(super) fn new(
        entries: [&'a Entry; 2],
        given: Option<Precision>,
        known: &mut [ByteTypes; 2],
    ) -> Result<Self> {
        let mut byte_type = given.filter(|precision| precision.bits <= 8).map(DType::Float);
        let lacking = entries.map(Entry::lacks_a_type);
        if byte_type.is_none() && lacking[0] != lacking[1] {
            let side = usize::from(lacking[1]);
            let found =
                known[side].work_out(&mut entries[side].open()?, &mut entries[1 - side].open()?);
            byte_type = Some(found.with_context(|| entries[side].in_its_file())?);
        }
        Ok(Self { entries, byte_type })
    }

    pub(super) fn open(&self) -> Result<[Tensor; 2]> {
        let mut tensors = [self.entries[0].open()?, self.entries[1].open()?];
        if let Some(dtype) = self.byte_type {
            tensors.iter_mut().for_each(|tensor| tensor.name_its_type(dtype));
        }
        Ok(tensors)
    }
}
