//! Finds where the members of an event are.
//!
//! A producer writes its events alike. So the text between two values, such as `, "tid": `, is
//! remembered, and where it stands again it is passed with one comparison.

use crate::json::scan::{Scanner, Stop};
use std::ops::Range;

/// The well-known keys.
#[derive(Clone, Copy)]
pub(super) enum Key {
    Ph,
    Ts,
    Dur,
    Name,
    Cat,
    Pid,
    Tid,
    Args,
    Id,
    Bp,
}

const KEYS: usize = Key::Bp as usize + 1;

impl Key {
    #[inline(never)]
    fn named(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"ph" => Self::Ph,
            b"ts" => Self::Ts,
            b"dur" => Self::Dur,
            b"name" => Self::Name,
            b"cat" => Self::Cat,
            b"pid" => Self::Pid,
            b"tid" => Self::Tid,
            b"args" => Self::Args,
            b"id" => Self::Id,
            b"bp" => Self::Bp,
            _ => return None,
        })
    }
}

/// Where the values of an event are. An absent one is empty.
#[derive(Default)]
pub(super) struct Fields {
    known: [Span; KEYS],
    /// From the first other member to the last, keys included.
    others: Span,
    /// Whether well-known members stand among those, or those hold an id.
    pub(super) needs_sorting_out: bool,
}

/// An event is small enough for these offsets.
type Span = Range<u32>;

/// What last followed each well-known member, any other member, and nothing.
#[derive(Default)]
pub(super) struct Habits([Option<Gap>; KEYS + 2]);

const AFTER_OTHER: usize = KEYS;
const AT_START: usize = KEYS + 1;

/// The text that leads up to the value of `key`.
#[derive(Clone, Copy)]
struct Gap {
    text: u128,
    mask: u128,
    length: usize,
    key: Key,
}

impl Gap {
    /// `None` if it is too long to be compared at once.
    #[cold]
    fn new(bytes: &[u8], place: Range<usize>, key: Key) -> Option<Self> {
        let spare = size_of::<u128>().checked_sub(place.len())?;
        let mask = u128::MAX >> (8 * spare);
        let text = u128::from_le_bytes(*bytes[place.start..].first_chunk()?) & mask;
        Some(Self { text, mask, length: place.len(), key })
    }

    #[inline(always)]
    fn starts(&self, bytes: &[u8]) -> bool {
        bytes.first_chunk().is_some_and(|it| u128::from_le_bytes(*it) & self.mask == self.text)
    }
}

impl Fields {
    pub(super) fn scan(scanner: &mut Scanner) -> Result<Self, Stop> {
        let mut fields = Self::default();
        fields.fill(scanner, &mut Habits::default()).map(|()| fields)
    }

    /// As `scan`, with no copy, into fields that are empty.
    #[inline(never)]
    pub(super) fn fill(&mut self, scanner: &mut Scanner, habits: &mut Habits) -> Result<(), Stop> {
        scanner.on_a_copy(|scanner| self.members(scanner, habits))
    }

    #[inline(always)]
    fn members(&mut self, scanner: &mut Scanner, habits: &mut Habits) -> Result<(), Stop> {
        let mut after = AT_START;
        loop {
            let (start, habit) = (scanner.at, &mut habits.0[after]);
            let key = if let Some(gap) = habit
                && gap.starts(&scanner.bytes[start..])
            {
                scanner.at += gap.length;
                gap.key
            } else {
                let is_over = match after {
                    AT_START => scanner.opens(b'{', b'}')?,
                    _ => scanner.closes(b'}')?,
                };
                if is_over {
                    return Ok(());
                }
                let name = scanner.key()?;
                let Some(key) = Key::named(name) else {
                    self.add_other(scanner.bytes, name, scanner.value(1)?.end);
                    after = AFTER_OTHER;
                    continue;
                };
                scanner.peek()?;
                *habit = Gap::new(scanner.bytes, start..scanner.at, key);
                key
            };
            let value = scanner.value(1)?;
            after = key as usize;
            self.known[after] = value.start as u32..value.end as u32;
        }
    }

    #[inline(never)]
    fn add_other(&mut self, bytes: &[u8], key: &[u8], end: usize) {
        let start = key.as_ptr().addr() - bytes.as_ptr().addr() - 1;
        self.needs_sorting_out |= matches!(key, b"id2" | b"bind_id");
        if self.others.is_empty() {
            self.others.start = start as u32;
        } else {
            self.needs_sorting_out |= bytes[self.others.end as usize..start].trim_ascii() != b",";
        }
        self.others.end = end as u32;
    }

    #[inline]
    pub(super) fn has(&self, key: Key) -> bool {
        !self.known[key as usize].is_empty()
    }

    #[inline]
    pub(super) fn value<'j>(&self, key: Key, json: &'j [u8]) -> &'j [u8] {
        part(json, &self.known[key as usize])
    }

    #[inline]
    pub(super) fn others<'j>(&self, json: &'j [u8]) -> &'j [u8] {
        part(json, &self.others)
    }
}

#[inline]
fn part<'j>(json: &'j [u8], span: &Span) -> &'j [u8] {
    &json[span.start as usize..span.end as usize]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_earlier_events_looked_like_changes_nothing_that_is_found() {
        let (mut random, mut habits) = (fastrand::Rng::with_seed(1), Habits::default());
        let keys = ["ph", "ts", "tid", "tids", "name", "args", "id2"];
        let values = ["1", "12.5", r#""X""#, r#"{"ts": [1]}"#, "NaN", "?"];
        let spaces = ["", "", "", "", " ", "\n    ", "              "];
        for _ in 0..20_000 {
            let count = random.usize(0..6);
            let mut pick = |of: &[&'static str]| of[random.usize(..of.len())];
            let mut member = |_| {
                let [before, between] = [pick(&spaces), pick(&spaces)];
                format!(r#"{before}"{}":{between}{}"#, pick(&keys), pick(&values))
            };
            let members: Vec<_> = (0..count).map(&mut member).collect();
            let mut text = format!("{{{}}},{:20}", members.join(","), "");
            text.truncate(random.usize(0..3 * text.len()));
            let found = |habits: &mut Habits| {
                let (mut fields, mut scanner) = (Fields::default(), Scanner::new(text.as_bytes()));
                fields.fill(&mut scanner, habits)?;
                let Fields { known, others, needs_sorting_out } = fields;
                Ok::<_, Stop>((known, others, needs_sorting_out, scanner.at, scanner.lax))
            };
            assert_eq!(found(&mut habits), found(&mut Habits::default()), "{text}");
        }
    }
}
