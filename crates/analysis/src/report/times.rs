//! Where the time went, by name.

use crate::tally::Figures;
use crate::timeline::{Timeline, Track};
use crate::units::Nanos;
use debugcaps_trace::model::Kind;
use serde::Serialize;
use string_interner::Symbol;

/// The work of one name on one kind of track.
#[derive(Clone, Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/reference/report-json.md")]
pub struct NameTimes {
    pub name: String,
    pub track: Kind,
    #[serde(flatten)]
    pub figures: Figures,
}

/// Gives `visit` the durations and the self time of each name on each kind of `tracks`.
pub(super) fn each_name(
    tracks: &[Track],
    timeline: &Timeline,
    mut visit: impl FnMut(Kind, &str, &mut [Nanos], Nanos),
) {
    for kind in Kind::ALL {
        let tracks = || tracks.iter().filter(|track| track.kind == kind);
        // All durations go in one list, grouped by name. `next` is where a name's next one goes.
        let mut next = vec![0_usize; timeline.names.len()];
        for slice in tracks().flat_map(Track::work) {
            next[timeline.name_id(slice).to_usize()] += 1;
        }
        let mut count = 0;
        for next in &mut next {
            count += std::mem::replace(next, count);
        }
        let mut sums = Sums { durations: vec![0; count], own: vec![0; next.len()], next };
        for track in tracks() {
            sums.add(track, timeline);
        }
        let mut start = 0;
        for (((_, name), end), own) in timeline.names.iter().zip(sums.next).zip(sums.own) {
            if end > start {
                visit(kind, name, &mut sums.durations[start..end], own);
                start = end;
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
    fn add(&mut self, track: &Track, timeline: &Timeline) {
        let open = |sums: &mut Self, index: usize, _: Option<&usize>| {
            let slice = &track.slices[index];
            let name = timeline.name_id(slice).to_usize();
            sums.durations[sums.next[name]] = slice.duration();
            sums.next[name] += 1;
            name
        };
        let close = |sums: &mut Self, name: usize, own| {
            sums.own[name] = sums.own[name].saturating_add(own);
        };
        track.walk(0..track.slices.len(), self, open, close);
    }
}
