//! These need Python, and most of them PyTorch or Triton.

mod hangs;
mod hooks;
mod on_request;
mod stacks;
mod tensors;
mod torch;
mod triton;

use crate::tool::Tool;
use std::process::Command;
use test_support::python::{PYTORCH_VARIABLES, pytorch};
use test_support::root;

const PROGRAMS: &str = "crates/cli/tests/programs/python";

impl Tool {
    /// A folder with a copy of one of the Python programs.
    fn with_program(name: &str) -> Self {
        let tool = Self::new();
        tool.write(name, std::fs::read(root().join(PROGRAMS).join(name)).unwrap());
        tool
    }

    /// `debugcaps run -o t.json` with `options`, of a Python that has PyTorch.
    fn pytorch(&self, options: &str, arguments: &str) -> Command {
        let mut command = self.recording(options);
        command.arg("--").arg(pytorch()).args(arguments.split(' ')).envs(PYTORCH_VARIABLES);
        command
    }

    /// The same Python by itself.
    fn plain_pytorch(&self, arguments: &str) -> Command {
        let mut command = self.folder.command(pytorch());
        command.args(arguments.split(' ')).envs(PYTORCH_VARIABLES);
        command
    }

    /// As in `train.py:12`, for the line of `file` that has `text`.
    fn line_with(&self, file: &str, text: &str) -> String {
        let source = String::from_utf8(self.read(file)).unwrap();
        format!("{file}:{}", source.lines().position(|line| line.contains(text)).unwrap() + 1)
    }
}

/// Python's arguments for `torchrun`, with that many ranks on this machine.
fn torchrun(ranks: usize, program: &str) -> String {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    format!(
        "-m torch.distributed.run --nproc-per-node {ranks} --master-addr 127.0.0.1 \
         --master-port {port} {program}"
    )
}
