//! Where the time went, by name.

use crate::timeline::{Kind, Name, Slice, Timeline, Track};
use crate::units::Nanos;
use serde::Serialize;
use string_interner::Symbol;

/// The slices of one name on one kind of track.
#[derive(Clone, Serialize)]
pub(crate) struct Row<'a> {
    pub(crate) name: &'a str,
    pub(crate) track: Kind,
    pub(crate) count: u64,
    pub(crate) total_ns: Nanos,
    pub(crate) self_ns: Nanos,
    pub(crate) mean_ns: Nanos,
    pub(crate) p50_ns: Nanos,
    pub(crate) p99_ns: Nanos,
    pub(crate) max_ns: Nanos,
}

/// What rows are ranked or compared by.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Measure {
    Total,
    #[value(name = "self")]
    #[serde(rename = "self")]
    SelfTime,
    Count,
    Mean,
    P50,
    P99,
    Max,
}

impl Row<'_> {
    pub(crate) fn get(&self, measure: Measure) -> i64 {
        match measure {
            Measure::Total => self.total_ns,
            Measure::SelfTime => self.self_ns,
            Measure::Count => self.count as i64,
            Measure::Mean => self.mean_ns,
            Measure::P50 => self.p50_ns,
            Measure::P99 => self.p99_ns,
            Measure::Max => self.max_ns,
        }
    }
}

/// A row for each kind of track and name, in the order of the kinds.
pub(crate) fn by_name(timeline: &Timeline) -> Vec<Row<'_>> {
    let mut rows = Vec::new();
    for kind in Kind::ALL {
        let tracks = || timeline.tracks.iter().filter(|track| track.kind == kind);
        // All durations go in one list, grouped by name. `next` is where a name's next one goes.
        let mut next = vec![0_u32; timeline.names.len()];
        tracks().flat_map(|t| &t.slices).for_each(|slice| next[slice.name.to_usize()] += 1);
        let mut count = 0;
        next.iter_mut().for_each(|next| count += std::mem::replace(next, count));
        let mut durations = vec![0; count as usize];
        let mut in_children: Vec<Nanos> = vec![0; next.len()];
        for track in tracks() {
            walk(track, |slice, parent: Option<(Name, Nanos)>| {
                let next = &mut next[slice.name.to_usize()];
                durations[*next as usize] = slice.duration();
                *next += 1;
                if let Some((parent, covered)) = parent {
                    let sum = &mut in_children[parent.to_usize()];
                    *sum = sum.saturating_add(covered);
                }
                slice.name
            });
        }
        let mut start = 0;
        for ((name, end), in_children) in timeline.names.iter().zip(next).zip(in_children) {
            let own = &mut durations[std::mem::replace(&mut start, end as usize)..end as usize];
            rows.extend(Row::new(name.1, kind, own, in_children));
        }
    }
    rows
}

impl<'a> Row<'a> {
    fn new(name: &'a str, track: Kind, durations: &mut [Nanos], nested: Nanos) -> Option<Self> {
        let max_ns = *durations.iter().max()?;
        let count = durations.len();
        let total_ns = durations.iter().fold(0, |sum: Nanos, &one| sum.saturating_add(one));
        // By nearest rank, so each is the duration of a real slice.
        let mut percentile =
            |p: usize| *durations.select_nth_unstable((count * p).div_ceil(100) - 1).1;
        Some(Self {
            name,
            track,
            count: count as u64,
            total_ns,
            self_ns: total_ns - nested,
            mean_ns: total_ns / count as Nanos,
            p50_ns: percentile(50),
            p99_ns: percentile(99),
            max_ns,
        })
    }
}

/// Visits a track's slices, parents first. With each comes what `visit` returned for its parent,
/// and how much of the parent it covers that no earlier child did.
pub(super) fn walk<T: Copy>(track: &Track, mut visit: impl FnMut(&Slice, Option<(T, Nanos)>) -> T) {
    struct Open<'a, T> {
        slice: &'a Slice,
        covered_until: Nanos,
        value: T,
    }
    let mut open: Vec<Open<T>> = Vec::new();
    for slice in &track.slices {
        let holds = |outer: &Slice| {
            outer.end > slice.start
                && outer.end >= slice.end
                && (track.tid.is_some() || outer.tag == slice.tag)
        };
        while open.pop_if(|outer| !holds(outer.slice)).is_some() {}
        let parent = open.last_mut().map(|parent| {
            let from = std::mem::replace(&mut parent.covered_until, slice.end).max(slice.start);
            (parent.value, slice.end - from)
        });
        open.push(Open { slice, covered_until: slice.start, value: visit(slice, parent) });
    }
}
