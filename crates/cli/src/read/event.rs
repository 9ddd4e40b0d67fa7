//! One event of a Chrome trace. Its fields stay JSON text until somebody asks for them.

use super::scan::{Scanner, Stop};
use crate::units::{self, Nanos};
use serde::Serialize;
use serde_json::Value;
use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

/// An event in strict JSON, whatever state it was in on disk.
pub(crate) struct Event<'a> {
    /// The Chrome phase: `X` is a slice, `i` an instant, `C` a counter.
    pub(crate) phase: u8,
    /// The time. Only metadata and phases that we do not know may lack one.
    pub(crate) ts: Option<Nanos>,
    /// The length of a slice.
    pub(crate) dur: Option<Nanos>,
    /// Its place among the file's sound events.
    pub(crate) ordinal: u32,
    /// The whole object.
    pub(crate) json: &'a [u8],
    fields: &'a Fields,
}

/// Where the values of the well-known keys are in an event. An absent one is empty.
#[derive(Default)]
pub(super) struct Fields {
    ph: Range<usize>,
    ts: Range<usize>,
    dur: Range<usize>,
    name: Range<usize>,
    cat: Range<usize>,
    pid: Range<usize>,
    tid: Range<usize>,
    args: Range<usize>,
    id: Range<usize>,
}

impl Fields {
    #[inline]
    pub(super) fn scan(scanner: &mut Scanner) -> Result<Self, Stop> {
        let mut fields = Self::default();
        scanner.object(0, |key, value| match key {
            b"ph" => fields.ph = value,
            b"ts" => fields.ts = value,
            b"dur" => fields.dur = value,
            b"name" => fields.name = value,
            b"cat" => fields.cat = value,
            b"pid" => fields.pid = value,
            b"tid" => fields.tid = value,
            b"args" => fields.args = value,
            b"id" | b"id2" | b"bind_id" => fields.id = value,
            _ => {}
        })?;
        Ok(fields)
    }

    pub(super) fn has_phase(&self) -> bool {
        !self.ph.is_empty()
    }
}

impl<'a> Event<'a> {
    /// The event, or what is wrong with it.
    #[inline]
    pub(super) fn new(
        json: &'a [u8],
        fields: &'a Fields,
        ordinal: u32,
    ) -> Result<Self, &'static str> {
        let phase = match json[fields.ph.clone()] {
            [b'"', phase, b'"'] => phase,
            [b'"', _, _, ..] => b'?',
            _ => return Err("an event has no \"ph\""),
        };
        let ts = units::parse_micros(unquoted(&json[fields.ts.clone()]));
        if ts.is_none() && b"XBEiIRCbenSTpFstf".contains(&phase) {
            return Err(if fields.ts.is_empty() {
                "an event has no \"ts\""
            } else {
                "an event's \"ts\" is not a time in microseconds"
            });
        }
        let dur = units::parse_micros(unquoted(&json[fields.dur.clone()]));
        Ok(Self { phase, ts, dur, ordinal, json, fields })
    }

    /// The name, or nothing.
    pub(crate) fn name(&self) -> Cow<'a, str> {
        text(&self.json[self.fields.name.clone()])
    }

    /// The category as it is written. Ours is the name of the crate that made the event.
    pub(crate) fn category(&self) -> &'a [u8] {
        unquoted(&self.json[self.fields.cat.clone()])
    }

    pub(crate) fn pid(&self) -> Id {
        Id::new(&self.json[self.fields.pid.clone()])
    }

    pub(crate) fn tid(&self) -> Id {
        Id::new(&self.json[self.fields.tid.clone()])
    }

    /// What ties the parts of an arrow, an async slice or a counter together, without its quotes.
    pub(crate) fn id(&self) -> &'a [u8] {
        let mut id = &self.json[self.fields.id.clone()];
        members(id, |_, value| id = value);
        unquoted(id)
    }

    /// Whether the id is an `id2` of that reach, which is `local` or `global`.
    pub(crate) fn id_is(&self, reach: &str) -> bool {
        member(&self.json[self.fields.id.clone()], reach).is_some()
    }

    /// The arguments, parsed anew at each call. `Null` if there are none.
    pub(crate) fn args(&self) -> Value {
        serde_json::from_slice(self.args_json()).unwrap_or_default()
    }

    /// The arguments as JSON text, or nothing.
    pub(crate) fn args_json(&self) -> &'a [u8] {
        &self.json[self.fields.args.clone()]
    }
}

/// A process or thread id.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
pub(crate) enum Id {
    /// One that every viewer takes. `"7"` is 7, and a missing id is 0.
    Number(u32),
    /// Any other: a word, or a number that is negative or huge.
    Text(Box<str>),
}

impl Id {
    #[inline]
    fn new(json: &[u8]) -> Self {
        let digits = unquoted(json);
        let digits = digits.strip_suffix(b".0").unwrap_or(digits);
        let number = digits.iter().try_fold(0_i32, |number, &digit| {
            number.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)? as i32)
        });
        match number {
            Some(number) if json != b"\"\"" => Self::Number(number as u32),
            None if json == b"null" => Self::Number(0),
            _ => Self::Text(text(json).into()),
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// Gives `member` each key of a strict JSON object and its value, both as they are written.
/// Anything but an object has no members.
pub(crate) fn members<'a>(object: &'a [u8], mut member: impl FnMut(&'a [u8], &'a [u8])) {
    let _ = Scanner::new(object).object(0, |key, value| member(key, &object[value]));
}

/// The value of `key` in a strict JSON object, as it is written.
pub(crate) fn member<'a>(object: &'a [u8], key: &str) -> Option<&'a [u8]> {
    let mut found = None;
    members(object, |candidate, value| {
        if candidate == key.as_bytes() {
            found = Some(value);
        }
    });
    found
}

/// A JSON string's text, or any other value as it is written.
#[inline]
pub(crate) fn text(json: &[u8]) -> Cow<'_, str> {
    let content = unquoted(json);
    if content.contains(&b'\\')
        && let Ok(text) = serde_json::from_slice::<String>(json)
    {
        return text.into();
    }
    str::from_utf8(content).unwrap_or_default().into()
}

/// The text of a key that [`members`] gave.
pub(crate) fn key_text(key: &[u8]) -> Cow<'_, str> {
    if key.contains(&b'\\') {
        return text(&[b"\"", key, b"\""].concat()).into_owned().into();
    }
    text(key)
}

#[inline]
pub(crate) fn unquoted(json: &[u8]) -> &[u8] {
    if let [b'"', content @ .., b'"'] = json { content } else { json }
}
