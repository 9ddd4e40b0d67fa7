//! all-MiniLM-L6-v2, 90 MB in each form, downloaded on first use.

use crate::interop::{hugging_face, onnx};
use crate::{Run, Sandbox};
use std::path::PathBuf;

/// The node whose weight [`change_weight`] changes.
pub const NODE: &str = "/encoder/layer.3/intermediate/dense/MatMul";

/// The ONNX file.
pub fn model() -> PathBuf {
    hugging_face("minilm", "Xenova/all-MiniLM-L6-v2", &["onnx/model.onnx"]).join("model.onnx")
}

/// A folder with its configuration, its safetensors and its tokenizer.
pub fn folder() -> PathBuf {
    let files = ["config.json", "model.safetensors", "tokenizer.json"];
    hugging_face("minilm-safetensors", "sentence-transformers/all-MiniLM-L6-v2", &files)
}

/// Writes `changed.onnx`, in which the Python of `change` has been applied to that `weight`.
pub fn change_weight(folder: &Sandbox, change: &str) {
    let script = format!(
        "
import sys, numpy, onnx
model = onnx.load(sys.argv[1])
name = next(node for node in model.graph.node if node.name == '{NODE}').input[1]
tensor = next(it for it in model.graph.initializer if it.name == name)
weight = onnx.numpy_helper.to_array(tensor).copy()
{change}
tensor.raw_data = weight.tobytes()
onnx.save(model, 'changed.onnx')
"
    );
    folder
        .command("python3")
        .env("PYTHONPATH", onnx())
        .args(["-c", &script])
        .arg(model())
        .succeeds();
}
