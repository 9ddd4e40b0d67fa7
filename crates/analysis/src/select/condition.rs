//! One `--where KEY=VALUE`.

use crate::merged::{Entry, Merged, thread_name};
use std::borrow::Cow;
use std::str::FromStr;

/// The keys that are no arguments.
pub(crate) const OWN_KEYS: [&str; 12] = [
    "name", "op", "category", "rank", "stream", "device", "step", "kind", "role", "track", "pid",
    "tid",
];

/// A key, and the value that an event must have for it.
#[derive(Clone, Debug)]
pub struct Condition {
    pub(super) key: String,
    pub(super) value: String,
}

impl FromStr for Condition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('=').filter(|(key, _)| !key.trim().is_empty());
        let (key, value) = parts.ok_or("give a key and a value, as in name=gemm")?;
        Ok(Self { key: key.trim().into(), value: value.into() })
    }
}

impl Condition {
    /// That an event is in this step.
    pub fn step(number: i64) -> Self {
        Self { key: "step".into(), value: number.to_string() }
    }

    /// Values are compared as text, but `7` is also `7.0`, and `[1, 2]` is `[1,2]`.
    pub(super) fn accepts(&self, found: &str) -> bool {
        let wanted = self.value.trim();
        let is_float = |text: &str| text.contains(['.', 'e', 'E']);
        let same_number = || wanted.parse::<f64>().is_ok_and(|it| found.parse() == Ok(it));
        let dense = |text: &str| text.replace(' ', "");
        found == self.value
            || found.trim() == wanted
            || wanted.strip_prefix('"').and_then(|it| it.strip_suffix('"')) == Some(found)
            || ((is_float(wanted) || is_float(found)) && same_number())
            || (wanted.starts_with(['[', '{']) && dense(wanted) == dense(found))
    }
}

/// What an event has for `key`, as text. An argument stands in for an own key with no value.
pub(super) fn value_of<'a>(merged: &Merged, entry: &'a Entry, key: &str) -> Option<Cow<'a, str>> {
    let (event, line) = (&entry.item.event, &merged.layout.lines[entry.line]);
    let own: Option<Cow<str>> = match key {
        "name" => Some(event.name().into()),
        "category" => Some(event.category().into()),
        "op" => entry.device_op().map(Cow::from),
        "rank" => merged.layout.processes[line.process].rank.map(|it| it.to_string().into()),
        "step" => entry.step.map(|it| it.to_string().into()),
        "stream" => entry.stream(),
        "device" => entry.device(),
        "kind" => Some(entry.kind().label().into()),
        "role" => Some(entry.item.role.label().into()),
        "track" => {
            Some(line.name.clone().unwrap_or_else(|| thread_name(&entry.row.track.tid)).into())
        }
        "pid" => Some(entry.row.track.pid.to_string().into()),
        "tid" => Some(entry.row.track.tid.to_string().into()),
        _ => None,
    };
    own.or_else(|| entry.argument(key))
}
