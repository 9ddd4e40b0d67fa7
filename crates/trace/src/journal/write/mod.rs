//! Writing one recorder's file.

mod anchor;
mod carry;
mod clock;
mod device;
pub(super) mod disk;
pub(crate) mod event;
mod facts;
pub(crate) mod file;
mod labels;
mod mapping;
mod pages;
mod space;
mod stream;
mod succession;
mod timed;

pub use event::{Deferred, Event, RangeId};
pub use file::{Journal, Settings};
pub use stream::Stream;
pub use stream::prepared::Prepared;
pub use timed::Arguments;
