//! hipSPARSELt's and Tensile's markers, with upstream's variables and names.
//!
//! This is what a Rust wrapper of hipSPARSELt, or a sparse library written in Rust, puts in its
//! calls. It links nothing of ROCm.
//!
//! ```
//! use debugcaps::sparselt;
//!
//! fn matmul(m: usize, n: usize, k: usize, kernel: &str) {
//!     let _call = sparselt::call!(Matmul, m, n, k);
//!     let _kernel = sparselt::kernel!(kernel, tile = 64);
//! }
//!
//! sparselt::init();
//! matmul(64, 64, 64, "Cijk_Ailk_Bljk_SB_MT64x64");
//! ```
//!
//! | Markers | Feature of `debugcaps` | Variable |
//! |---|---|---|
//! | [`call!`] | `sparselt-marker` | `HIPSPARSELT_ENABLE_MARKER` |
//! | [`kernel!`], [`load_code_object`], [`unload_code_objects`] | `tensile-marker` | `TENSILE_ENABLE_MARKER` |

mod calls;

pub use calls::Call;

use debugcaps_core::Range;
use std::path::Path;

debugcaps_core::switch! {
    /// Mark each hipSPARSELt call.
    pub static CALL_MARKERS: bool =
        env("HIPSPARSELT_ENABLE_MARKER"), feature("sparselt-marker"), package("debugcaps"), lazy();

    /// Mark Tensile's kernels, and the loading of their code.
    pub static TENSILE_MARKERS: bool =
        env("TENSILE_ENABLE_MARKER"), feature("tensile-marker"), package("debugcaps"), lazy();
}

/// Says how to rebuild if a variable is set and its feature is off. Call it where the library
/// creates its handle.
///
/// `debugcaps::init` does not, since the variables may be meant for the C++ library.
pub fn init() {
    CALL_MARKERS.preview();
    TENSILE_MARKERS.preview();
}

/// Marks the rest of a scope as a hipSPARSELt call: a variant of [`Call`], then arguments as in
/// `range!`.
#[macro_export]
macro_rules! call {
    ($call:ident $(, $($fields:tt)*)?) => {
        $crate::__core::range!($crate::CALL_MARKERS, $crate::Call::$call.name() $(, $($fields)*)?)
    };
}

/// Marks the rest of a scope as a Tensile kernel: its name, then arguments as in `range!`.
#[macro_export]
macro_rules! kernel {
    ($($arguments:tt)+) => {
        $crate::__core::range!($crate::TENSILE_MARKERS, $($arguments)+)
    };
}

/// Marks the loading of a file of kernels, as `loadCodeObjectFile: <path>`.
#[inline]
pub fn load_code_object(path: &Path) -> Range {
    kernel!(format!("loadCodeObjectFile: {}", path.display()))
}

/// Marks the unloading of all kernels, as `UnloadCodeObjectFiles`.
#[inline]
pub fn unload_code_objects() -> Range {
    kernel!("UnloadCodeObjectFiles")
}

/// For our macros. Not public API.
#[doc(hidden)]
pub use debugcaps_core as __core;
