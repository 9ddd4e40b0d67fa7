//! What is kept of each rank.

use super::pairing::Collective;
use crate::answers::steps::main_loops;
use crate::answers::subject::{Member, Subject};
use crate::intervals::Union;
use crate::producers::collectives::{GROUP_KEYS, is_blocking_collective, is_communication};
use crate::timeline::Place;
use crate::units::Nanos;
use debugcaps_trace::model::Kind;
use rustc_hash::FxBuildHasher;
use std::collections::BTreeMap;
use std::hash::BuildHasher;

#[derive(Default)]
pub(super) struct Record {
    /// By a hash of the group that takes part, in Unix time where that is known.
    pub(super) collectives: BTreeMap<u64, Vec<Collective>>,
    /// Each step's time outside collectives, which is the rank's own doing.
    pub(super) steps: BTreeMap<i64, Nanos>,
    /// From its first step or collective to its last.
    pub(super) active_ns: Nanos,
}

pub(super) fn add(records: &mut BTreeMap<Member, Record>, subject: &Subject) {
    let (lineage, mut tracks) = (&subject.lineage, BTreeMap::<_, Vec<u32>>::new());
    for (track, member) in subject.members() {
        tracks.entry(member).or_default().push(track);
    }
    if subject.is_only_file && tracks.len() < 2 {
        return;
    }
    let (loops, anchor) = (main_loops(lineage), lineage.timeline.catalog.anchor().unwrap_or(0));
    for (member, tracks) in tracks {
        let places = collectives(&tracks, subject);
        let marks = || {
            loops
                .iter()
                .filter(|it| it.first().is_some_and(|it| tracks.contains(&it.track)))
                .flat_map(|it| it.iter())
        };
        let waiting: Union = places.iter().map(|it| lineage.interval(*it)).collect();
        let record = records.entry(member).or_default();
        for mark in marks() {
            let waited = waiting.within((mark.slice.start, mark.slice.end));
            record.steps.insert(mark.number, mark.slice.duration() - waited);
        }
        let active: Union =
            marks().map(|it| (it.slice.start, it.slice.end)).chain(waiting.span()).collect();
        record.active_ns += active.span().map_or(0, |(first, last)| last - first);
        for place in places {
            let group = GROUP_KEYS.into_iter().find_map(|key| lineage.argument(place, key));
            let (start, end) = lineage.interval(place);
            let name = lineage.name(place).trim_end_matches(|it: char| it.is_ascii_digit());
            record.collectives.entry(FxBuildHasher.hash_one(group)).or_default().push(Collective {
                start: start.saturating_add(anchor),
                end: end.saturating_add(anchor),
                name: FxBuildHasher.hash_one(name),
            });
        }
        for list in record.collectives.values_mut() {
            list.sort_by_key(|it| it.end);
            list.shrink_to_fit();
        }
    }
}

/// The finished ones of a rank's devices, or else those that its threads wait in.
fn collectives(tracks: &[u32], subject: &Subject) -> Vec<Place> {
    let lineage = &subject.lineage;
    let of = |kind, test| {
        let (mut is_one, mut found) = (subject.test_of_names(test), Vec::new());
        for &track in tracks.iter().filter(|it| lineage.track(**it).kind == kind) {
            let (mut free_from, unfinished) = (Nanos::MIN, &lineage.track(track).unfinished);
            for place in lineage.places(track) {
                let slice = lineage.slice(place);
                let is_unfinished = || unfinished.iter().any(|(it, _)| it.key() == slice.key());
                // A marked range may hold the library's own.
                if is_one(slice.name) && slice.end > free_from && !is_unfinished() {
                    free_from = slice.end;
                    found.push(place);
                }
            }
        }
        found
    };
    Some(of(Kind::Device, is_communication))
        .filter(|it| !it.is_empty())
        .unwrap_or_else(|| of(Kind::Host, is_blocking_collective))
}
