//! The journal and Chrome trace formats of debugcaps.
//!
//! This crate is internal. Depend on `debugcaps`, which re-exports what users need.

mod site;
mod value;

pub use site::Site;
pub use value::Value;

#[cfg(feature = "journal")]
mod chrome;
#[cfg(feature = "journal")]
#[doc(hidden)]
pub mod journal;
