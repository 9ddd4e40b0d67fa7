//! Loads an ONNX model, and fixes its shapes to those of its inputs.

use crate::common::{Axis, Declared, Inputs};
use anyhow::{Context, Result};
use std::path::Path;
use tract_onnx::prelude::*;
use tract_onnx::tract_hir::infer::Factoid;

pub(crate) struct Loaded {
    pub(crate) model: TypedModel,
    pub(crate) inputs: TVec<TValue>,
}

pub(crate) fn load(path: &Path, given: &Inputs) -> Result<Loaded> {
    // The shapes that a file states for inner values are symbolic, and clash with fixed inputs.
    let mut model = tract_onnx::onnx()
        .with_ignore_value_info(true)
        .with_ignore_output_shapes(true)
        .model_for_path(path)
        .with_context(|| format!("cannot load {} as an ONNX model", path.display()))?;
    let (mut declared, mut dtypes) = (Vec::new(), Vec::new());
    for (slot, input) in model.inputs.iter().enumerate() {
        let (name, fact) = (model.node(input.node).name.clone(), model.input_fact(slot)?);
        let dtype = fact.datum_type.concretize().unwrap_or(DatumType::F32);
        let axes = fact.shape.dims().map(|it| axis(it.concretize())).collect();
        declared.push(Declared { name, is_float: dtype.is_float(), axes });
        dtypes.push(dtype);
    }
    let mut inputs = tvec![];
    for (slot, (tensor, dtype)) in given.values(&declared)?.iter().zip(dtypes).enumerate() {
        model.set_input_fact(slot, InferenceFact::dt_shape(dtype, tensor.shape()))?;
        inputs.push(tensor.cast_to_dt(dtype)?.into_owned().into());
    }
    Ok(Loaded { model: model.into_typed()?, inputs })
}

fn axis(length: Option<TDim>) -> Axis {
    let Some(length) = length else { return Axis::Free };
    match length.as_i64() {
        Some(number) => usize::try_from(number).map_or(Axis::Free, Axis::Fixed),
        None => Axis::Named(length.to_string()),
    }
}
