//! The inside of the `debugcaps` tool. Its API is not promised, and it prints nothing.
//!
//! ```text
//! inputs -> read -> intake -+-> timeline, in memory -+-> lineage -> select -+-> analyses -> report
//!                           +-> merged, on disk -----+                      +-> write
//! ```
//!
//! - `inputs` lists a job's files, and leaves out those that would count a rank twice.
//! - `read` turns each format into the events of [`debugcaps_trace::model`].
//! - `intake` pairs and repairs them, and settles which of the `producers` wrote each process.
//! - `lineage` gives each slice its step, and each kernel its launch and op.
//! - `analyses` each keep a summary of a file, and say how summaries combine.

mod analyses;
mod catalog;
pub mod compare;
pub mod content;
mod conventions;
mod examined;
mod inputs;
mod intake;
mod intervals;
pub mod json;
mod lineage;
mod merged;
mod nesting;
mod observer;
pub mod overview;
mod parallel;
pub mod passes;
mod perfetto;
pub mod points;
mod producers;
mod read;
pub mod report;
mod select;
mod sorting;
mod taking;
mod tally;
pub mod tensors;
mod timeline;
pub mod units;
mod write;

pub use analyses::what_was_checked;
pub use debugcaps_trace::model::{Id, Kind, Role};
pub use examined::Member;
pub use intake::Reading;
pub use observer::{Observer, Progress};
pub use read::{Damage, Document};
pub use select::{Condition, Selection};
pub use tally::{Figures, Measure};
pub use write::{Export, Format, Summary};
