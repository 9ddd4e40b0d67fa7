//! Typed arguments.

use std::fmt;

/// An argument of an event. It keeps its type all the way to the trace.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// No value: the argument is left out.
    Absent,
    /// A boolean.
    Bool(bool),
    /// An unsigned integer.
    Unsigned(u64),
    /// A signed integer.
    Signed(i64),
    /// A single-precision number, which prints shorter than the same number widened.
    F32(f32),
    /// A double-precision number.
    F64(f64),
    /// A pointer or handle, shown in hexadecimal.
    Address(u64),
    /// Text.
    Text(&'a str),
}

impl Value<'_> {
    /// The most bytes of text that are kept. Longer text is cut, and ends in `…[cut]`.
    pub const MAX_TEXT: usize = 16 * 1024;
}

/// Text is quoted and escaped, so that it is safe on a terminal.
impl fmt::Display for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => Ok(()),
            Self::Bool(value) => write!(out, "{value}"),
            Self::Unsigned(value) => write!(out, "{value}"),
            Self::Signed(value) => write!(out, "{value}"),
            Self::F32(value) => write!(out, "{value:?}"),
            Self::F64(value) => write!(out, "{value:?}"),
            Self::Address(value) => write!(out, "{value:#x}"),
            Self::Text(value) => write!(out, "{value:?}"),
        }
    }
}

/// The longest start of `text` that has at most `limit` bytes.
#[inline]
pub fn start_of(text: &str, limit: usize) -> &str {
    if text.len() <= limit {
        return text;
    }
    (0..=limit).rev().find_map(|end| text.get(..end)).unwrap_or_default()
}
