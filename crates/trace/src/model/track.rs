//! Where an event is drawn.

use std::fmt;
use std::rc::Rc;

/// A thread, or a row that stands in for one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Track {
    /// Its process.
    pub pid: Id,
    /// Itself.
    pub tid: Id,
}

impl Track {
    /// The track with these numbers.
    pub fn new(pid: u64, tid: u64) -> Self {
        Self { pid: Id::Number(pid), tid: Id::Number(tid) }
    }
}

/// A process or thread id.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Id {
    /// `"7"` is 7 too, and a missing id is 0.
    Number(u64),
    /// A word, or a number that viewers refuse.
    Text(Rc<str>),
}

impl Id {
    /// Viewers keep 31 bits of an id.
    pub const MAX: u64 = i32::MAX as u64;

    /// The number, if it is one that every viewer takes.
    pub fn number(&self) -> Option<u64> {
        match *self {
            Self::Number(number @ ..=Self::MAX) => Some(number),
            _ => None,
        }
    }
}

impl Default for Id {
    fn default() -> Self {
        Self::Number(0)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(out),
            Self::Text(text) => text.fmt(out),
        }
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Id {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Number(number) => out.serialize_u64(*number),
            Self::Text(text) => out.serialize_str(text),
        }
    }
}
