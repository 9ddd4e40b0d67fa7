//! Turns what a reader finds into whole, sound slices and points, each on a known track.
//!
//! Most events pass straight through. Begins and ends wait on disk until the file has been read,
//! since they pair in order of time. So do events at time zero, which may be no time at all.

mod evidence;
mod item;
mod owned;
mod pairing;
mod repair;
mod settle;
mod store;

pub(crate) use item::{Consumer, Item};
pub(crate) use owned::Owned;
pub(crate) use store::{Store, Stored};

use crate::catalog::{Catalog, TrackIndex};
use crate::json::{member, text};
use crate::observer::Observer;
use crate::read;
use crate::units::{Nanos, counted};
use anyhow::{Context, Result};
use debugcaps_trace::model::{Description, Event, Id, Sink, Track, What};
use debugcaps_trace::schema;
use pairing::Pairing;
use regex::Regex;
use repair::Repair;
use std::io;
use std::path::PathBuf;

/// How many names of metadata events are kept for each process.
const METADATA_KEPT: usize = 16;
/// How many threads have their tracks at hand.
const RECENT: usize = 32;
/// How many tracks a warning names.
const TRACKS_NAMED: usize = 12;

/// How to read traces.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    /// Who is told of progress and of damage.
    pub observer: &'a dyn Observer,
    /// Matches the names of threads or processes that are a device's, whatever their producer.
    pub device_tracks: Option<&'a Regex>,
}

/// One file or journal of a job.
#[derive(Clone, PartialEq)]
pub(crate) struct Input {
    pub(crate) path: PathBuf,
    /// Whether it was found in a folder, and not named by the user.
    pub(crate) is_found: bool,
    /// What starts by this time, on its own clock, is left out, since another input holds it.
    pub(crate) after: Option<Nanos>,
}

/// Gives `consumer` all that can be read of an input, and tells the observer of any damage.
pub(crate) fn take_in(
    input: &Input,
    reading: Reading,
    consumer: &mut impl Consumer,
) -> Result<Catalog> {
    let path = &input.path;
    let mut read = || {
        let mut intake = Intake {
            repair: Repair::new(Catalog::at(path), input.after.unwrap_or(Nanos::MIN), consumer),
            halves: Store::default(),
            early: Store::default(),
            recent_tracks: Default::default(),
            position: 0,
        };
        intake.repair.catalog.document = read::read(path, reading.observer, &mut intake)?;
        anyhow::Ok(intake.finish()?)
    };
    let mut catalog = read().with_context(|| format!("cannot read {}", path.display()))?;
    let mut warnings = catalog.document.damage.messages();
    if !settle::settle(&mut catalog, reading.device_tracks)
        && let Some(pattern) = reading.device_tracks
    {
        let tracks = catalog.tracks.iter().filter(|track| !track.extent.is_empty());
        let names = tracks.take(TRACKS_NAMED).map(|track| catalog.names_of(track)[0].clone());
        let names = Vec::from_iter(names).join(", ");
        warnings.push(format!("no track matches --device-tracks {pattern}; it has {names}"));
    }
    for warning in warnings {
        reading.observer.warn(&format!("{}: {warning}", path.display()));
    }
    Ok(catalog)
}

struct Intake<'c, C> {
    repair: Repair<'c, C>,
    /// Begins, ends, and slices with no end.
    halves: Store,
    /// Events whose time is zero or less.
    early: Store,
    /// The last track of each thread, as far as their numbers tell them apart.
    recent_tracks: [Option<(Track, TrackIndex)>; RECENT],
    /// That of the last event in its file, from 1.
    position: u64,
}

impl<C: Consumer> Sink for Intake<'_, C> {
    #[inline]
    fn event(&mut self, event: &Event) -> io::Result<()> {
        let catalog = &mut self.repair.catalog;
        let thread = if let Id::Number(tid) = event.track.tid { tid as usize } else { 0 };
        let track = match &mut self.recent_tracks[thread % RECENT] {
            Some((ids, track)) if ids == event.track => *track,
            other => other.insert((event.track.clone(), catalog.index_of(event.track, None))).1,
        };
        catalog.events += u64::from(event.what.is_counted());
        self.position += 1;
        let item = Item::new(event, track, self.position);
        match event.what {
            What::Begin | What::End => {
                catalog.cover(event.time, event.time);
                self.halves.add(&item, 0)
            }
            What::Slice { end: What::NO_END, .. } => {
                catalog.cover(event.time, event.time);
                let what = What::Slice { end: event.time, is_unfinished: true };
                self.halves.add(&Item { event: &Event { what, ..*event }, ..item }, 0)
            }
            What::Metadata => {
                note_metadata(catalog, event);
                self.repair.deliver(&item)
            }
            // Slices come first, since they decide what becomes of the arrows.
            what if event.time <= 0 && what.is_timed() => {
                self.early.add(&item, i64::from(!matches!(what, What::Slice { .. })))
            }
            _ => self.repair.deliver(&item),
        }
    }

    fn describe(&mut self, track: &Track, description: Description) -> io::Result<()> {
        self.repair.catalog.describe(track, description);
        Ok(())
    }
}

fn note_metadata(catalog: &mut Catalog, event: &Event) {
    let process = catalog.processes.entry(event.track.pid.clone()).or_default();
    let args = event.args.json();
    match event.name() {
        "process_labels" => {
            process.labels = member(&args, "labels").map(text).unwrap_or_default().into();
        }
        schema::export::SOURCE => {
            process.source = serde_json::from_slice(&args).unwrap_or_default()
        }
        name if process.metadata.len() < METADATA_KEPT => _ = process.metadata.insert(name.into()),
        _ => {}
    }
}

impl<C: Consumer> Intake<'_, C> {
    fn finish(self) -> io::Result<Catalog> {
        let Self { mut repair, halves, early, .. } = self;
        let all_ids: Vec<_> = repair.catalog.tracks.iter().map(|track| track.ids.clone()).collect();
        let ids = |_, track: TrackIndex| &all_ids[track.0 as usize];
        let first = repair.catalog.span.map_or(Nanos::MIN, |(first, _)| first);
        early.finish()?.replay(ids, |_, item| repair.deliver_early(item, first))?;

        let mut pairing = Pairing::default();
        let last = repair.catalog.span().1;
        let deliver = &mut |item: &Item| repair.deliver(item);
        halves.finish()?.replay(ids, |_, item| match item.event.what {
            What::Begin => {
                pairing.begin(item);
                Ok(())
            }
            What::End => pairing.end(item, deliver),
            _ => {
                let what = What::Slice { end: last, is_unfinished: true };
                deliver(&Item { event: &Event { what, ..*item.event }, ..*item })
            }
        })?;
        let strays = pairing.strays;
        pairing.finish(last, deliver)?;
        if strays > 0 {
            let note = format!("ignored {} with no begin", counted(strays, "end event"));
            repair.catalog.document.damage.note(note);
        }
        Ok(repair.finish())
    }
}
