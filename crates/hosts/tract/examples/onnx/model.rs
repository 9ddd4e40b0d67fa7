//! Loads an ONNX model, and fixes its shapes to those of its inputs.

use anyhow::{Context, Result, anyhow, ensure};
use std::collections::HashMap;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use tract_onnx::prelude::*;
use tract_onnx::tract_hir::infer::Factoid;

pub(crate) struct Loaded {
    pub(crate) model: TypedModel,
    pub(crate) inputs: TVec<TValue>,
}

/// Reads an option's `NAME=VALUE`.
pub(crate) fn assignment<T: FromStr<Err: ToString>>(text: &str) -> Result<(String, T), String> {
    let (name, value) = text.split_once('=').ok_or("expected a name, `=` and a value")?;
    Ok((name.to_owned(), value.parse().map_err(|error: T::Err| error.to_string())?))
}

pub(crate) fn load(
    path: &Path,
    files: &[(String, PathBuf)],
    dimensions: &[(String, usize)],
) -> Result<Loaded> {
    // The shapes that a file states for inner values are symbolic, and clash with fixed inputs.
    let mut model = tract_onnx::onnx()
        .with_ignore_value_info(true)
        .with_ignore_output_shapes(true)
        .model_for_path(path)
        .with_context(|| format!("cannot load {} as an ONNX model", path.display()))?;
    let names: Vec<_> =
        model.inputs.iter().map(|input| model.node(input.node).name.clone()).collect();
    let axes: Vec<Vec<_>> = (0..names.len())
        .map(|slot| Ok(model.input_fact(slot)?.shape.dims().map(Factoid::concretize).collect()))
        .collect::<Result<_>>()?;
    let mut symbols: Vec<_> = axes
        .iter()
        .flatten()
        .flatten()
        .filter(|axis| axis.as_i64().is_none())
        .map(TDim::to_string)
        .collect();
    symbols.sort();
    symbols.dedup();
    for (name, _) in dimensions {
        ensure!(symbols.contains(name), "the inputs have no axis {name:?}; they have {symbols:?}");
    }

    // A file's lengths carry over to the seeded inputs that share its named axes.
    let mut lengths: HashMap<_, _> = dimensions.iter().cloned().collect();
    let mut given = HashMap::new();
    for (name, path) in files {
        let slot = names.iter().position(|known| known == name);
        let slot =
            slot.ok_or_else(|| anyhow!("the model has no input {name:?}; it has {names:?}"))?;
        let tensor =
            read(path).with_context(|| format!("cannot read {} as a .npy file", path.display()))?;
        let named = axes[slot].iter().zip(tensor.shape());
        lengths
            .extend(named.filter_map(|(axis, &length)| Some((axis.as_ref()?.to_string(), length))));
        given.insert(slot, tensor);
    }

    let mut inputs = tvec![];
    for (slot, name) in names.iter().enumerate() {
        let dtype = model.input_fact(slot)?.datum_type.concretize().unwrap_or(DatumType::F32);
        let length = |(place, axis): (usize, &Option<TDim>)| {
            let fixed = axis.as_ref().and_then(|axis| usize::try_from(axis.as_i64()?).ok());
            let named = axis.as_ref().and_then(|axis| lengths.get(&axis.to_string()).copied());
            fixed.or(named).unwrap_or(if place == 0 { 1 } else { 8 })
        };
        let shape: Vec<_> = axes[slot].iter().enumerate().map(length).collect();
        let tensor = given.remove(&slot).map_or_else(|| seeded(dtype, &shape, slot), Ok)?;
        ensure!(
            axes[slot].is_empty() || tensor.shape() == shape,
            "input {name:?} has the shape {:?}, but the model takes {shape:?}",
            tensor.shape()
        );
        // NumPy makes f64 unless it is told otherwise.
        let tensor = tensor.cast_to_dt(dtype)?.into_owned();
        model.set_input_fact(slot, InferenceFact::dt_shape(dtype, tensor.shape()))?;
        inputs.push(tensor.into());
    }
    Ok(Loaded { model: model.into_typed()?, inputs })
}

fn read(path: &Path) -> Result<Tensor> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    tract_data::npy::read_npy(BufReader::new(file), length)
}

/// Floats from -1 to 1. Integers are 0 or 1, which suits ids, masks and token types alike.
fn seeded(dtype: DatumType, shape: &[usize], slot: usize) -> Result<Tensor> {
    let mut random = fastrand::Rng::with_seed(slot as u64);
    let value = |index| match dtype.is_float() {
        true => random.f32() * 2.0 - 1.0,
        // A mask of nothing but zeros would be no input at all.
        false => f32::from(index == 0 || random.bool()),
    };
    Tensor::from_shape(shape, &(0..shape.iter().product()).map(value).collect::<Vec<f32>>())
}
