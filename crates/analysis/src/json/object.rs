//! A JSON object, written a member at a time.

use debugcaps_trace::model::push_text;
use serde::Serialize;

/// It is no text at all while it has no member.
#[derive(Default)]
pub(crate) struct Object(Vec<u8>);

impl Object {
    /// Adds a member, unless its value is `null`.
    pub(crate) fn add(&mut self, key: &str, value: impl Serialize) {
        let start = self.0.len();
        push_text(&mut self.0, key);
        self.0.push(b':');
        if serde_json::to_writer(&mut self.0, &value).is_err() || self.0.ends_with(b":null") {
            return self.0.truncate(start);
        }
        self.0.push(b'}');
        match start {
            0 => self.0.insert(0, b'{'),
            _ => self.0[start - 1] = b',',
        }
    }

    pub(crate) fn json(&self) -> &[u8] {
        &self.0
    }
}
