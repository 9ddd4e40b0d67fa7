//! Gathers a timeline's slices as they are read.

use super::kept::{Asked, Kept, Patience};
use super::possible_steps::{Askers, PossibleSteps};
use super::slice::{Name, Slice};
use super::tracks::{Timeline, Track};
use crate::intake::{Catalog, Item};
use crate::units::Nanos;
use debugcaps_trace::model::{Id, Kind, Memo, Role, What};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use string_interner::DefaultStringInterner;

/// How many unfinished slices of a track keep their arguments, and up to what size.
const ARGS_KEPT: usize = 64;
const ARGS_BYTES: usize = 2048;
/// How far back a slice is put in its place at once.
const NEARBY: usize = 64;

#[derive(Default)]
pub(crate) struct Builder {
    names: DefaultStringInterner,
    known: Memo<(Name, Patience, Askers)>,
    kept: Kept,
    steps: PossibleSteps,
    /// By row.
    threads: Vec<Track>,
    tasks: BTreeMap<Id, Track>,
}

#[inline]
fn order(slice: &Slice) -> (Nanos, Reverse<Nanos>, u32) {
    (slice.start, Reverse(slice.end), slice.rank())
}

/// Most producers write a slice when it ends, so it belongs just before its children.
#[inline(always)]
fn insert_in_order(slices: &mut Vec<Slice>, slice: Slice) {
    let (mut place, lowest) = (slices.len(), slices.len().saturating_sub(NEARBY));
    slices.push(slice);
    while place > lowest && order(&slices[place - 1]) > order(&slice) {
        slices[place] = slices[place - 1];
        place -= 1;
    }
    slices[place] = slice;
}

impl Builder {
    pub(crate) fn keeping(asked: Asked) -> Self {
        Self { kept: Kept::new(asked), ..Self::default() }
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, Item { event, row, role, group, order: place }: &Item) {
        let What::Slice { end, is_unfinished } = event.what else {
            return self.kept.point(event, *row);
        };
        let (name, patience, askers) = self.known.get(event.label, || {
            let name = self.names.get_or_intern(event.name());
            (name, self.kept.label(event.label, name, *role), Askers::default())
        });
        let rank = if event.is_async { u64::from(*group) } else { *place };
        let slice = Slice { start: event.time, end, name: *name, tag: Slice::tag(*role, rank) };
        // These get copies, so that the slice itself can stay in registers.
        if patience.is_left() {
            self.kept.slice(event, &{ slice }, patience);
        }
        if askers.are_left() {
            self.steps.add(event, *row, &{ slice }, askers);
        }
        let track = if event.is_async {
            let track = self.tasks.entry(event.track.pid.clone()).or_default();
            track.slices.push(slice);
            track
        } else {
            if self.threads.len() <= *row {
                self.threads.resize_with(row + 1, Track::default);
            }
            insert_in_order(&mut self.threads[*row].slices, slice);
            &mut self.threads[*row]
        };
        if is_unfinished {
            let args = event.args.json();
            let is_kept = track.unfinished.len() < ARGS_KEPT && args.len() <= ARGS_BYTES;
            track.unfinished.push((slice, if is_kept { args.into() } else { Vec::new() }));
        }
    }

    pub(crate) fn finish(self, catalog: Catalog) -> Timeline {
        let Self { names, threads: mut tracks, tasks, kept, steps, .. } = self;
        tracks.resize_with(catalog.rows.len(), Track::default);
        for (lane, row) in catalog.rows.iter().enumerate() {
            if let Ok([lane, home]) = tracks.get_disjoint_mut([lane, row.home]) {
                home.slices.extend(std::mem::take(&mut lane.slices));
                home.unfinished.append(&mut lane.unfinished);
            }
        }
        for (track, row) in tracks.iter_mut().zip(&catalog.rows) {
            (track.pid, track.tid) = (row.track.pid.clone(), Some(row.track.tid.clone()));
            (track.name, track.kind) = (row.name.clone(), row.facts.kind);
            track.is_stream = row.facts.stream.is_some();
            let is_work = |slice: &mut Slice| {
                let role = row.role_of(slice.role());
                slice.tag = Slice::tag(role, slice.rank().into());
                role.is_work()
            };
            let has_only_ranges = row.role_of(Role::Range) == Role::Range
                && track.slices.iter().all(|slice| slice.role() == Role::Range);
            if !has_only_ranges {
                track.not_work.extend(track.slices.extract_if(.., |slice| !is_work(slice)));
                track.unfinished.retain_mut(|(slice, _)| is_work(slice));
            }
            track.slices.sort_unstable_by_key(order);
            track.not_work.sort_unstable_by_key(order);
            track.unfinished.sort_by_key(|(slice, _)| order(slice));
        }
        for (pid, mut track) in tasks {
            (track.pid, track.kind) = (pid, Kind::Async);
            // Of two with the same times, the inner one came first.
            track.slices.reverse();
            track.slices.sort_by_key(|slice| (slice.rank(), order(slice)));
            track.unfinished.sort_by_key(|(slice, _)| order(slice));
            tracks.push(track);
        }
        Timeline { steps: steps.settle(&catalog), catalog, names, tracks, kept }
    }
}
