//! The steps between a reader and a writer that both a host's exit and the tool need.

mod arrows;
mod lanes;
mod numbers;
mod open;
mod sort;

pub use arrows::Arrows;
pub use lanes::Lanes;
pub use numbers::Numbers;
pub use open::OpenRanges;
pub use sort::{Key, Sorted, SortedReader, Sorter, Spill, Storage, in_memory};
