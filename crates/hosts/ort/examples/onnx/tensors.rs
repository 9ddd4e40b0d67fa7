//! Converts between ONNX Runtime's values and the tensors that are read from files and saved.

use super::common::{Axis, Declared, Inputs};
use anyhow::{Context, Result, bail};
use ort::session::SessionInputValue;
use ort::value::{DynValue, Outlet, TensorElementType as Type, ValueType};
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
    given: &Inputs,
) -> Result<Vec<SessionInputValue<'static>>> {
    let (mut declared, mut dtypes) = (Vec::new(), Vec::new());
    for outlet in outlets {
        let name = outlet.name().to_owned();
        let ValueType::Tensor { ty, shape, dimension_symbols } = outlet.dtype() else {
            bail!("input {name:?} is a {}, and this example takes only tensors", outlet.dtype())
        };
        let axes = shape.iter().zip(dimension_symbols.iter()).map(axis).collect();
        let is_float = matches!(ty, Type::Float64 | Type::Float32 | Type::Float16);
        declared.push(Declared { name, is_float, axes });
        dtypes.push(*ty);
    }
    let mut inputs = Vec::new();
    for (tensor, dtype) in given.values(&declared)?.iter().zip(dtypes) {
        inputs.push(with_type!(dtype, T => {
            let values = tensor.cast_to::<T>()?.try_as_plain_ram()?.as_slice::<T>()?.to_vec();
            ort::value::Tensor::from_array((tensor.shape().to_vec(), values))?.into()
        }));
    }
    Ok(inputs)
}

fn axis((&length, name): (&i64, &String)) -> Axis {
    match usize::try_from(length) {
        Ok(length) => Axis::Fixed(length),
        Err(_) if name.is_empty() => Axis::Free,
        Err(_) => Axis::Named(name.clone()),
    }
}

pub(crate) fn output(value: &DynValue) -> Result<Tensor> {
    with_type!(value.dtype().tensor_type().context("it is no tensor")?, T => {
        let (shape, values) = value.try_extract_tensor::<T>()?;
        Tensor::from_shape(&Vec::from_iter(shape.iter().map(|&it| it as usize)), values)
    })
}
