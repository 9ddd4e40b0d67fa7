//! The steps between a reader and a writer that both a host's exit and the tool need.

pub(crate) mod arrows;
mod head;
pub(crate) mod lanes;
pub(crate) mod numbers;
pub(crate) mod open;
pub(crate) mod sort;

pub use arrows::Arrows;
pub use head::Key;
pub use lanes::Lanes;
pub use numbers::Numbers;
pub use open::OpenRanges;
pub use sort::{Sorted, SortedReader, Sorter, Spill, Storage, in_memory};
