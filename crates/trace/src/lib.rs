//! The event model of debugcaps, its journal, and its writer of Chrome traces.
//!
//! This crate is internal. Depend on `debugcaps`, which re-exports what users need.

mod layout;
#[doc(hidden)]
pub mod schema;
mod site;
mod value;

#[doc(hidden)]
pub use layout::{Layout, Split};
#[doc(hidden)]
pub use site::Point;
pub use site::Site;
pub use value::Value;
#[doc(hidden)]
pub use value::start_of;

#[cfg(all(feature = "journal", not(target_family = "wasm")))]
#[doc(hidden)]
pub mod chrome;
#[cfg(all(feature = "journal", not(target_family = "wasm")))]
#[doc(hidden)]
pub mod journal;
#[cfg(all(feature = "journal", not(target_family = "wasm")))]
#[doc(hidden)]
pub mod model;
#[cfg(all(feature = "journal", not(target_family = "wasm")))]
#[doc(hidden)]
pub mod stages;
