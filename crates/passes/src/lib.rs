//! What a compiler's passes did. It is inside the `debugcaps` tool, and its API is not promised.
//!
//! ```text
//! a log or a folder -> read -> dumps -> track -> steps -+-> summary <- the passes of a trace
//!                                                       +-> find
//!                                                       +-> compare
//! ```
//!
//! - `read` has a reader for each compiler's dumps. It splits a dump into functions.
//! - `track` keeps the last text of each function, and so knows what each pass changed. Nothing
//!   else of a log stays in memory.
//! - A [`Step`] is one pass on one function. An [`Observer`] sees each as it is read.
//! - `ir` knows which differences in a text are only new numbers.
//! - `bisect` has the search, and reads what LLVM and rustc say of their pass limit.

pub mod bisect;
pub mod compare;
mod dump;
pub mod find;
mod ir;
pub mod read;
mod step;
pub mod summary;
mod track;

pub use ir::{Ir, diff};
pub use step::{Ending, Failure, Function, Input, MODULE, Observer, Order, Step};
