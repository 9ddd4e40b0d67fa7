//! Gathers a timeline's slices as they are read.

use super::arguments::{Arguments, Asked, Keeping};
use super::slice::{MOST_LABELS, Name, Point, PointSort, Slice};
use super::track::{Task, Track};
use super::{KnownLabel, Timeline};
use crate::catalog::{Catalog, Clock, Kept, Layout, Source};
use crate::intake::{Consumer, Item};
use crate::intervals::Interval;
use crate::lineage::{may_mark_a_step, time_order};
use crate::producers::Claims;
use crate::sorting::Arrange;
use crate::units::Nanos;
use debugcaps_trace::model::{Event, Id, Kind, Memo, What};
use debugcaps_trace::schema::export;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;
use std::rc::Rc;
use string_interner::DefaultStringInterner;

/// How many unfinished slices of a track keep their arguments, and up to what size.
const ARGS_KEPT: usize = 64;
const ARGS_BYTES: usize = 2048;
/// How far back a slice is put in its place at once.
const NEARBY: usize = 64;

pub(crate) struct Builder {
    names: DefaultStringInterner,
    categories: DefaultStringInterner,
    labels: Vec<KnownLabel>,
    /// By category and name.
    label_indexes: FxHashMap<(Name, Name), u32>,
    recent: Memo<(u32, Keeping)>,
    arguments: Arguments,
    /// By the catalog's tracks.
    threads: Vec<Track>,
    of_processes: BTreeMap<Id, Track>,
    /// By the catalog's tracks too, since each track's points mostly come in order.
    points: Vec<Vec<Point>>,
}

#[inline]
fn order(slice: &Slice) -> (Nanos, Reverse<Nanos>, u32) {
    (slice.start, Reverse(slice.end), slice.order)
}

/// Most producers write a slice when it ends, so it belongs just before its children.
#[inline(always)]
fn insert_in_order(slices: &mut Vec<Slice>, slice: Slice) {
    let mut place = slices.len();
    let lowest = place.saturating_sub(NEARBY);
    slices.push(slice);
    while place > lowest && order(&slices[place - 1]) > order(&slice) {
        slices[place] = slices[place - 1];
        place -= 1;
    }
    slices[place] = slice;
}

impl Consumer for Builder {
    #[inline(always)]
    fn item(&mut self, item: &Item) -> io::Result<()> {
        let event = item.event;
        let What::Slice { end, is_unfinished } = event.what else { return self.point(item) };
        let (label, keeping) = self.label(event)?;
        let order = item.order as u32;
        if keeping.concerns(event.args) {
            self.arguments.add(event, order, keeping, b"")?;
        }
        let slice = Slice::new(Interval { start: event.time, end }, order, label, is_unfinished);
        let track = if event.is_async {
            let track = self.of_processes.entry(event.track.pid.clone()).or_default();
            track.slices.push(slice);
            track.tasks.push(Task { group: item.group, thread: item.track });
            track
        } else {
            let index = item.track.0 as usize;
            if self.threads.len() <= index {
                self.threads.resize_with(index + 1, Track::default);
            }
            insert_in_order(&mut self.threads[index].slices, slice);
            &mut self.threads[index]
        };
        if is_unfinished {
            let args = event.args.json();
            let is_kept = track.unfinished.len() < ARGS_KEPT && args.len() <= ARGS_BYTES;
            track.unfinished.push((slice, if is_kept { args.into() } else { Vec::new() }));
        }
        Ok(())
    }
}

impl Builder {
    pub(crate) fn new(asked: Asked) -> Self {
        Self {
            names: DefaultStringInterner::default(),
            categories: DefaultStringInterner::default(),
            labels: Vec::new(),
            label_indexes: FxHashMap::default(),
            recent: Memo::default(),
            arguments: Arguments::new(asked),
            threads: Vec::new(),
            of_processes: BTreeMap::new(),
            points: Vec::new(),
        }
    }

    #[inline(always)]
    fn label(&mut self, event: &Event) -> io::Result<(u32, Keeping)> {
        let known = *self.recent.get(event.label, || {
            let name = self.names.get_or_intern(event.name());
            let key = (self.categories.get_or_intern(event.category()), name);
            let index = *self.label_indexes.entry(key).or_insert_with(|| {
                let label = Rc::clone(event.label);
                self.labels.push(KnownLabel {
                    may_mark_a_step: may_mark_a_step(&label),
                    label,
                    name,
                });
                self.labels.len() as u32 - 1
            });
            (index, self.arguments.keeping(event.label))
        });
        if known.0 as usize >= MOST_LABELS {
            return Err(io::Error::other("it has too many different names; trim it with `export`"));
        }
        Ok(known)
    }

    fn point(&mut self, item: &Item) -> io::Result<()> {
        let event = item.event;
        let with_points = self.arguments.asked.with_points;
        let (sort, keeping) = match event.what {
            What::Link(link) => (PointSort::Link(link), Keeping::None),
            What::Instant if with_points => (PointSort::Instant, Keeping::Wanted),
            What::Counter if with_points => (PointSort::Counter, Keeping::All),
            // An export has these before its slices.
            What::Metadata if event.name() == export::SOURCE => {
                let source: Source = serde_json::from_slice(&event.args.json()).unwrap_or_default();
                self.arguments.is_trimmed |= source.kept != Kept::All;
                return Ok(());
            }
            _ => return Ok(()),
        };
        let (label, _) = self.label(event)?;
        let order = item.order as u32;
        self.arguments.add(event, order, keeping, event.tie.map_or(&[], |tie| tie.id))?;
        let index = item.track.0 as usize;
        if self.points.len() <= index {
            self.points.resize_with(index + 1, Vec::new);
        }
        self.points[index].push(Point { time: event.time, order, label, track: item.track, sort });
        Ok(())
    }

    pub(crate) fn finish(self, catalog: Catalog) -> Timeline {
        let Self { names, labels, arguments, threads, of_processes, mut points, .. } = self;
        let layout = Layout::new(std::slice::from_ref(&catalog), &Clock::unchanged());
        let described = layout.slots.iter().map(|slot| {
            let known = &catalog[slot.track];
            Track {
                pid: known.ids.pid.clone(),
                tid: Some(known.ids.tid.clone()),
                name: known.name.clone(),
                kind: known.facts.kind,
                rank: slot.rank,
                known: slot.track,
                ..Track::default()
            }
        });
        let mut tracks: Vec<_> = described.collect();
        for (index, mut lane) in catalog.indexes().zip(threads) {
            let track = &mut tracks[layout.slot_of(0, index).0 as usize];
            if track.slices.is_empty() {
                track.slices = lane.slices;
            } else {
                track.slices.append(&mut lane.slices);
            }
            track.unfinished.append(&mut lane.unfinished);
        }
        let mut claims = Memo::default();
        for track in &mut tracks {
            let known = &catalog[track.known];
            let unfinished = track.unfinished.iter_mut().map(|(slice, _)| slice);
            for slice in track.slices.iter_mut().chain(unfinished) {
                let label = &labels[slice.label()].label;
                let role = claims.get(label, || Claims::of(label)).role_on(known);
                slice.set_role(role);
                track.has_not_work |= !role.is_work();
            }
            // The stable sort is quick on the long ordered stretches that traces have.
            track.slices.sort_by_key(order);
        }
        for (pid, track) in of_processes {
            let mut both: Vec<_> = track.slices.into_iter().zip(track.tasks).collect();
            both.arrange_by_key(|(slice, _)| order(slice));
            let known = both[0].1.thread;
            let rank = layout[layout.slot_of(0, known)].rank;
            let (slices, tasks) = both.into_iter().unzip();
            tracks.push(Track { pid, kind: Kind::Async, rank, known, slices, tasks, ..track });
        }
        for track in &mut tracks {
            track.unfinished.retain(|(slice, _)| slice.role().is_work());
            track.unfinished.arrange_by_key(|(slice, _)| order(slice));
        }
        points.retain(|of_track| !of_track.is_empty());
        for of_track in &mut points {
            of_track.sort_by_key(|one| (one.time, time_order(one.time, one.what()), one.order));
        }
        Timeline { catalog, layout, names, tracks, labels, points, arguments }
    }
}
