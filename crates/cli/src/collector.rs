//! The shared library that `debugcaps run` loads into a program. `build.rs` makes it one.
//!
//! It must hold no code of its own, and cannot be built with LTO: Rust compiles a program's code in
//! a way that a shared library cannot use.
#![cfg_attr(has_collector, no_main)]

#[cfg(has_collector)]
use debugcaps_collector as _;

#[cfg(not(has_collector))]
fn main() -> std::process::ExitCode {
    eprintln!("debugcaps-collector is part of `debugcaps run`, which does not work on this system");
    std::process::ExitCode::from(2)
}
