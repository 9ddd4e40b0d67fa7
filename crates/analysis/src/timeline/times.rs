//! Where the time went, by name.

use super::tracks::{Timeline, Track};
use crate::tally::Figures;
use crate::units::Nanos;
use debugcaps_trace::model::Kind;
use serde::Serialize;
use string_interner::Symbol;

/// The work of one name on one kind of track.
#[derive(Clone, Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/report-json.md")]
pub struct Row {
    pub name: String,
    pub track: Kind,
    #[serde(flatten)]
    pub figures: Figures,
}

/// A row for each kind of track and name, in the order of the kinds.
pub(crate) fn by_name(timeline: &Timeline) -> Vec<Row> {
    let mut rows = Vec::new();
    each_name(timeline, |track, name, durations, own| {
        rows.push(Row { name: name.into(), track, figures: Figures::of(durations, own) });
    });
    rows
}

/// Gives `visit` the durations and the self time of each name on each kind of track.
pub(crate) fn each_name(
    timeline: &Timeline,
    mut visit: impl FnMut(Kind, &str, &mut [Nanos], Nanos),
) {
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
            if end > start {
                visit(
                    kind,
                    name,
                    &mut sums.durations[std::mem::replace(&mut start, end)..end],
                    own,
                );
            }
        }
    }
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
