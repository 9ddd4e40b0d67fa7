//! Turns what a reader finds into whole, sound slices and points, each on a known row.
//!
//! Most events pass straight through. Begins and ends wait on disk until the file has been read,
//! since they pair in order of time. So do events at time zero, which may be no time at all.

pub(crate) mod catalog;
mod item;
mod owned;
mod pairing;
mod repair;
mod rows;
mod store;

pub use catalog::Catalog;
pub(crate) use catalog::Row;
pub(crate) use item::{Consumer, Item};
pub(crate) use owned::Owned;
pub(crate) use store::{Store, Stored};

use crate::json::{member, text};
use crate::observer::Observer;
use crate::read;
use crate::units::{Nanos, counted};
use anyhow::{Context, Result};
use debugcaps_trace::model::{Description, Event, Id, Sink, Track, What};
use pairing::Pairing;
use regex::Regex;
use repair::Repair;
use std::io;
use std::path::Path;

/// How many names of metadata events are kept for each process.
const METADATA_KEPT: usize = 16;
const RECENT: usize = 32;

/// How to read traces.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    /// Who is told of progress and of damage.
    pub observer: &'a dyn Observer,
    /// Matches the names of threads or processes that are a device's, whatever their producer.
    pub device_tracks: Option<&'a Regex>,
}

/// Gives `consumer` all that can be read at `path`, and tells the observer of any damage.
pub(crate) fn take_in(
    path: &Path,
    reading: Reading,
    consumer: &mut impl Consumer,
) -> Result<Catalog> {
    let mut read = || {
        let catalog = Catalog::at(path);
        let (halves, early, recent_rows) = Default::default();
        let mut intake =
            Intake { repair: Repair::new(catalog, consumer), halves, early, recent_rows };
        intake.repair.catalog.document = read::read(path, reading.observer, &mut intake)?;
        anyhow::Ok(intake.finish()?)
    };
    let mut catalog = read().with_context(|| format!("cannot read {}", path.display()))?;
    let mut warnings = catalog.document.damage.messages();
    if !catalog.settle_rows(reading.device_tracks)
        && let Some(pattern) = reading.device_tracks
    {
        let rows = catalog.rows.iter().filter(|row| row.slices > 0).take(12);
        let names: Vec<_> = rows.filter_map(|row| catalog.names_of(row).next()).collect();
        warnings.push(format!(
            "no track matches --device-tracks {pattern}; it has {}",
            names.join(", ")
        ));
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
    /// The last row of each thread, as far as their numbers tell them apart.
    recent_rows: [usize; RECENT],
}

impl<C: Consumer> Sink for Intake<'_, C> {
    #[inline]
    fn event(&mut self, event: &Event) -> io::Result<()> {
        let catalog = &mut self.repair.catalog;
        let thread = if let Id::Number(tid) = event.track.tid { tid as usize } else { 0 };
        let row = &mut self.recent_rows[thread % RECENT];
        if catalog.rows.get(*row).is_none_or(|known| known.track != *event.track) {
            *row = catalog.place(event.track, None);
        }
        catalog.events += 1;
        let item = Item::new(*event, *row, catalog.events);
        match event.what {
            What::Begin | What::End => {
                catalog.cover(event.time, event.time);
                self.halves.add(&item, 0)
            }
            What::Slice { end: What::NO_END, .. } => {
                catalog.cover(event.time, event.time);
                let what = What::Slice { end: event.time, is_unfinished: true };
                self.halves.add(&Item { event: Event { what, ..*event }, ..item }, 0)
            }
            What::Metadata => {
                let process = catalog.processes.entry(event.track.pid.clone()).or_default();
                if event.name() == "process_labels" {
                    process.labels =
                        member(&event.args.json(), "labels").map(text).unwrap_or_default().into();
                } else if process.metadata.len() < METADATA_KEPT {
                    process.metadata.insert(event.name().into());
                }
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
        self.repair.catalog.events += 1;
        self.repair.catalog.describe(track, description);
        Ok(())
    }
}

impl<C: Consumer> Intake<'_, C> {
    fn finish(self) -> io::Result<Catalog> {
        let Self { mut repair, halves, early, .. } = self;
        let tracks: Vec<_> = repair.catalog.rows.iter().map(|row| row.track.clone()).collect();
        let first = repair.catalog.span.map_or(Nanos::MIN, |(first, _)| first);
        early
            .finish()?
            .replay(|_, row| &tracks[row], |_, item| repair.deliver_early(item, first))?;

        let (mut pairing, last) = (Pairing::default(), repair.catalog.span().1);
        let deliver = &mut |item: &Item| repair.deliver(item);
        halves.finish()?.replay(
            |_, row| &tracks[row],
            |_, item| match item.event.what {
                What::Begin => {
                    pairing.begin(item);
                    Ok(())
                }
                What::End => pairing.end(item, deliver),
                _ => {
                    let what = What::Slice { end: last, is_unfinished: true };
                    deliver(&Item { event: Event { what, ..item.event }, ..*item })
                }
            },
        )?;
        let strays = pairing.strays;
        pairing.finish(last, deliver)?;
        if strays > 0 {
            let note = format!("ignored {} with no begin", counted(strays, "end event"));
            repair.catalog.document.damage.note(note);
        }
        Ok(repair.finish())
    }
}
