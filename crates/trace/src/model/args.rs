//! An event's arguments, which stay as their reader found them until somebody asks.

use super::label::{Label, push_text};
use crate::Value;
use std::borrow::Cow;
use std::io::Write;

/// Typed values, each under a key.
#[derive(Clone, Copy)]
pub enum Args<'a> {
    /// A strict JSON object, or nothing.
    Json(&'a [u8]),
    /// Values as a journal holds them, for the keys of a label.
    Packed(&'a Label, &'a [u8]),
}

impl<'a> Args<'a> {
    /// No arguments.
    pub const NONE: Self = Self::Json(b"");

    /// They as a JSON object, or nothing.
    #[inline]
    pub fn json(&self) -> Cow<'a, [u8]> {
        match *self {
            Self::Json(json) => json.into(),
            Self::Packed(..) => {
                let mut json = Vec::new();
                self.push_json(&mut json);
                json.into()
            }
        }
    }

    /// Appends what [`json`](Self::json) gives.
    #[inline]
    pub fn push_json(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Json(json) => out.extend_from_slice(json),
            Self::Packed(label, values) => {
                push_object(out, label.arguments(values));
            }
        }
    }

    /// Whether it is plain, without decoding, that there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Json(json) => json.is_empty(),
            Self::Packed(label, values) => values.is_empty() && !label.has_values(),
        }
    }
}

/// Appends an object of the values that are present, if any is. The keys are JSON strings.
#[inline]
pub(crate) fn push_object<'a>(
    out: &mut Vec<u8>,
    members: impl Iterator<Item = (&'a [u8], Value<'a>)>,
) {
    let mut separator = b'{';
    for (key, value) in members.filter(|(_, value)| !matches!(value, Value::Absent)) {
        out.push(std::mem::replace(&mut separator, b','));
        out.extend_from_slice(key);
        out.push(b':');
        push_json(out, value);
    }
    if separator == b',' {
        out.push(b'}');
    }
}

/// Appends a value as it appears in an argument.
#[inline]
pub fn push_json(out: &mut Vec<u8>, value: Value<'_>) {
    // Writing to a `Vec` cannot fail.
    match value {
        Value::Unsigned(number) => out.extend(itoa::Buffer::new().format(number).as_bytes()),
        Value::Signed(number) => out.extend(itoa::Buffer::new().format(number).as_bytes()),
        Value::Text(text) => push_text(out, text),
        Value::Bool(truth) => _ = write!(out, "{truth}"),
        Value::Address(address) => _ = write!(out, "\"{address:#x}\""),
        Value::F32(number) if number.is_finite() => _ = serde_json::to_writer(out, &number),
        Value::F32(number) => push_json(out, Value::F64(number.into())),
        Value::F64(number) if number.is_finite() => _ = serde_json::to_writer(out, &number),
        Value::F64(number) if number.is_nan() => push_text(out, "NaN"),
        Value::F64(number) => push_text(out, if number > 0.0 { "Infinity" } else { "-Infinity" }),
        Value::Absent => out.extend(b"null"),
    }
}
