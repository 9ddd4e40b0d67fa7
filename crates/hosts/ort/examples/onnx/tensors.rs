//! A model's inputs, from files or seeded as in tract's example, and its outputs as files.

use anyhow::{Context, Result, bail, ensure};
use ort::session::SessionInputValue;
use ort::value::{DynValue, Outlet, TensorElementType as Type, ValueType};
use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::path::{Path, PathBuf};
use tract_data::prelude::{Tensor, f16};

/// Evaluates `$work` with `$T` as the Rust type of `$dtype`.
macro_rules! with_type {
    ($dtype:expr, $T:ident => $work:expr) => {
        with_type!($dtype, $T => $work; Float32 f32, Float64 f64, Float16 f16, Int64 i64, Int32 i32,
            Int16 i16, Int8 i8, Uint64 u64, Uint32 u32, Uint16 u16, Uint8 u8, Bool bool)
    };
    ($dtype:expr, $T:ident => $work:expr; $($name:ident $type:ty),+) => {
        match $dtype {
            $(Type::$name => { type $T = $type; $work })+
            other => bail!("this example takes no tensor of {other}"),
        }
    };
}

pub(crate) fn inputs(
    outlets: &[Outlet],
    files: &[(String, PathBuf)],
    dimensions: &[(String, usize)],
) -> Result<Vec<SessionInputValue<'static>>> {
    let names: Vec<_> = outlets.iter().map(Outlet::name).collect();
    let types = outlets.iter().map(|outlet| match outlet.dtype() {
        ValueType::Tensor { ty, shape, dimension_symbols } => Ok((*ty, shape, dimension_symbols)),
        other => {
            bail!("input {:?} is a {other}, and this example takes only tensors", outlet.name())
        }
    });
    let types = types.collect::<Result<Vec<_>>>()?;
    let symbols: BTreeSet<_> =
        types.iter().flat_map(|it| it.2.iter()).filter(|it| !it.is_empty()).collect();
    for (name, _) in dimensions {
        ensure!(symbols.contains(name), "the inputs have no axis {name:?}; they have {symbols:?}");
    }

    // A file's lengths carry over to the seeded inputs that share its named axes.
    let (mut lengths, mut given) =
        (HashMap::<_, _>::from_iter(dimensions.to_vec()), HashMap::new());
    for (name, path) in files {
        let slot = names.iter().position(|known| known == name);
        let slot =
            slot.with_context(|| format!("the model has no input {name:?}; it has {names:?}"))?;
        let read = || tract_data::npy::read_npy(File::open(path)?, path.metadata()?.len());
        let tensor =
            read().with_context(|| format!("cannot read {} as a .npy file", path.display()))?;
        lengths.extend(types[slot].2.iter().cloned().zip(tensor.shape().iter().copied()));
        given.insert(slot, tensor);
    }
    lengths.remove("");

    let mut inputs = Vec::new();
    for (slot, (dtype, axes, symbols)) in types.into_iter().enumerate() {
        let length = |(place, &axis): (usize, &i64)| {
            let named = || lengths.get(symbols.get(place)?).copied();
            usize::try_from(axis).ok().or_else(named).unwrap_or(if place == 0 { 1 } else { 8 })
        };
        let shape: Vec<_> = axes.iter().enumerate().map(length).collect();
        let tensor = given.remove(&slot).map_or_else(|| seeded(dtype, &shape, slot), Ok)?;
        inputs.push(with_type!(dtype, T => {
            let values = tensor.cast_to::<T>()?.try_as_plain_ram()?.as_slice::<T>()?.to_vec();
            ort::value::Tensor::from_array((tensor.shape().to_vec(), values))?.into()
        }));
    }
    Ok(inputs)
}

/// Floats from -1 to 1. Integers are 0 or 1, and the first is 1.
fn seeded(dtype: Type, shape: &[usize], slot: usize) -> Result<Tensor> {
    let mut random = fastrand::Rng::with_seed(slot as u64);
    let value = |index| match dtype {
        Type::Float64 | Type::Float32 | Type::Float16 => random.f32() * 2.0 - 1.0,
        _ => f32::from(index == 0 || random.bool()),
    };
    Tensor::from_shape(shape, &Vec::from_iter((0..shape.iter().product()).map(value)))
}

pub(crate) fn save(output: &DynValue, path: &Path) -> Result<()> {
    let tensor = with_type!(output.dtype().tensor_type().context("it is no tensor")?, T => {
        let (shape, values) = output.try_extract_tensor::<T>()?;
        Tensor::from_shape(&Vec::from_iter(shape.iter().map(|&it| it as usize)), values)?
    });
    tract_data::npy::write_npy(&mut File::create(path)?, &tensor)
}
