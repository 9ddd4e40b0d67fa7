//! One clean trace or table from any number of inputs.

mod header;
mod ids;
mod parquet;
mod perfetto;
mod place;
mod summary;

pub use summary::Summary;

use crate::intake::{Catalog, Reading, take_in};
use crate::merged::{Clock, Gatherer, Merged};
use crate::observer::Observer;
use crate::read::read_journal;
use crate::select::{Selected, Selection};
use crate::units::{Nanos, counted};
use anyhow::Result;
use debugcaps_trace::chrome;
use debugcaps_trace::journal::Recording;
use debugcaps_trace::model::{Description, Event, Sink, Track, What};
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
    Merged(Box<Merged>, Selected, Format),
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
            && let Some(recording) = Recording::open(path).ok().filter(|it| !it.shares_threads())
        {
            return Ok(Self { content: Content::Journal(path.clone(), recording), observer });
        }
        let (mut gatherer, mut inputs) = (Gatherer::default(), Vec::new());
        for file in files {
            if !inputs.is_empty() {
                gatherer.0.next_input()?;
            }
            inputs.push(take_in(file, reading, &mut gatherer)?);
        }
        let clock = Clock::shared(&inputs, observer);
        let mut merged = Box::new(Merged::new(inputs, gatherer, clock)?);
        if format == Format::Parquet {
            merged.trace_lineage()?;
        }
        let selected = selection.apply(&mut merged, observer)?;
        Ok(Self { content: Content::Merged(merged, selected, format), observer })
    }

    /// Whether the inputs are known to hold something that the output will lack.
    pub fn is_lossy(&self) -> bool {
        match &self.content {
            Content::Journal(..) => true,
            Content::Merged(merged, ..) => {
                merged.inputs.iter().any(|it| it.document.damage.is_lossy())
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
            Content::Merged(merged, selected, Format::Chrome) => {
                let mut writer = chrome::Writer::new(out, &header::fields(&merged));
                write_events(&merged, &selected, &mut writer, &mut summary)?;
                writer.finish(&[])?;
                merged.inputs
            }
            Content::Merged(merged, selected, Format::Perfetto) => {
                let mut writer =
                    perfetto::Writer::new(out, merged.anchor(), &header::fields(&merged))?;
                write_events(&merged, &selected, &mut writer, &mut summary)?;
                if writer.left_out > 0 {
                    summary.events -= writer.left_out;
                    let events = counted(writer.left_out, "event");
                    self.observer
                        .warn(&format!("left out {events} that only Chrome JSON can hold"));
                }
                writer.finish()?;
                merged.inputs
            }
            Content::Merged(merged, selected, Format::Parquet) => {
                let mut table = parquet::Table::new(out, &merged, &mut summary)?;
                let trimmed = selected.walk(&merged, &mut table)?;
                table.finish()?;
                summary.trimmed = trimmed;
                merged.inputs
            }
        };
        summary.is_damaged = inputs.iter().any(|input| input.document.damage.is_lossy());
        Ok(summary)
    }
}

fn write_events(
    merged: &Merged,
    selected: &Selected,
    sink: &mut impl Sink,
    summary: &mut Summary,
) -> Result<()> {
    let mut sink = Counting(sink, summary);
    header::describe(merged, &mut sink)?;
    let mut placer = place::Placer::new(merged, &mut sink);
    let trimmed = selected.walk(merged, &mut placer)?;
    placer.end_until(Nanos::MAX)?;
    (summary.moved, summary.trimmed) = (placer.moved, trimmed);
    Ok(())
}

/// Counts what passes to a writer.
struct Counting<'a, S>(&'a mut S, &'a mut Summary);

impl<S: Sink> Sink for Counting<'_, S> {
    #[inline]
    fn event(&mut self, event: &Event) -> io::Result<()> {
        self.1.events += u64::from(event.what != What::Metadata);
        self.1.unfinished +=
            u64::from(matches!(event.what, What::Slice { is_unfinished: true, .. }));
        self.0.event(event)
    }

    fn describe(&mut self, track: &Track, description: Description) -> io::Result<()> {
        if let Description::Run(run) = &description {
            self.1.dropped = self.1.dropped.saturating_add(run["dropped"].as_u64().unwrap_or(0));
        }
        self.0.describe(track, description)
    }
}
