//! What a trace holds besides its events.

use super::damage::Damage;
use std::collections::BTreeMap;

/// What a trace holds besides its events.
#[derive(Clone, Default)]
pub struct Document {
    /// The other members of the outer object, with their values as strict JSON.
    pub fields: BTreeMap<String, Vec<u8>>,
    /// What was wrong with it.
    pub damage: Damage,
}

impl Document {
    pub(super) fn set(&mut self, key: &str, value: impl Into<serde_json::Value>) {
        self.fields.insert(key.into(), value.into().to_string().into());
    }

    /// Takes a member of the outer object, of which traces that were joined each have their own.
    pub(super) fn add(&mut self, key: String, mut json: Vec<u8>) {
        // What is left of a damaged event. With it, an export would read as one event.
        if key == "ph" {
            return;
        }
        let differs = self.fields.get(&key).is_some_and(|earlier| *earlier != json);
        let trouble = match key.as_str() {
            "baseTimeNanoseconds" | "beginningOfTime" => "their times do not compare",
            "distributedInfo" => "their ranks are lost and their devices are mixed",
            _ => "",
        };
        if differs && !trouble.is_empty() {
            self.damage.note(format!(
                "it joins traces that differ in {key}, so {trouble}; give `debugcaps export` the separate files"
            ));
            if key == "distributedInfo" {
                json = b"null".into();
            }
        }
        self.fields.insert(key, json);
    }
}
