//! `--slowest`: single slices, with what they were inside, what launched them and what they held.

use super::times::NameTimes;
use crate::content::shortened;
use crate::examined::{Examined, Member};
use crate::json::strict;
use crate::lineage::Lineage;
use crate::sorting::Arrange;
use crate::timeline::Place;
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
#[expect(missing_docs, reason = "the fields are the keys of docs/reference/report-json.md")]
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
#[expect(missing_docs, reason = "the fields are the keys of docs/reference/report-json.md")]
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

    pub(super) fn add(&mut self, file: &Examined) -> Result<()> {
        let timeline = &file.timeline;
        let names = timeline.names.iter().filter(|(_, text)| text.contains(&self.name));
        let is_exact: FxHashMap<_, _> =
            names.map(|(name, text)| (name, text.trim() == self.name)).collect();
        let name = |place: &Place| timeline.name_id(&timeline[*place]);
        let matches =
            |place: &Place| is_exact.contains_key(&name(place)) && file.is_selected(*place);
        let mut places: Vec<_> = timeline.work().filter(matches).collect();
        places.arrange_by_key(|place| Reverse(timeline[*place].duration()));
        self.keep_best(&mut places, |place| is_exact[&name(place)]);

        let mut parts = parts(&places, file);
        let mut self_times = FxHashMap::default();
        let mut all = std::mem::take(&mut self.instances);
        file.trace(true, |traced| {
            let place = Place::at(traced.position);
            if let Some(parts) = parts.remove(&place) {
                let times = self_times
                    .entry(place.track)
                    .or_insert_with(|| timeline[place.track].self_times());
                all.push(Instance::new(
                    place,
                    &traced.lineage,
                    times[place.index as usize],
                    parts,
                    file,
                ));
            }
        })?;
        all.arrange_by_key(|one| (Reverse(one.duration_ns), one.member.clone(), one.start_ns));
        self.keep_best(&mut all, |instance| instance.name.trim() == self.name);
        self.instances = all;
        Ok(())
    }

    pub(super) fn finish(self, names: &[NameTimes]) -> Result<Vec<Instance>> {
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
    fn new(
        place: Place,
        lineage: &Lineage,
        self_ns: Nanos,
        parts: Vec<Part>,
        file: &Examined,
    ) -> Self {
        let timeline = &file.timeline;
        let (slice, track) = (&timeline[place], &timeline[place.track]);
        let mut args = Vec::new();
        strict::rewrite(timeline.arguments(slice), &mut args);
        let above = lineage.launch.map(Place::at).or(timeline.parent(place));
        Self {
            name: timeline.name(slice).into(),
            track: track.kind,
            member: file.rank_of(track).member.clone(),
            pid: json!(track.pid),
            tid: json!(track.tid),
            step: lineage.step.map(|step| step.number),
            start_ns: timeline.since_start(slice.start),
            duration_ns: slice.duration(),
            self_ns,
            args: serde_json::from_slice(&args).unwrap_or(json!({})),
            op: lineage.op.as_deref().map(String::from),
            stack: above.map(|place| timeline.stack(place)).unwrap_or_default(),
            parts,
        }
    }
}

/// The parts of each of `wholes`, the longest first.
fn parts(wholes: &[Place], file: &Examined) -> FxHashMap<Place, Vec<Part>> {
    let timeline = &file.timeline;
    let mut sums: FxHashMap<_, FxHashMap<_, Part>> =
        wholes.iter().map(|place| (*place, FxHashMap::default())).collect();
    let mut add = |whole: Place, part: Place| {
        let Some(sums) = sums.get_mut(&whole) else { return };
        let (track, name) = (timeline[part.track].kind, timeline.name(&timeline[part]));
        let new = || Part { name: name.into(), track, count: 0, total_ns: 0 };
        let sum = sums.entry((track, name)).or_insert_with(new);
        sum.count += 1;
        sum.total_ns = sum.total_ns.saturating_add(timeline[part].duration());
    };
    let tracks: std::collections::BTreeSet<_> = wholes.iter().map(|whole| whole.track).collect();
    for place in timeline.work().filter(|place| tracks.contains(&place.track)) {
        if let Some(parent) = timeline.parent(place) {
            add(parent, place);
        }
    }
    for work in file.ranks.iter().flat_map(|rank| &rank.work) {
        for whole in work.launch.into_iter().flat_map(|launch| timeline.outwards(launch)) {
            add(whole, work.place);
        }
    }
    let listed = |sums: FxHashMap<_, Part>| {
        let mut parts: Vec<_> = sums.into_values().collect();
        parts.arrange_by(|a, b| (b.total_ns, &a.name).cmp(&(a.total_ns, &b.name)));
        parts
    };
    sums.into_iter().map(|(place, sums)| (place, listed(sums))).collect()
}
