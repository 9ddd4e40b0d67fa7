//! `cargo xtask gpu-check`: what only a GPU can check, in a folder that needs no Rust.

use crate::cargo::{Run, cargo, root};
use anyhow::{Context, Result};
use std::fs;
use std::process::Command;

const CUPTI: &str = "nvidia-cuda-cupti-cu12==12.9.79";

pub(crate) fn build_and_run() -> Result<()> {
    let (folder, wheel) =
        (root().join("target/gpu-check"), root().join("target/interop/gpu-check"));
    cargo("build --release --package debugcaps-cli --target-dir target").run()?;
    if !wheel.exists() {
        let pip = "-m pip install --quiet --no-deps --target".split(' ');
        Command::new("python3").args(pip).arg(&wheel).arg(CUPTI).run()?;
    }
    fs::create_dir_all(&folder)?;
    let ours = [
        "target/release/debugcaps",
        "target/release/debugcaps-collector",
        "xtask/gpu-check/check.py",
        "xtask/gpu-check/program.py",
    ];
    for file in ours
        .map(|it| root().join(it))
        .into_iter()
        .chain([wheel.join("nvidia/cuda_cupti/lib/libcupti.so.12")])
    {
        fs::copy(&file, folder.join(file.file_name().context("a file")?))?;
    }
    println!(
        "Copy {} to a machine with a GPU, and run `python3 check.py` in it.",
        folder.display()
    );
    Command::new("python3").arg(folder.join("check.py")).run()
}
