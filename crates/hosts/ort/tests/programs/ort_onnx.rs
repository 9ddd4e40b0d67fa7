//! The example `onnx`, under a name that tract's does not have too.

#[path = "../../examples/onnx/main.rs"]
mod example;

fn main() -> std::process::ExitCode {
    example::main()
}
