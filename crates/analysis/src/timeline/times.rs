//! Where the time went, by name.

use super::{Timeline, Track};
use crate::units::Nanos;
use debugcaps_trace::model::{Kind, Role};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use string_interner::Symbol;

/// The work of one name on one kind of track.
#[derive(Clone, Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/report-json.md")]
pub struct Row<'a> {
    pub name: &'a str,
    pub track: Kind,
    pub count: u64,
    pub total_ns: Nanos,
    pub self_ns: Nanos,
    pub mean_ns: Nanos,
    pub p50_ns: Nanos,
    pub p99_ns: Nanos,
    pub max_ns: Nanos,
}

/// The slices of one name that are not work.
#[derive(Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/report-json.md")]
pub struct NotWork<'a> {
    pub name: &'a str,
    pub track: Kind,
    pub role: Role,
    pub count: u64,
    pub total_ns: Nanos,
}

/// A row for each kind of track and name, in the order of the kinds.
pub fn by_name(timeline: &Timeline) -> Vec<Row<'_>> {
    let mut rows = Vec::new();
    for kind in Kind::ALL {
        let tracks = || timeline.tracks.iter().filter(|track| track.kind == kind);
        // All durations go in one list, grouped by name. `next` is where a name's next one goes.
        let mut next = vec![0_usize; timeline.names.len()];
        for slice in tracks().flat_map(|track| &track.slices) {
            next[slice.name.to_usize()] += 1;
        }
        let mut count = 0;
        for next in &mut next {
            count += std::mem::replace(next, count);
        }
        let mut sums = Sums { durations: vec![0; count], own: vec![0; next.len()], next };
        for track in tracks() {
            sums.add(track);
        }
        let mut start = 0;
        for (((_, name), end), own) in timeline.names.iter().zip(sums.next).zip(sums.own) {
            let durations = &mut sums.durations[std::mem::replace(&mut start, end)..end];
            rows.extend(Row::new(name, kind, durations, own));
        }
    }
    rows
}

/// What [`by_name`] leaves out, the longest first.
pub fn not_work(timeline: &Timeline) -> Vec<NotWork<'_>> {
    let mut sums = BTreeMap::<_, (u64, Nanos)>::new();
    for track in &timeline.tracks {
        for slice in &track.not_work {
            let sum =
                sums.entry((track.kind, slice.role(), timeline.name(slice.name))).or_default();
            *sum = (sum.0 + 1, sum.1.saturating_add(slice.duration()));
        }
    }
    let row =
        |((track, role, name), (count, total_ns))| NotWork { name, track, role, count, total_ns };
    let mut rows: Vec<_> = sums.into_iter().map(row).collect();
    rows.sort_by_key(|row| Reverse(row.total_ns));
    rows
}

struct Sums {
    durations: Vec<Nanos>,
    /// These two are by name.
    next: Vec<usize>,
    own: Vec<Nanos>,
}

impl Sums {
    fn add(&mut self, track: &Track) {
        track.walk(
            self,
            |sums, slice, _| {
                let name = slice.name.to_usize();
                sums.durations[sums.next[name]] = slice.duration();
                sums.next[name] += 1;
                name
            },
            |sums, name, own| sums.own[name] = sums.own[name].saturating_add(own),
        );
    }
}

impl<'a> Row<'a> {
    fn new(name: &'a str, track: Kind, durations: &mut [Nanos], self_ns: Nanos) -> Option<Self> {
        let max_ns = *durations.iter().max()?;
        let count = durations.len();
        let total_ns = durations.iter().fold(0, |sum: Nanos, &one| sum.saturating_add(one));
        // By nearest rank, so each is the duration of a real slice.
        let [median, tail] = [50, 99].map(|percent| (count * percent).div_ceil(100) - 1);
        let p50_ns = *durations.select_nth_unstable(median).1;
        let p99_ns = *durations[median..].select_nth_unstable(tail - median).1;
        let (count, mean_ns) = (count as u64, total_ns / count as Nanos);
        Some(Self { name, track, count, total_ns, self_ns, mean_ns, p50_ns, p99_ns, max_ns })
    }
}
