//! The grammars behind `#[derive(Options)]`. Not public API.

use super::parse::{ParseError, SwitchValue, joined};
use crate::likeness::nearest;

/// One field of a `key=value` grammar for `T`.
pub struct Key<T> {
    /// As it is documented.
    pub name: &'static str,
    /// The value that the key alone stands for, if it names one.
    pub alone: Option<&'static str>,
    /// The syntax of its value.
    pub syntax: fn() -> String,
    /// Parses a value into the field.
    pub set: fn(&mut T, &str) -> Result<(), ParseError>,
    /// The field as text.
    pub get: fn(&T) -> String,
}

/// Names match in any case, and `-` matches `_`.
fn same_name(a: &str, b: &str) -> bool {
    let plain = |byte: u8| if byte == b'-' { b'_' } else { byte.to_ascii_lowercase() };
    a.len() == b.len() && (0..a.len()).all(|at| plain(a.as_bytes()[at]) == plain(b.as_bytes()[at]))
}

/// Finds `text` among the `names` of an enum's variants.
pub fn choose<T: SwitchValue>(text: &str, names: &[&str]) -> Result<usize, ParseError> {
    names.iter().position(|name| same_name(name, text)).ok_or_else(ParseError::expected::<T>)
}

/// The syntax of an enum.
pub fn one_of(names: &[&str]) -> String {
    format!("one of {}", joined(&mut names.iter().map(|name| name.to_string()), ", "))
}

/// Parses `key=value` pairs, starting from the default. A key that is repeated keeps its last
/// value, and a boolean's key alone means `key=on`.
pub fn parse<T: SwitchValue + Default>(text: &str, keys: &[Key<T>]) -> Result<T, ParseError> {
    let mut options = T::default();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let parsed = next_pair(&mut rest).and_then(|(name, value)| {
            let Some(key) = keys.iter().find(|key| same_name(key.name, name)) else {
                let nearest = nearest(name, keys.iter().map(|key| key.name));
                return Err(format!(
                    "there is no key {name:?}; the nearest is `{}`",
                    nearest.first().unwrap_or(&"")
                ));
            };
            let value = match value.or(key.alone) {
                Some(value) => value,
                None if (key.syntax)() == bool::syntax() => "on",
                None => return Err(format!("`{0}` needs a value, as in `{0}=…`", key.name)),
            };
            (key.set)(&mut options, value).map_err(|error| format!("`{}`: {error}", key.name))
        });
        parsed
            .map_err(|fault| ParseError::new(format!("{fault}. The grammar is {}", T::syntax())))?;
    }
    Ok(options)
}

/// Takes `key`, `key=value` or `key="some value"` from the start of `rest`.
#[inline]
fn next_pair<'a>(rest: &mut &'a str) -> Result<(&'a str, Option<&'a str>), String> {
    let (name, after) =
        rest.split_at(rest.find(|c: char| c == '=' || c.is_whitespace()).unwrap_or(rest.len()));
    let Some(attached) = after.trim_start().strip_prefix('=') else {
        *rest = after.trim_start();
        return Ok((name, None));
    };
    let start = attached.trim_start();
    let (value, after) = match start.chars().next() {
        Some(quote @ ('"' | '\'')) => start[1..]
            .split_once(quote)
            .ok_or_else(|| format!("the quote after `{name}=` is never closed"))?,
        // In `a= b=1`, the value of `a` is empty.
        _ if start.len() < attached.len()
            && start.split_whitespace().next().is_some_and(|word| word.contains('=')) =>
        {
            ("", start)
        }
        _ => match start.split_at(unquoted_length(start)) {
            (value, _) if value.contains('=') => {
                return Err(format!(
                    "`{name}={value}` holds a second `=`; put a space between keys, or the value in quotes"
                ));
            }
            parts => parts,
        },
    };
    *rest = after.trim_start();
    Ok((name, Some(value)))
}

/// A value ends at a space, unless that is next to a comma as in `passes=a, b`.
#[inline]
fn unquoted_length(text: &str) -> usize {
    let mut end = 0;
    loop {
        end += text[end..].find(char::is_whitespace).unwrap_or(text.len() - end);
        let next = text[end..].trim_start();
        let word = next.split_whitespace().next().unwrap_or("=");
        if word.contains('=') || !(text[..end].ends_with(',') || word.starts_with(',')) {
            return end;
        }
        end = text.len() - next.len();
    }
}

/// The syntax of a `key=value` grammar.
pub fn syntax<T>(keys: &[Key<T>]) -> String {
    let keys: Vec<_> =
        keys.iter().map(|key| format!("{}=<{}>", key.name, (key.syntax)())).collect();
    format!("space-separated keys: {}", keys.join(" "))
}

/// The keys that differ from the default.
pub fn to_text<T: Default>(options: &T, keys: &[Key<T>]) -> String {
    let default = T::default();
    let changed = keys
        .iter()
        .map(|key| (key, (key.get)(options)))
        .filter(|(key, text)| *text != (key.get)(&default));
    let pairs = changed.map(|(key, text)| {
        let is_plain =
            !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || "\"'=".contains(c));
        // A text with both kinds of quote can only have been written in neither.
        let quote = if is_plain || (text.contains('"') && text.contains('\'')) {
            ""
        } else if text.contains('"') {
            "'"
        } else {
            "\""
        };
        format!("{}={quote}{text}{quote}", key.name)
    });
    pairs.collect::<Vec<_>>().join(" ")
}
