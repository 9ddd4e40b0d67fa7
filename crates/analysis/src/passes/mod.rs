//! A compiler's log or folder of dumps, and what is said of passes. `debugcaps-passes` does the work.

mod comparison;
mod findings;
mod source;

pub use comparison::{Difference, compare};
pub(crate) use findings::{DIFF_BYTES_SHOWN, totals_of_trace};
pub use findings::{caption, changes, failure, matches, totals};
pub use source::{are_at, read};
