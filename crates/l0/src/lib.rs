//! What a program asks of a Level Zero driver, and what it leaks.
//!
//! No vendor library is linked. The calls are seen through the loader's tracing layer, whoever in
//! the process makes them. For a program that cannot be rebuilt, use `debugcaps run --collect l0`.
//!
//! ```
//! fn main() {
//!     // SAFETY: no other thread has started.
//!     unsafe { debugcaps::l0::apply_to_this_process() };
//!     debugcaps::l0::init();
//!     // zeInit, and the rest of the program.
//! }
//! ```
//!
//! | Variable, with the feature `l0-log` | Gives |
//! |---|---|
//! | `DEBUGCAPS_L0=log` | Each call's arguments, outputs, result and duration on stderr |
//! | `DEBUGCAPS_L0=trace` | The same as slices in the trace |
//! | `DEBUGCAPS_L0=leaks` | What was never released or was released twice, for `debugcaps report` |
//! | `DEBUGCAPS_L0_FILTER=zeMem*,-zeMemGet*` | Only those functions in the log and the trace |
//! | `UR_L0_DEBUG`, `ZE_DEBUG`, `UR_L0_LEAKS_DEBUG` | The loader's own logging and checks: see [`loader_variables`] |
#![allow(clippy::needless_doctest_main, reason = "the example's place in `main` is its point")]

mod environment;
mod error;
mod switches;

cfg_if::cfg_if! {
    if #[cfg(all(feature = "l0-log", target_os = "linux", target_pointer_width = "64"))] {
        mod tracer;
    } else {
        mod tracer {
            #[inline]
            pub(crate) fn attach() -> Result<(), crate::AttachError> {
                if crate::switches::MODES.is_on() { Err(crate::AttachError::Unsupported) } else { Ok(()) }
            }
        }
    }
}

pub use environment::{apply_to, apply_to_this_process, loader_variables};
pub use error::AttachError;

use environment::read_all;

/// Starts what the variables ask for, as [`attach`] does, and warns if that cannot be done. If a
/// variable is set and the feature is off, it says how to rebuild.
///
/// Calls made before this are not seen. It may be called again, as after starting a capture that
/// sets `DEBUGCAPS_L0`.
pub fn init() {
    read_all();
    if let Err(error) = attach() {
        debugcaps_core::backend::warn(format_args!("Level Zero is not traced: {error}"));
    }
}

/// Registers with the loader's tracing layer, if the variables ask for anything.
///
/// That opens `libze_loader.so.1` and, unless the program has done so, calls `zeInit`. After that
/// the loader and the drivers no longer read their variables. Where another copy of debugcaps
/// already traces this process, the calls are left to it.
///
/// Without the feature `l0-log` it does nothing. [`init`] then says how to rebuild.
pub fn attach() -> Result<(), AttachError> {
    tracer::attach()
}

/// Whether `DEBUGCAPS_L0` asks for a log and no slices. For `debugcaps run`. Not public API.
#[doc(hidden)]
pub fn only_logs() -> bool {
    let modes = switches::MODES.get();
    modes.log && !modes.trace
}
