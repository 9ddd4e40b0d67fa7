//! Plays training jobs with a planted cause of lost time, and scores `report` against them.
//!
//! ```text
//! seed -> job + plant -> a program for each rank -> play -> PyTorch's traces -> `report --json`
//!                     -> the same with no plant  -> play -> the true gain    -> score
//! ```
//!
//! It shares no code with the analysis, and must not: the two are to agree only by being right.
//! Times are nanoseconds.

mod case;
mod chance;
mod job;
mod plant;
mod play;
mod profiler;
mod program;
mod score;
mod training;

pub use case::Case;
pub use score::{Score, Tally};
