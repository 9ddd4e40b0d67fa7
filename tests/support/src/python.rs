//! PyTorch from conda-forge, and the packages that go with it. These need `micromamba`.

use crate::Run;
use crate::interop::{installed, pip};
use std::path::PathBuf;
use std::process::Command;

/// What keeps PyTorch to one thread, and its ranks to this machine.
pub const PYTORCH_VARIABLES: [(&str, &str); 3] =
    [("OMP_NUM_THREADS", "1"), ("MKL_NUM_THREADS", "1"), ("GLOO_SOCKET_IFNAME", "lo")];

/// A Python that has PyTorch for the CPU, and NumPy.
pub fn pytorch() -> PathBuf {
    const PACKAGES: &str = "pytorch-cpu=2.13.0 python=3.12 numpy";
    let folder = installed("pytorch", PACKAGES, |folder| {
        Command::new("micromamba")
            .args(["create", "--quiet", "--yes", "--channel", "conda-forge", "--prefix"])
            .arg(folder.join("prefix"))
            .args(PACKAGES.split(' '))
            .succeeds();
    });
    folder.join("prefix/bin/python")
}

/// A folder for the `PYTHONPATH` of [`pytorch`] that holds Hugging Face's `transformers`.
pub fn transformers() -> PathBuf {
    const PACKAGE: &str = "transformers==5.17.0";
    installed("transformers", PACKAGE, |folder| {
        Command::new(pytorch())
            .args(["-m", "pip", "install", "--quiet", PACKAGE, "--target"])
            .arg(folder)
            .succeeds();
    })
}

/// A folder for the `PYTHONPATH` of `python3` that holds Triton.
pub fn triton() -> PathBuf {
    pip("triton", &["triton==3.9.0"])
}
