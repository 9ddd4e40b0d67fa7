//! What `debugcaps run` loads into a program: it turns other vendors' markers, calls and kernels
//! into our events.
//!
//! This crate has no Rust API. `debugcaps-cli` links it into the shared library
//! `debugcaps-collector`, which exports the C symbols listed in `debugcaps-interfaces`.
//! Nothing else may link it, since it defines `dlopen`, `dlsym`, `dladdr` and `_exit`.
//!
//! It is loaded into every process of a run, shells included, so until the first marker it makes
//! no file, no thread and no output.
#![cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
#![allow(unsafe_code, reason = "every module is an interface to C")]

mod choice;
mod compiler;
mod cuda;
mod domain;
mod entry;
mod exit;
mod hints;
mod hook;
mod hooked;
mod itt;
mod level_zero;
mod library;
mod linked;
mod loader;
mod nvtx;
mod opencl;
mod python;
mod roctx;
mod search_path;
mod shared;
mod sparselt;
mod stacks;
mod system;
mod text;
mod whereabouts;

use choice::chosen;
use debugcaps_core::__private::guest;

/// Runs before the program's `main`, which may clear the environment.
extern "C" fn on_load() {
    compiler::hand_over();
    chosen();
    linked::hook_those_of_the_start();
    guest::note_exec();
    // Now, since these are called in signal handlers, after `vfork`, and with a `dlerror` pending.
    for next in exit::NEXT.iter().chain(&whereabouts::NEXT) {
        next.get();
    }
}

/// The number puts it before the recorder's own constructors, which must know that they are a guest's.
#[used]
#[unsafe(link_section = ".init_array.00101")]
static ON_LOAD: extern "C" fn() = on_load;
