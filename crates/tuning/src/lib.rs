//! Every refused tuning config says why.
//!
//! Write each constraint once, with [`check!`]. Pass the candidates through a [`Search`], and
//! `DEBUGCAPS_TUNING=1` counts the refusals by reason, with the numbers of an example.
//!
//! ```
//! use debugcaps::tuning::{Checks, Constraints, Search, Stage, Verdict, check};
//! # use std::time::Duration;
//! # fn compile(_: &Tile) -> Result<(), String> { Ok(()) }
//! # fn measure(_: ()) -> Duration { Duration::from_millis(1) }
//!
//! #[derive(Debug)]
//! struct Tile { rows: u32, columns: u32 }
//! struct Device { max_threads: u32 }
//!
//! impl Constraints<Tile> for Device {
//!     fn check(&self, tile: &Tile, checks: &mut impl Checks) -> Verdict {
//!         check!(checks, "whole-warps", tile.columns % 32 == 0)?;
//!         check!(checks, "threads", tile.rows * tile.columns <= self.max_threads)
//!     }
//! }
//!
//! let device = Device { max_threads: 1024 };
//! let search = Search::new("gemm");
//! for tile in [8, 16, 64].map(|rows| Tile { rows, columns: 32 }) {
//!     let Some(mut trial) = search.admit(&device, &tile) else { continue };
//!     if let Ok(kernel) = trial.attempt(Stage::Compile, || compile(&tile)) {
//!         trial.timed(measure(kernel));
//!     }
//! }
//! let summary = search.finish();
//!
//! // One candidate can be explained in any build.
//! let reason = device.explain(&Tile { rows: 64, columns: 32 }).unwrap_err();
//! assert_eq!(reason.name(), "threads");
//! assert_eq!(reason.operand("tile.rows * tile.columns").unwrap().to_string(), "2048");
//! ```
//!
//! A reason that is known only at run time goes to [`Search::refuse`]. [`switches!`] gives a library
//! its own variable and feature.
//!
//! A search keeps its summary only with the feature `tuning-debug` of `debugcaps`. The verdicts are
//! the same in every build. [`rocmlir`] has rocMLIR's rules, written in this way.

mod check;
mod operand;
mod reason;
pub mod rocmlir;
mod search;
mod summary;
mod switches;
mod text;

pub use check::{Checks, Constraints, Refused, Verdict};
pub use operand::Operand;
pub use reason::Reason;
pub use search::{Search, Trial};
pub use summary::{Failures, Refusals, Stage, Summary, Timing};
pub use switches::{Switches, TUNING};

/// Says how to rebuild if `DEBUGCAPS_TUNING` is set and its feature is off. [`Search::new`] does so
/// too.
pub fn init() {
    TUNING.preview();
}

/// For our macros. Not public API.
#[doc(hidden)]
pub mod __private {
    pub use crate::operand::Rule;
    pub use crate::operand::{Operands, Probe, probes};
    pub use core::option::Option::{None, Some};
    pub use core::primitive::bool;
    pub use core::{cfg, compile_error, concat, file, format_args, line};
    pub use debugcaps_core::{forward_features, switch};
    #[cfg(feature = "macros")]
    pub use debugcaps_macros::{__condition_text, __observed_condition};
    #[cfg(not(feature = "macros"))]
    pub use {
        crate::__bare_condition as __observed_condition, core::stringify as __condition_text,
    };
}
