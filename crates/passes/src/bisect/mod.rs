//! Bisection: the search, and what LLVM and rustc say of their pass limit.

mod lines;
mod search;
mod witness;

pub use lines::{Numbered, Pass};
pub use search::{Answer, Span, first_failing, needed_together};
pub use witness::{After, Witness};
