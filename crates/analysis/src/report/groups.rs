//! `--group-by`: times by any keys.

use crate::examined::Examined;
use crate::select::{Key, own_keys};
use crate::tally::{Figures, Tally};
use crate::timeline::Place;
use crate::units::Nanos;
use anyhow::{Result, bail};
use debugcaps_trace::model::Kind;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Map, Value};
use std::collections::BTreeMap;

/// The slices of one kind of track that agree in all the keys.
#[derive(Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/reference/report-json.md")]
pub struct Group {
    pub keys: Map<String, Value>,
    pub track: Kind,
    #[serde(flatten)]
    pub figures: Figures,
}

pub(super) struct Groups {
    keys: Vec<Key>,
    /// By the kind and the text of each value.
    tallies: BTreeMap<(Kind, Vec<u8>), (Vec<Value>, Tally)>,
}

/// One group's slices in one file.
#[derive(Default)]
struct Slices {
    values: Vec<Value>,
    durations: Vec<Nanos>,
    self_time: Nanos,
}

impl Groups {
    pub(super) fn new(keys: Vec<Key>) -> Self {
        Self { keys, tallies: BTreeMap::new() }
    }

    pub(super) fn add(&mut self, file: &Examined) -> Result<()> {
        if self.keys.is_empty() {
            return Ok(());
        }
        let layout = &file.timeline.layout;
        // A replay comes to each track's slices in the order of these.
        let mut self_times: Vec<_> =
            file.selected_tracks().iter().map(|track| track.self_times().into_iter()).collect();
        let mut groups: [FxHashMap<Vec<u8>, Slices>; Kind::ALL.len()] = Default::default();
        let mut texts = Vec::new();
        file.trace(self.keys.iter().any(Key::needs_lineage), |traced| {
            let place = Place::at(traced.position);
            if !traced.is_slice() || !file.is_selected(place) {
                return;
            }
            let self_time = self_times[place.track.0 as usize].next().unwrap_or(0);
            if !traced.role.is_work() {
                return;
            }
            let values = || self.keys.iter().map(|key| key.value(traced, layout));
            texts.clear();
            // No UTF-8 has these two bytes.
            for value in values() {
                texts.extend(value.as_ref().map(|value| value.text()).unwrap_or_default().bytes());
                texts.push(if value.is_some() { 0xfe } else { 0xff });
            }
            let of_kind = &mut groups[traced.kind() as usize];
            if !of_kind.contains_key(&texts) {
                let values = values().map(|value| value.map_or(Value::Null, |one| one.to_json()));
                of_kind.insert(
                    texts.clone(),
                    Slices { values: values.collect(), ..Slices::default() },
                );
            }
            if let Some(slices) = of_kind.get_mut(&texts) {
                slices.durations.push(file.timeline[place].duration());
                slices.self_time = slices.self_time.saturating_add(self_time);
            }
        })?;
        for (kind, of_kind) in Kind::ALL.into_iter().zip(groups) {
            for (texts, Slices { values, mut durations, self_time }) in of_kind {
                let (_, tally) =
                    self.tallies.entry((kind, texts)).or_insert((values, Tally::default()));
                tally.add(&mut durations, self_time, file.is_only_file());
            }
        }
        Ok(())
    }

    /// A kind of track that lacks a key is left out, as the host's is for `op`.
    pub(super) fn finish(&self) -> Result<Vec<Group>> {
        let kinds_with = |key: usize| {
            let mut kinds = [false; Kind::ALL.len()];
            for ((kind, _), (values, _)) in &self.tallies {
                kinds[*kind as usize] |= !values[key].is_null();
            }
            kinds
        };
        let kinds: Vec<_> = (0..self.keys.len()).map(kinds_with).collect();
        if let Some((key, _)) =
            self.keys.iter().zip(&kinds).find(|(_, kinds)| !kinds.contains(&true))
        {
            bail!(
                "no slice has the key {}. A key is {}, or an argument's, which --slowest NAME shows",
                key.name,
                own_keys()
            );
        }
        let has_all = |kind: Kind| kinds.iter().all(|kinds| kinds[kind as usize]);
        let is_kept = |kind| has_all(kind) || !Kind::ALL.into_iter().any(has_all);
        let kept = self.tallies.iter().filter(|((kind, _), _)| is_kept(*kind));
        let groups = kept.map(|((kind, _), (values, tally))| Group {
            keys: self
                .keys
                .iter()
                .map(|key| key.name.clone())
                .zip(values.iter().cloned())
                .collect(),
            track: *kind,
            figures: tally.figures(),
        });
        Ok(groups.collect())
    }
}
