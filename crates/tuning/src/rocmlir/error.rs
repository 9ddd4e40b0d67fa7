//! What is wrong with a chip, a type or a config as it was typed.

use crate::text::start_of;
use std::fmt;

/// A chip, type or `perf_config` that cannot be read. It says what would work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub(super) String);

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// The start of what the user wrote, safe to show in a message.
pub(super) fn quoted(text: &str) -> String {
    let start = start_of(text, 60);
    format!("{start:?}{}", if start.len() < text.len() { "…" } else { "" })
}
