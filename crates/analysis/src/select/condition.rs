//! One `--where KEY=VALUE`.

use super::key::{Key, Value, plain_number};
use std::str::FromStr;

/// A key, and the value that an event must have for it.
#[derive(Clone, Debug)]
pub struct Condition {
    pub(super) key: Key,
    /// As it was typed.
    pub(super) value: String,
    /// What it may mean: without the spaces or quotes around it, or those in a list.
    spellings: Vec<String>,
    pub(super) number: Option<i64>,
}

impl FromStr for Condition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('=').filter(|(key, _)| !key.trim().is_empty());
        let (key, value) = parts.ok_or("give a key and a value, as in name=gemm")?;
        Ok(Self::new(key.trim(), value))
    }
}

impl Condition {
    /// That an event is in this step.
    pub fn step(number: i64) -> Self {
        Self::new("step", &number.to_string())
    }

    fn new(key: &str, value: &str) -> Self {
        let trimmed = value.trim();
        let plain = plain_number(trimmed.into()).into_owned();
        let number = plain.parse().ok();
        let mut spellings = vec![value.to_owned(), trimmed.to_owned(), plain];
        let unquoted = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        spellings.extend(unquoted.map(String::from));
        spellings.extend(trimmed.starts_with(['[', '{']).then(|| trimmed.replace(' ', "")));
        spellings.dedup();
        Self { key: Key::new(key), value: value.into(), spellings, number }
    }

    #[inline]
    pub(super) fn accepts(&self, found: &Value) -> bool {
        match found {
            Value::Number(number) => self.number == Some(*number),
            _ => self.accepts_text(&found.text()),
        }
    }

    pub(super) fn accepts_text(&self, found: &str) -> bool {
        let is_list = found.starts_with(['[', '{']);
        self.spellings.iter().any(|wanted| {
            wanted == found
                || wanted == found.trim()
                || (is_list && *wanted == found.replace(' ', ""))
        })
    }
}
