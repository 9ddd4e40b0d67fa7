//! What the samples of Python's stacks say. `debugcaps run` takes them from outside the program.
//!
//! ```text
//! samples       the events, as threads of processes
//! stack         one sample's frames, and what they mean
//! job           which processes do the program's work, and which only start or serve those
//! whereabouts   where such a process was at its end, for the story of a hang
//! time          where their time went
//! functions     which function has grown, for a comparison of times
//! ```
//!
//! A sample is an instant. Its figures are estimates, and are never added to those of slices.

mod functions;
mod job;
mod samples;
mod stack;
mod time;
mod whereabouts;

pub(crate) use functions::Functions;
pub(crate) use samples::Samples;
pub(super) use time::PythonTime;
pub(super) use whereabouts::{Spot, Whereabouts};
