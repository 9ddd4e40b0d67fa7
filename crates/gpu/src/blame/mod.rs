//! Which layer made a NaN or an infinity. For the `debugcaps` tool, which asks the same of dumps and
//! of programs in other languages. Not public API.
//!
//! It works on a [`Summary`] of each tensor, and reads no switch. [`origin`] says what one layer's
//! -inf is, and a [`Blame`] follows bad values through an inference.

mod call;
mod judge;
mod masks;
mod source;
mod summary;

pub use call::Call;
pub use judge::{Blame, Carriers};
pub use masks::{Origin, origin};
pub use source::{BadInput, Source};
pub use summary::{Seen, Summary, Tally, joined};

/// The type of layer that stands for a declared output of a model. Compare it in any case.
pub const OUTPUT: &str = crate::tensor::OUTPUT;
