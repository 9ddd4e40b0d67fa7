//! A trace's slices by track, in memory, at 24 bytes each.

mod build;
mod kept;
mod launches;
mod lineage;
mod marks;
pub mod points;
mod possible_steps;
mod slice;
mod steps;
pub mod times;
mod tracks;
pub mod tree;

pub(crate) use build::Builder;
pub(crate) use kept::Asked;
pub(crate) use lineage::{Lineage, Place, Work};
pub(crate) use marks::Mark;
pub(crate) use slice::{Key, Name, Slice};
pub use tracks::Timeline;
pub(crate) use tracks::Track;
