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
mod error;
mod general;
mod instructions;
mod kinds;
mod lowering;
mod nearest;
mod products;
mod rules;
mod target;

pub use config::Config;
pub use error::Error;
pub use kinds::Family;
pub use target::Target;
