//! The steps between a reader and a writer that both a host's exit and the tool need.

pub(crate) mod arrows;
pub(crate) mod lanes;
pub(crate) mod numbers;
pub(crate) mod open;
pub(crate) mod sort;

pub use arrows::Arrows;
pub use lanes::Lanes;
pub use numbers::Numbers;
pub use open::OpenRanges;
pub use sort::{Key, Sorted, SortedReader, Sorter, Spill, Storage, in_memory};
