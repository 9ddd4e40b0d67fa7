//! The inside of the `debugcaps` tool. Its API is not promised, and it prints nothing.
//!
//! ```text
//! read -> intake -+-> timeline -> findings, answers -> report; compare    in memory, 24 bytes a slice
//!                 +-> merged -> select -> write: JSON, Perfetto, Parquet  sorted on disk
//! ```
//!
//! - `read` turns each format into the events of [`debugcaps_trace::model`].
//! - `intake` pairs and repairs them, and asks the `producers` what each slice and track is.
//! - `merged` puts inputs on one clock, and finds each slice's parent, step, launch and op.
//! - `findings` are what the backends say of one trace. `answers` are about a whole job.

pub mod answers;
pub mod compare;
pub mod content;
mod examine;
pub mod findings;
mod intake;
mod intervals;
pub mod json;
mod merged;
mod nesting;
mod observer;
mod parallel;
pub mod passes;
mod perfetto;
mod producers;
mod read;
pub mod report;
mod select;
mod tally;
pub mod tensors;
pub mod timeline;
pub mod units;
mod write;

pub use debugcaps_trace::model::{Id, Kind, Role};
pub use intake::{Catalog, Reading};
pub use observer::{Observer, Progress};
pub use read::{Damage, Document};
pub use select::{Condition, Selection};
pub use tally::{Figures, Measure};
pub use write::{Export, Format, Summary};
