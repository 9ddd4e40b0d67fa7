//! `--slowest`: single slices, with what they were inside, what launched them and what they held.

use crate::answers::{Member, Subject};
use crate::content::shortened;
use crate::json::strict;
use crate::timeline::{Lineage, Place, Work, times::Row};
use crate::units::Nanos;
use anyhow::{Result, bail};
use debugcaps_core::backend::nearest;
use debugcaps_trace::model::Kind;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Value, json};
use std::cmp::Reverse;

/// One slice.
#[derive(Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/report-json.md")]
pub struct Instance {
    pub name: String,
    pub track: Kind,
    #[serde(flatten)]
    pub member: Member,
    pub pid: Value,
    pub tid: Value,
    pub step: Option<i64>,
    pub start_ns: Nanos,
    pub duration_ns: Nanos,
    pub self_ns: Nanos,
    pub args: Value,
    pub op: Option<String>,
    pub stack: Vec<String>,
    pub parts: Vec<Part>,
}

/// The children of one name, or the kernels of one name that a slice launched.
#[derive(Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/report-json.md")]
pub struct Part {
    pub name: String,
    pub track: Kind,
    pub count: u64,
    pub total_ns: Nanos,
}

/// A name that was copied from a table may end where it was cut.
pub(super) fn wanted(name: &str) -> &str {
    name.trim().trim_end_matches('…')
}

pub(super) struct Slowest {
    name: String,
    most: usize,
    instances: Vec<Instance>,
}

impl Slowest {
    pub(super) fn new((name, most): (String, usize)) -> Self {
        Self { name: wanted(&name).into(), most, instances: Vec::new() }
    }

    /// Slices with the very name hide those that only hold it.
    fn keep_best<T>(&self, all: &mut Vec<T>, is_exact: impl Fn(&T) -> bool) {
        if all.iter().any(&is_exact) {
            all.retain(is_exact);
        }
        all.truncate(self.most);
    }

    pub(super) fn add(&mut self, subject: &Subject) {
        let (lineage, timeline) = (&subject.lineage, subject.lineage.timeline);
        let names = timeline.names.iter().filter(|(_, text)| text.contains(&self.name));
        let is_exact: FxHashMap<_, _> =
            names.map(|(name, text)| (name, text.trim() == self.name)).collect();
        let places = (0..timeline.tracks.len() as u32).flat_map(|track| lineage.places(track));
        let matches = |it: &Place| {
            is_exact.contains_key(&lineage.slice(*it).name) && subject.is_selected(*it)
        };
        let mut places: Vec<_> = places.filter(matches).collect();
        places.sort_by_key(|it| Reverse(lineage.slice(*it).duration()));
        self.keep_best(&mut places, |it| is_exact[&lineage.slice(*it).name]);

        let (mut parts, mut self_times) = (parts(&places, lineage), FxHashMap::default());
        let mut all = std::mem::take(&mut self.instances);
        for place in places {
            let times = self_times
                .entry(place.track)
                .or_insert_with(|| lineage.track(place.track).self_times());
            let parts = parts.remove(&place).unwrap_or_default();
            all.push(Instance::new(place, times[place.index as usize], parts, subject));
        }
        all.sort_by_cached_key(|it| (Reverse(it.duration_ns), it.member.clone(), it.start_ns));
        self.keep_best(&mut all, |it| it.name.trim() == self.name);
        self.instances = all;
    }

    pub(super) fn finish(self, names: &[Row]) -> Result<Vec<Instance>> {
        if self.instances.is_empty() {
            let guess = nearest(&self.name, names.iter().map(|row| row.name.as_str()));
            let guess = guess.first().map(|name| format!("Did you mean {}? ", shortened(name)));
            let (name, guess) = (self.name, guess.unwrap_or_default());
            bail!("no slice has {name} in its name. {guess}--top 0 lists all names");
        }
        Ok(self.instances)
    }
}

impl Instance {
    fn new(place: Place, self_ns: Nanos, parts: Vec<Part>, subject: &Subject) -> Self {
        let lineage = &subject.lineage;
        let (slice, track, launch) =
            (lineage.slice(place), lineage.track(place.track), lineage.launch(place));
        let mut args = Vec::new();
        strict::rewrite(lineage.timeline.arguments(slice), &mut args);
        let op = (track.kind == Kind::Device).then(|| lineage.op(Work { place, launch })).flatten();
        Self {
            name: lineage.name(place).into(),
            track: track.kind,
            member: subject.member(place.track),
            pid: json!(track.pid),
            tid: json!(track.tid),
            step: lineage.step(place),
            start_ns: subject.since_start(slice.start),
            duration_ns: slice.duration(),
            self_ns,
            args: serde_json::from_slice(&args).unwrap_or(json!({})),
            op: op.map(String::from),
            stack: launch.or(lineage.parent(place)).map(|it| lineage.stack(it)).unwrap_or_default(),
            parts,
        }
    }
}

/// The parts of each of `wholes`, the longest first.
fn parts(wholes: &[Place], lineage: &Lineage) -> FxHashMap<Place, Vec<Part>> {
    let mut sums: FxHashMap<_, FxHashMap<_, (u64, Nanos)>> =
        wholes.iter().map(|place| (*place, FxHashMap::default())).collect();
    let mut add = |whole: Place, part: Place| {
        if let Some(sums) = sums.get_mut(&whole) {
            let key = (lineage.track(part.track).kind, lineage.name(part));
            let (count, total) = sums.entry(key).or_default();
            (*count, *total) = (*count + 1, total.saturating_add(lineage.slice(part).duration()));
        }
    };
    let tracks: std::collections::BTreeSet<_> = wholes.iter().map(|it| it.track).collect();
    for place in tracks.into_iter().flat_map(|track| lineage.places(track)) {
        if let Some(parent) = lineage.parent(place) {
            add(parent, place);
        }
    }
    for work in lineage.work() {
        for whole in work.launch.into_iter().flat_map(|launch| lineage.outwards(launch)) {
            add(whole, work.place);
        }
    }
    let listed = |sums: FxHashMap<(Kind, &str), (u64, Nanos)>| {
        let part = |((track, name), (count, total_ns)): ((_, &str), _)| Part {
            name: name.into(),
            track,
            count,
            total_ns,
        };
        let mut parts: Vec<_> = sums.into_iter().map(part).collect();
        parts.sort_by(|a, b| (b.total_ns, &a.name).cmp(&(a.total_ns, &b.name)));
        parts
    };
    sums.into_iter().map(|(place, sums)| (place, listed(sums))).collect()
}
