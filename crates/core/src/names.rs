//! What the event macros work out about names and keys as they are compiled.

use crate::message::warn;
use debugcaps_trace::Site;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// How the targets of the `tracing` sink start. What it sends is on our timeline already.
#[cfg(feature = "layer")]
pub(crate) const OWN_TARGET: &str = "debugcaps::";

/// The first part of a module's path.
pub const fn crate_name(module: &'static str) -> &'static str {
    let mut length = 0;
    while length < module.len() && module.as_bytes()[length] != b':' {
        length += 1;
    }
    text(module.as_bytes().split_at(length).0)
}

/// `r#type` is the key `type`.
pub const fn unraw(key: &'static str) -> &'static str {
    if let [b'r', b'#', rest @ ..] = key.as_bytes() { text(rest) } else { key }
}

/// Text that was cut at an ASCII character.
const fn text(bytes: &'static [u8]) -> &'static str {
    if let Ok(text) = std::str::from_utf8(bytes) { text } else { "" }
}

/// Returns `keys`, or stops the build.
#[track_caller]
#[inline]
pub const fn checked_keys(keys: &'static [&'static str]) -> &'static [&'static str] {
    assert!(
        keys.len() <= Site::MAX_KEYS,
        "an event takes at most 32 arguments; add more with `guard.record`"
    );
    let mut rest = keys;
    while let [key, later @ ..] = rest {
        assert!(!contains(later, key.as_bytes()), "two arguments of this event have the same key");
        rest = later;
    }
    keys
}

/// A `const fn` has no `==` for text.
#[inline]
const fn contains(mut keys: &[&str], wanted: &[u8]) -> bool {
    while let [key, later @ ..] = keys {
        let (key, mut same) = (key.as_bytes(), 0);
        while key.len() == wanted.len() && same < key.len() && key[same] == wanted[same] {
            same += 1;
        }
        if same == key.len() && same == wanted.len() {
            return true;
        }
        keys = later;
    }
    false
}

/// Whether `name` holds `{}`, `{i}`, `{0}` or `{i:>3}`, as if it were meant for `format!`.
#[inline]
pub const fn is_format_string(name: &str) -> bool {
    let mut rest = name.as_bytes();
    loop {
        rest = match rest {
            [b'{', b'{', later @ ..] => later,
            [b'{', later @ ..] if ends_a_placeholder(later) => return true,
            [_, later @ ..] => later,
            [] => return false,
        };
    }
}

#[inline]
const fn ends_a_placeholder(mut rest: &[u8]) -> bool {
    while let [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | 0x80.., later @ ..] = rest {
        rest = later;
    }
    // A space after the colon is how people write a map, as in `{rows: 2}`.
    if let [b':', b'!'..=b'~', ..] = rest {
        while let [b'!'..=b'z', later @ ..] = rest {
            rest = later;
        }
    }
    matches!(rest, [b'}', ..])
}

/// For a literal name that [`is_format_string`].
pub fn explain_braces(is_explained: &AtomicBool, name: &str, file: &str, line: u32) {
    if is_explained.swap(true, Relaxed) {
        return;
    }
    warn(format_args!(
        "{file}:{line}: the name {name:?} is recorded as it stands, since a name is no format \
         string. Give the value as an argument, as in `\"layer\", i`, or write `format!({name:?})`. \
         If the braces are meant, put the name in a `const`"
    ));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_format_would_fill_in_is_a_placeholder() {
        for name in ["layer {i}", "{}", "a {0} b", "{shape:?}", "{:>3}", "{{{x}}}", "{größe:.2}"]
        {
            assert!(is_format_string(name), "{name}");
        }
        for name in ["", "plain", "{", "}{", "{{i}}", "{1, 2}", "{rows: 2}", r#"{"a":1}"#, "{i"] {
            assert!(!is_format_string(name), "{name}");
        }
    }
}
