//! Writing one recorder's file.

mod carry;
mod clock;
pub(super) mod disk;
pub(crate) mod event;
mod facts;
pub(crate) mod file;
mod labels;
mod mapping;
mod pages;
mod space;
mod stream;

pub use event::{Deferred, Event, RangeId};
pub use file::{Journal, Settings};
pub use stream::Stream;
