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

/// Whether two errors or reasons have one first line, less the sizes that differ by candidate. A
/// negative number is a status code, and stays.
pub(crate) fn is_of_a_kind(one: &str, other: &str) -> bool {
    fn kind(text: &str) -> impl Iterator<Item = &str> {
        let words = text.lines().next().unwrap_or_default().split_whitespace();
        words.filter(|word| word.contains('-') || !is_a_size(word))
    }
    kind(one).eq(kind(other))
}

fn is_a_size(word: &str) -> bool {
    word.trim_start_matches(['(', '[']).starts_with(|first: char| first.is_ascii_digit())
}
