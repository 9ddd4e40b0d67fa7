//! rocMLIR's rules for the tuning parameters of a GEMM, and its `perf_config` strings.
//!
//! A [`Target`] is the [`Constraints`](crate::Constraints) on a [`Config`], so it can be given to a
//! [`Search`](crate::Search). Nothing of ROCm is linked or run.
//!
//! ```
//! use debugcaps::tuning::Constraints;
//! use debugcaps::tuning::rocmlir::Target;
//!
//! let target = Target::new("gfx1030", "f32")?;
//! let config = target.parse("v3:64,64,64,8,8,2,1,1,2")?;
//! let reason = target.explain(&config).unwrap_err();
//! assert_eq!(reason.message(), Some("gemmMPerThread is not in the range [2, 4]: 8"));
//! assert_eq!(target.nearest_valid(&config)[0].to_string(), "v3:64,64,64,8,4,2,1,1,2");
//! # Ok::<(), debugcaps::tuning::rocmlir::Error>(())
//! ```

mod accelerated;
mod config;
mod general;
mod instructions;
mod lowering;
mod nearest;
mod rules;
mod target;

pub use config::Config;
pub use target::{Family, Target};

use std::fmt;

debugcaps_core::channel! {
    /// Why each rocMLIR tuning config is refused.
    static PARAMETERS = name("rock-tuning-parameter"), feature("tuning-debug"), package("debugcaps");
}

/// A chip, type or `perf_config` that cannot be read. It says what would work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// The start of what the user wrote, safe to show in a message.
fn quoted(text: &str) -> String {
    let start = crate::reason::start_of(text, 60);
    format!("{start:?}{}", if start.len() < text.len() { "…" } else { "" })
}
