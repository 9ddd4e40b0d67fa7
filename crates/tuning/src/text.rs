//! Users' values as text of a bounded length.

use debugcaps_core::backend::formatted;
use std::fmt;

/// The most bytes kept of a candidate, an operand, a message or an error.
pub(crate) const MAX_TEXT: usize = 1000;

/// Users' text, of a bounded length. A panic in their formatting does not spread.
pub(crate) fn shortened(arguments: fmt::Arguments<'_>) -> String {
    let text = formatted(arguments);
    if text.len() <= MAX_TEXT {
        return text;
    }
    format!("{}…[cut]", start_of(&text, MAX_TEXT))
}

/// The longest start of `text` that has at most `limit` bytes.
pub(crate) fn start_of(text: &str, limit: usize) -> &str {
    (0..=limit).rev().find_map(|end| text.get(..end)).unwrap_or_default()
}
