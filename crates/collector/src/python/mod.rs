//! What our Python hooks call, through `ctypes`. `_debugcaps/collector.py` in `debugcaps-cli` declares
//! each function again. Every call holds the GIL, where there is one.

mod blame;
mod dump;
mod libraries;
mod searches;
mod slices;
mod tensor;

use crate::text::{Foreign, Narrow};
use debugcaps::backend;
use debugcaps_core::__private::launcher;

#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_warn(message: Narrow) {
    backend::warn(backend::printable(&message.name()));
}

/// For a process that is told its rank by an argument, and not by a variable.
#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_set_rank(rank: u64, world_size: u64) {
    if launcher::rank_of(std::process::id()) == Some(rank) {
        return;
    }
    debugcaps::metadata("rank", rank);
    debugcaps::metadata("world_size", world_size);
}
