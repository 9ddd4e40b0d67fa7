//! all-MiniLM-L6-v2 in ONNX, 90 MB, downloaded on first use.

use std::path::PathBuf;
use std::process::Command;
use test_support::{Run, interop};

const ADDRESS: &str = "https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/main/onnx/model.onnx";

pub(crate) fn model() -> PathBuf {
    let folder = interop::installed("minilm", ADDRESS, |folder| {
        Command::new("curl")
            .args(["--silent", "--show-error", "--fail", "--location", "--retry", "3", ADDRESS])
            .arg("--output")
            .arg(folder.join("model.onnx"))
            .succeeds();
    });
    folder.join("model.onnx")
}
