//! `--group-by`: times by any keys.

use crate::answers::Subject;
use crate::json::{strict, text};
use crate::merged::thread_name;
use crate::producers;
use crate::select::OWN_KEYS;
use crate::tally::{Figures, Tally};
use crate::timeline::{Lineage, Place, Work};
use crate::units::Nanos;
use anyhow::{Result, bail};
use debugcaps_trace::model::Kind;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Map, Value, json};

/// The slices of one kind of track that agree in all the keys.
#[derive(Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/report-json.md")]
pub struct Group {
    pub keys: Map<String, Value>,
    pub track: Kind,
    #[serde(flatten)]
    pub figures: Figures,
}

pub(super) struct Groups<'a> {
    keys: &'a [String],
    tallies: FxHashMap<(Kind, Vec<Value>), Tally>,
}

impl<'a> Groups<'a> {
    pub(super) fn new(keys: &'a [String]) -> Self {
        Self { keys, tallies: FxHashMap::default() }
    }

    pub(super) fn add(&mut self, subject: &Subject) {
        if self.keys.is_empty() {
            return;
        }
        let lineage = &subject.lineage;
        let mut groups = FxHashMap::<_, (Vec<Nanos>, Nanos)>::default();
        for (number, track) in (0..).zip(&lineage.timeline.tracks) {
            for (place, own) in lineage.places(number).zip(track.self_times()) {
                if subject.is_selected(place) {
                    let value = |key: &String| value_of(key, place, lineage).unwrap_or_default();
                    let values: Vec<_> = self.keys.iter().map(value).collect();
                    let (durations, sum) = groups.entry((track.kind, values)).or_default();
                    durations.push(lineage.slice(place).duration());
                    *sum = sum.saturating_add(own);
                }
            }
        }
        for (key, (mut durations, own)) in groups {
            self.tallies.entry(key).or_default().add(&mut durations, own, subject.is_only_file);
        }
    }

    /// A kind of track that lacks a key is left out, as the host's is for `op`.
    pub(super) fn finish(&self) -> Result<Vec<Group>> {
        let mut has = vec![[false; Kind::ALL.len()]; self.keys.len()];
        for (kind, values) in self.tallies.keys() {
            for (has, value) in has.iter_mut().zip(values) {
                has[*kind as usize] |= !value.is_null();
            }
        }
        if let Some((key, _)) = self.keys.iter().zip(&has).find(|(_, has)| !has.contains(&true)) {
            bail!(
                "no slice has the key {key}. A key is {}, or an argument's, which --slowest NAME shows",
                OWN_KEYS.join(", ")
            );
        }
        let has_all = |kind: Kind| has.iter().all(|has| has[kind as usize]);
        let is_kept = |kind| has_all(kind) || !Kind::ALL.into_iter().any(has_all);
        let group = |((track, values), tally): (&(Kind, Vec<Value>), &Tally)| Group {
            keys: self.keys.iter().cloned().zip(values.iter().cloned()).collect(),
            track: *track,
            figures: tally.figures(),
        };
        let mut groups: Vec<_> =
            self.tallies.iter().filter(|it| is_kept(it.0.0)).map(group).collect();
        groups.sort_by_cached_key(|group| json!(group.keys).to_string());
        Ok(groups)
    }
}

/// What a slice has for one of `--where`'s keys. A kernel also has the arguments of its op.
fn value_of(key: &str, place: Place, lineage: &Lineage) -> Option<Value> {
    let (track, catalog) = (lineage.track(place.track), &lineage.timeline.catalog);
    let row = catalog.rows.get(place.track as usize);
    let argument = |place| {
        let mut json = Vec::new();
        strict::rewrite(lineage.argument(place, key)?, &mut json);
        Some(serde_json::from_slice(&json).unwrap_or_else(|_| text(&json).into()))
    };
    let number_or_text = |it: String| it.parse::<i64>().map_or(it.into(), Value::from);
    let is_device = track.kind == Kind::Device;
    let own = match key {
        "name" => Some(lineage.name(place).into()),
        "op" if is_device => {
            lineage.op(Work { place, launch: lineage.launch(place) }).map(Value::from)
        }
        "op" => return None,
        "rank" => lineage.rank(place.track).map(Value::from),
        "step" => lineage.step(place).map(Value::from),
        "stream" if is_device => {
            argument(place).or_else(|| row?.facts.stream.clone().map(number_or_text))
        }
        "device" if is_device => {
            argument(place).or_else(|| producers::device(catalog, row?).map(number_or_text))
        }
        "kind" => Some(track.kind.label().into()),
        "role" => Some(lineage.slice(place).role().label().into()),
        "track" => track.name.clone().or(track.tid.as_ref().map(thread_name)).map(Value::from),
        "pid" => Some(json!(track.pid)),
        "tid" => Some(json!(track.tid)),
        _ => None,
    };
    own.or_else(|| argument(place)).or_else(|| argument(lineage.op_around(lineage.launch(place)?)?))
}
