//! What `debugcaps run` loads into a program: it turns other vendors' markers into our events.
//!
//! This crate has no Rust API. `debugcaps-cli` links it into the shared library
//! `debugcaps-collector`, which exports the C symbols listed in that package's `collector.map`.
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

mod domain;
mod entry;
mod exit;
mod itt;
mod level_zero;
mod loader;
mod nvtx;
mod roctx;
mod search_path;
mod shared;
mod sparselt;
mod stacks;
mod symbols;
mod text;

use debugcaps_core::__private::guest;
use debugcaps_trace::journal::host::{keeping_errno, unnoticed};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// An interface that can be collected.
#[derive(Clone, Copy)]
enum Interface {
    Roctx,
    Nvtx,
    Itt,
    Sparselt,
    L0,
}

impl Interface {
    /// In the order of the variants.
    const NAMES: &[&str] = &["roctx", "nvtx", "itt", "sparselt", "l0"];

    /// Every way in asks this first: another library's constructor can call us before ours has run.
    #[inline]
    fn is_collected(self) -> bool {
        chosen() & 1 << self as u8 != 0
    }
}

/// The tool sets this to what `--collect` chose, as a comma list.
const CHOICE: &str = "DCAPS_COLLECT";
const UNREAD: u8 = u8::MAX;
static CHOSEN: AtomicU8 = AtomicU8::new(UNREAD);

#[inline]
fn chosen() -> u8 {
    match CHOSEN.load(Relaxed) {
        UNREAD => read_choice(),
        chosen => chosen,
    }
}

#[cold]
fn read_choice() -> u8 {
    guest::become_guest();
    let list = std::env::var(CHOICE).unwrap_or_default();
    let places =
        list.split(',').filter_map(|name| Interface::NAMES.iter().position(|&it| it == name));
    let chosen = places.fold(0, |chosen, place| chosen | 1 << place);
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
