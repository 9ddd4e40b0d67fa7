//! The weights that tract has packed for a matrix product, which are otherwise hidden or unreadable.

use debugcaps::gpu::{self, DType, Fetch};
use std::io;
use tract_core::internal::*;
use tract_core::ops::matmul::optimized::{MatMulOperand, OptMatMul, ProtoFusedSpec};
use tract_linalg::block_quant::PackedBlockQuantFormat;
use tract_linalg::mmm::{EagerPackedInput, MMMInputValue, PackedMatrixStorage};
use tract_linalg::pack::PackedFormat;

/// One or more matrices of one shape. The axis that the product sums over comes last.
pub(crate) struct Packed<'a> {
    matrices: &'a [Box<dyn MMMInputValue>],
    shape: Vec<usize>,
}

impl<'a> Packed<'a> {
    /// The operands that are part of `node`, and none of its inputs.
    pub(crate) fn inside(node: &'a TypedNode) -> impl Iterator<Item = Self> {
        let steps = node.op_as::<OptMatMul>().into_iter().flat_map(|product| &product.micro_ops);
        let operands = steps.filter_map(|step| match step {
            ProtoFusedSpec::AddMatMul { a, b, .. } => Some([a, b]),
            _ => None,
        });
        operands.flatten().filter_map(|operand| match operand {
            MatMulOperand::Const(matrix) => Self::new(std::slice::from_ref(matrix), &[]),
            MatMulOperand::Input(_) => None,
        })
    }

    /// `None` for a tensor that is not packed.
    pub(crate) fn of(tensor: &'a Tensor) -> Option<Self> {
        let storage = tensor.storage_as::<PackedMatrixStorage>()?;
        Self::new(storage.values(), storage.batch_shape())
    }

    fn new(matrices: &'a [Box<dyn MMMInputValue>], batch: &[usize]) -> Option<Self> {
        let first = matrices.first()?;
        Some(Self { matrices, shape: [batch, &[first.mn(), first.k()]].concat() })
    }

    pub(crate) fn view(&self) -> gpu::Tensor<'_> {
        if self.matrices.iter().all(|matrix| can_be_unpacked(&**matrix)) {
            gpu::Tensor::on_device(DType::F32, self, &self.shape)
        } else {
            gpu::Tensor::opaque(DType::Other, &self.shape)
        }
    }
}

/// tract may panic when it is asked for the values of another form.
fn can_be_unpacked(matrix: &dyn MMMInputValue) -> bool {
    let is_float = |plain: &PackedFormat| matches!(plain.dt, DatumType::F32 | DatumType::F16);
    let format = matrix.format();
    matrix.is::<EagerPackedInput>()
        && (format.downcast_ref().is_some_and(is_float) || format.is::<PackedBlockQuantFormat>())
}

impl Fetch for Packed<'_> {
    fn fetch(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.shape.iter().product::<usize>() * size_of::<f32>());
        for matrix in self.matrices {
            let mut row = vec![0.0; matrix.k()];
            for place in 0..matrix.mn() {
                matrix.extract_at_mn_f32(place, &mut row).map_err(io::Error::other)?;
                bytes.extend(row.iter().flat_map(|value| value.to_ne_bytes()));
            }
        }
        Ok(bytes)
    }
}
