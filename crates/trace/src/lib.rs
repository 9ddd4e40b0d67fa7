//! The journal and Chrome trace formats of debugcaps.
//!
//! This crate is internal. Depend on `debugcaps`, which re-exports what users need.

mod site;
mod value;

pub use site::Site;
pub use value::Value;
#[doc(hidden)]
pub use value::start_of;

#[cfg(all(feature = "journal", not(target_family = "wasm")))]
mod chrome;
#[cfg(all(feature = "journal", not(target_family = "wasm")))]
#[doc(hidden)]
pub mod journal;
