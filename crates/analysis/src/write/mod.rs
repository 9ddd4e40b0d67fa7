//! One clean trace or table from any number of inputs.

mod header;
mod ids;
mod parquet;
mod perfetto;
mod place;
mod sieve;
mod summary;

pub use summary::Summary;

use crate::catalog::{Catalog, Clock};
use crate::inputs::{self, Contents, Outcome};
use crate::intake::{Input, Reading, take_in};
use crate::merged::{Gatherer, Merged};
use crate::observer::Observer;
use crate::read::read_journal;
use crate::select::Selection;
use crate::units::{Nanos, counted};
use anyhow::Result;
use debugcaps_trace::chrome;
use debugcaps_trace::journal::Recording;
use debugcaps_trace::model::{Description, Event, Sink, Track, What};
use debugcaps_trace::schema::Run;
use sieve::Selected;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// What an export writes.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    /// Chrome's JSON.
    Chrome,
    /// Perfetto's protobuf.
    Perfetto,
    /// A table of slices.
    Parquet,
}

/// An export that is ready to be written.
pub struct Export<'a> {
    content: Content,
    observer: &'a dyn Observer,
}

enum Content {
    /// A journal's slices nest and its ids are sound, so it can go to Chrome JSON as it is read.
    Journal(PathBuf, Recording),
    Merged(Box<Selected>, Format),
}

impl<'a> Export<'a> {
    /// Reads `files`, and fails if they or `selection` are not sound.
    pub fn load(
        files: &[PathBuf],
        reading: Reading<'a>,
        selection: &Selection,
        format: Format,
    ) -> Result<Self> {
        let observer = reading.observer;
        if let ([path], Format::Chrome, false, None) =
            (files, format, selection.is_active(), reading.device_tracks)
            && (path.is_dir() || path.is_file())
            && let Some(recording) = Recording::open(path).ok().filter(|one| !one.shares_threads())
        {
            return Ok(Self { content: Content::Journal(path.clone(), recording), observer });
        }
        let (Gathered { catalogs, items }, _) =
            inputs::read_job(files, observer, |inputs| gather(inputs, reading))?;
        let clock = Clock::shared(&catalogs, observer);
        let merged = Merged::new(catalogs, items, clock)?;
        let selected = Selected::new(merged, selection, format == Format::Parquet, observer)?;
        Ok(Self { content: Content::Merged(Box::new(selected), format), observer })
    }

    /// The files that it is made of. A folder stands for its traces, less those that repeat others.
    pub fn inputs(&self) -> Vec<&Path> {
        match &self.content {
            Content::Journal(path, _) => vec![path],
            Content::Merged(selected, _) => {
                selected.merged.inputs.iter().map(|input| &*input.path).collect()
            }
        }
    }

    /// Whether the inputs are known to hold something that the output will lack.
    pub fn is_lossy(&self) -> bool {
        match &self.content {
            Content::Journal(..) => true,
            Content::Merged(selected, _) => {
                selected.merged.inputs.iter().any(|input| input.document.damage.is_lossy())
            }
        }
    }

    /// Writes it to `out`, which the user knows as `name`.
    pub fn write(self, out: &mut (dyn Write + Send), name: &Path) -> Result<Summary> {
        let _progress = self.observer.progress("Writing", name, None);
        let mut summary = Summary::default();
        let inputs = match self.content {
            Content::Journal(path, recording) => {
                let mut writer = chrome::Writer::new(out, &recording.fields());
                let mut input = Catalog::at(&path);
                input.document =
                    read_journal(&recording, &mut Counting(&mut writer, &mut summary))?;
                for message in input.document.damage.messages() {
                    self.observer.warn(&format!("{}: {message}", path.display()));
                }
                let inputs = vec![input];
                writer.finish(header::described_inputs(&inputs, &[0]).as_slice())?;
                inputs
            }
            Content::Merged(selected, Format::Chrome) => {
                let mut writer = chrome::Writer::new(out, &header::fields(&selected.merged));
                write_events(&selected, &mut writer, &mut summary, self.observer)?;
                writer.finish(&[])?;
                selected.merged.inputs
            }
            Content::Merged(selected, Format::Perfetto) => {
                let mut writer = perfetto::Writer::new(
                    out,
                    selected.merged.anchor(),
                    &header::fields(&selected.merged),
                )?;
                write_events(&selected, &mut writer, &mut summary, self.observer)?;
                if writer.left_out > 0 {
                    summary.events -= writer.left_out;
                    let events = counted(writer.left_out, "event");
                    self.observer
                        .warn(&format!("left out {events} that only Chrome JSON can hold"));
                }
                writer.finish()?;
                selected.merged.inputs
            }
            Content::Merged(selected, Format::Parquet) => {
                let mut table = parquet::Table::new(out, &selected.merged, &mut summary)?;
                let trimmed = selected.walk(&mut table, false, self.observer)?;
                table.finish()?;
                summary.trimmed = trimmed;
                selected.merged.inputs
            }
        };
        summary.is_damaged = inputs.iter().any(|input| input.document.damage.is_lossy());
        Ok(summary)
    }
}

struct Gathered {
    catalogs: Vec<Catalog>,
    items: Gatherer,
}

/// Reads the inputs in turn. One that the user named must be readable; a folder may hold other files.
fn gather(inputs: &[Input], reading: Reading) -> Result<(Gathered, Vec<Outcome>)> {
    let mut gatherer = Gatherer::default();
    let mut catalogs = Vec::new();
    let mut outcomes = Vec::new();
    for input in inputs {
        let mut outcome = Outcome::of(Some(reading.observer), |observer| {
            gatherer.0.begin_input(catalogs.len())?;
            let catalog = take_in(input, Reading { observer, ..reading }, &mut gatherer)?;
            let contents = Contents::of(&catalog);
            catalogs.push(catalog);
            Ok(contents)
        });
        // What it gave before it failed cannot be taken back.
        let is_fatal = !input.is_found || gatherer.0.has_items_of(catalogs.len());
        if let Some(error) = outcome.error.take_if(|_| is_fatal) {
            return Err(error);
        }
        outcomes.push(outcome);
    }
    Ok((Gathered { catalogs, items: gatherer }, outcomes))
}

fn write_events(
    selected: &Selected,
    sink: &mut impl Sink,
    summary: &mut Summary,
    observer: &dyn Observer,
) -> Result<()> {
    let mut sink = Counting(sink, summary);
    header::describe(&selected.merged, selected.selection.kept(), &mut sink)?;
    let mut placer = place::Placer::new(&selected.merged, &mut sink);
    let trimmed = selected.walk(&mut placer, true, observer)?;
    placer.end_until(Nanos::MAX)?;
    (summary.moved, summary.trimmed) = (placer.moved, trimmed);
    Ok(())
}

/// Counts what passes to a writer.
struct Counting<'a, S>(&'a mut S, &'a mut Summary);

impl<S: Sink> Sink for Counting<'_, S> {
    #[inline]
    fn event(&mut self, event: &Event) -> io::Result<()> {
        self.1.events += u64::from(event.what.is_counted());
        self.1.unfinished +=
            u64::from(matches!(event.what, What::Slice { is_unfinished: true, .. }));
        self.0.event(event)
    }

    fn describe(&mut self, track: &Track, description: Description) -> io::Result<()> {
        if let Description::Run(run) = &description {
            self.1.dropped = self.1.dropped.saturating_add(Run::read(run.clone()).dropped);
        }
        self.0.describe(track, description)
    }
}
