//! JSON text, looked into without building it.

pub(crate) mod mend;
mod object;
pub(crate) mod scan;
pub(crate) mod strict;
pub(crate) mod window;

pub(crate) use object::Object;

use scan::Scanner;
use serde_json::Value;
use std::borrow::Cow;

/// Gives `member` each key of a strict JSON object and its value, both as they are written.
/// Anything but an object has no members.
pub(crate) fn members<'a>(object: &'a [u8], mut member: impl FnMut(&'a [u8], &'a [u8])) {
    let _ = Scanner::new(object).object(0, |key, value| member(key, &object[value]));
}

/// Gives `item` each item of a strict JSON array, as it is written.
pub(crate) fn items<'a>(array: &'a [u8], mut item: impl FnMut(&'a [u8])) {
    let mut scanner = Scanner::new(array);
    let mut is_open = scanner.expect(b'[').is_ok() && scanner.peek() != Ok(b']');
    while is_open && let Ok(value) = scanner.value(0) {
        item(&array[value]);
        is_open = scanner.closes(b']') == Ok(false);
    }
}

/// The value of `key` in a strict JSON object, as it is written.
pub(crate) fn member<'a>(object: &'a [u8], key: &str) -> Option<&'a [u8]> {
    // The shortest object that has it is `{"key":0}`.
    if object.len() < key.len() + 6 {
        return None;
    }
    let mut found = None;
    members(object, |candidate, value| {
        let may_be_escaped = candidate.len() > key.len() && candidate.contains(&b'\\');
        if candidate == key.as_bytes() || (may_be_escaped && key_text(candidate) == key) {
            found = Some(value);
        }
    });
    found
}

/// The whole number under `key`, whether or not it is in quotes.
pub(crate) fn integer(object: &[u8], key: &str) -> Option<i64> {
    text(member(object, key)?).parse().ok()
}

/// Appends a member whose key and value are as [`members`] gives them.
pub(crate) fn push_member(out: &mut Vec<u8>, key: &[u8], value: &[u8]) {
    if !matches!(out.last(), None | Some(b'{')) {
        out.push(b',');
    }
    for part in [b"\"", key, b"\":", value] {
        out.extend_from_slice(part);
    }
}

/// A JSON string's text, or any other value as it is written.
#[inline]
pub(crate) fn text(json: &[u8]) -> Cow<'_, str> {
    match utf8(json) {
        Cow::Borrowed(bytes) => str::from_utf8(bytes).unwrap_or_default().into(),
        Cow::Owned(bytes) => String::from_utf8(bytes).unwrap_or_default().into(),
    }
}

/// As [`text`], for where bytes will do.
#[inline(always)]
pub(crate) fn utf8(json: &[u8]) -> Cow<'_, [u8]> {
    let content = unquoted(json);
    if content.contains(&b'\\')
        && let Ok(text) = serde_json::from_slice::<String>(json)
    {
        return text.into_bytes().into();
    }
    content.into()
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

/// A value for people: a string without its quotes, and nothing for `null`.
pub fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        value => value.to_string(),
    }
}
