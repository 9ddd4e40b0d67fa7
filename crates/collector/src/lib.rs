//! What `debugcaps run` loads into a program: it turns other vendors' markers, calls and kernels
//! into our events.
//!
//! This crate has no Rust API. `debugcaps-cli` links it into the shared library
//! `debugcaps-collector`, which exports the C symbols listed in `debugcaps-interfaces`.
//! Nothing else may link it, since it defines `dlopen`, `dlsym` and `_exit`.
//!
//! It is loaded into every process of a run, shells included, so until the first marker it makes
//! no file, no thread and no output.
#![cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
#![allow(unsafe_code, reason = "every module is an interface to C")]

mod cuda;
mod domain;
mod entry;
mod exit;
mod hints;
mod itt;
mod level_zero;
mod loader;
mod nvtx;
mod opencl;
mod roctx;
mod search_path;
mod shared;
mod sparselt;
mod stacks;
mod symbols;
mod text;

use debugcaps_core::__private::guest;
use debugcaps_interfaces::{CHOICE, Interface};
use debugcaps_trace::journal::host::{keeping_errno, unnoticed};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Every way in asks this first: another library's constructor can call us before ours has run.
#[inline]
fn is_collected(interface: Interface) -> bool {
    chosen() & 1 << interface as u32 != 0
}

const UNREAD: u32 = u32::MAX;
static CHOSEN: AtomicU32 = AtomicU32::new(UNREAD);

#[inline]
fn chosen() -> u32 {
    match CHOSEN.load(Relaxed) {
        UNREAD => read_choice(),
        chosen => chosen,
    }
}

#[cold]
fn read_choice() -> u32 {
    guest::become_guest();
    let list = std::env::var(CHOICE).unwrap_or_default();
    let chosen =
        list.split(',').filter_map(Interface::named).fold(0, |all, it| all | 1 << it as u32);
    CHOSEN.store(chosen, Relaxed);
    chosen
}

/// Runs before the program's `main`, which may clear the environment.
extern "C" fn on_load() {
    chosen();
    guest::note_exec();
    // Now, since `_exit` is called in signal handlers and after `vfork`.
    for next in &exit::NEXT {
        next.get();
    }
}

/// The number puts it before the recorder's own constructors, which must know that they are a guest's.
#[used]
#[unsafe(link_section = ".init_array.00101")]
static ON_LOAD: extern "C" fn() = on_load;
