//! Any number of inputs as one trace, sorted on disk, that can be walked in order of time.

mod clocks;
mod inputs;
mod launched;
mod launches;
mod layout;
mod steps;
mod walk;

pub(crate) use clocks::Clock;
pub(crate) use inputs::{Gatherer, Merged};
pub(crate) use launches::arrow_of;
pub(crate) use layout::{Process, thread_name};
pub(crate) use walk::{Entry, Visitor};
