//! Files of several tensors, and values to put in them.

use crate::tool::*;
use half::{bf16, f16};
use serde_json::{Value, json};
use test_support::Run;

#[derive(Clone)]
pub(super) struct Saved {
    name: String,
    dtype: &'static str,
    shape: Vec<usize>,
    bytes: Vec<u8>,
}

/// `dtype` is a name of safetensors'.
pub(super) fn raw(name: &str, dtype: &'static str, shape: &[usize], bytes: &[u8]) -> Saved {
    Saved { name: name.into(), dtype, shape: shape.into(), bytes: bytes.into() }
}

/// `values` are rounded to `dtype`.
pub(super) fn tensor(name: &str, dtype: &'static str, shape: &[usize], values: &[f64]) -> Saved {
    let bytes = |&value: &f64| match dtype {
        "F64" => value.to_le_bytes().to_vec(),
        "F32" => (value as f32).to_le_bytes().to_vec(),
        "F16" => f16::from_f64(value).to_le_bytes().to_vec(),
        "BF16" => bf16::from_f64(value).to_le_bytes().to_vec(),
        _ => panic!("{dtype} has no rounding here"),
    };
    raw(name, dtype, shape, &Vec::from_iter(values.iter().flat_map(bytes)))
}

/// Writes `<side>.safetensors`, and says in it that they were made in this order.
pub(super) fn save(tool: &Tool, side: &str, tensors: &[Saved]) {
    let order = Vec::from_iter(tensors.iter().map(|tensor| &tensor.name));
    let mut header = json!({"__metadata__": {"order": json!(order).to_string()}});
    let mut data = Vec::new();
    for Saved { name, dtype, shape, bytes } in tensors {
        let offsets = [data.len(), data.len() + bytes.len()];
        header[name] = json!({"dtype": dtype, "shape": shape, "data_offsets": offsets});
        data.extend(bytes);
    }
    let header = header.to_string();
    let length = (header.len() as u64).to_le_bytes();
    tool.write(&format!("{side}.safetensors"), [&length, header.as_bytes(), &data].concat());
}

/// What `diff` says of the two: the first layer that differs, or else its status.
pub(super) fn verdict(a: &[Saved], b: &[Saved], options: &str) -> String {
    let tool = Tool::new();
    save(&tool, "a", a);
    save(&tool, "b", b);
    let outcome =
        tool.command(&format!("diff --json a.safetensors b.safetensors {options}")).outcome();
    let result: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let status = outcome.status.code().unwrap();
    assert_eq!(status == 1, !result["first"].is_null());
    match status {
        1 => super::first(&result)["a"]["layer"].as_str().unwrap().to_owned(),
        _ => format!("status {status}"),
    }
}

/// Values with a mean of 0 and a deviation of `size`.
pub(super) fn normal(seed: u64, count: usize, size: f64) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| ((0..12).map(|_| random.f64()).sum::<f64>() - 6.0) * size).collect()
}

pub(super) fn scaled(values: &[f64], factor: f64) -> Vec<f64> {
    values.iter().map(|value| value * factor).collect()
}

pub(super) fn added(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}
