//! Reads a trace of any format, known by its content, as events of the model.

mod chrome;
mod damage;
mod nsys;
mod perfetto;
mod rocprofv3;
mod scratch;
mod sniff;
mod stored;
mod streams;

pub use damage::Damage;
pub(crate) use scratch::on_disk;

use crate::Observer;
use anyhow::{Result, anyhow, bail};
use debugcaps_trace::journal::{Recording, SharedThreads};
use debugcaps_trace::model::Sink;
use sniff::Format;
use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use stored::Stored;

/// What a trace holds besides its events.
#[derive(Clone, Default)]
pub struct Document {
    /// The other members of the outer object, with their values as strict JSON.
    pub fields: BTreeMap<String, Vec<u8>>,
    /// What was wrong with it.
    pub damage: Damage,
}

impl Document {
    fn set(&mut self, key: &str, value: impl Into<serde_json::Value>) {
        self.fields.insert(key.into(), value.into().to_string().into());
    }

    /// Takes a member of the outer object, of which traces that were joined each have their own.
    fn add(&mut self, key: String, mut json: Vec<u8>) {
        // What is left of a damaged event. With it, an export would read as one event.
        if key == "ph" {
            return;
        }
        let differs = self.fields.get(&key).is_some_and(|earlier| *earlier != json);
        let trouble = match key.as_str() {
            "baseTimeNanoseconds" | "beginningOfTime" => "their times do not compare",
            "distributedInfo" => "their ranks are lost and their devices are mixed",
            _ => "",
        };
        if differs && !trouble.is_empty() {
            self.damage.note(format!(
                "it joins traces that differ in {key}, so {trouble}; give `debugcaps export` the separate files"
            ));
            if key == "distributedInfo" {
                json = b"null".into();
            }
        }
        self.fields.insert(key, json);
    }

    fn note_broken(&mut self, stored: &Stored, error: Option<io::Error>) {
        if let (Some(format), Some(error)) = (stored.compression, error) {
            self.damage.note(format!("the {format} data is cut off or damaged: {error}"));
        }
    }
}

/// Gives `sink` all that can be read at `path`, where `-` is the standard input.
pub(crate) fn read(path: &Path, observer: &dyn Observer, sink: &mut impl Sink) -> Result<Document> {
    let journal = path.with_added_extension("journal");
    if !path.exists() && journal.is_dir() {
        bail!("its run has crashed or is still going; give {} instead", journal.display());
    }
    if path.is_dir() {
        let recording = Recording::open(path).map_err(|error| {
            if path.extension().is_some_and(|extension| extension == "journal") {
                return error.into();
            }
            anyhow!("{error}; if it holds traces, name them: {}", path.join("*.json").display())
        })?;
        let _progress = observer.progress("Reading", path, None);
        return Ok(read_journal(&recording, sink)?);
    }
    let stored = Stored::open(path, observer)?;
    let (mut document, broken) = match sniff::format(&Stored::head(stored.bytes()?, sniff::HEAD)) {
        Format::Journal => {
            stored.at_a_path(|file| Ok(read_journal(&Recording::open(file)?, sink)?))?
        }
        Format::Sqlite => stored.at_a_path(|file| nsys::read(file, path, sink))?,
        Format::NsysReport => bail!(
            "it is a report of Nsight Systems, whose format is private; export it, and give the \
             result: nsys export --type sqlite {}",
            path.display()
        ),
        Format::Perfetto => perfetto::read(&stored, sink)?,
        Format::Other if rocprofv3::is_at(&Stored::head(stored.text()?, sniff::HEAD)) => {
            rocprofv3::read(&stored, sink)?
        }
        Format::Other => chrome::read(&mut stored.text()?, sink)?,
    };
    document.note_broken(&stored, broken);
    Ok(document)
}

pub(crate) fn is_journal(folder: &Path) -> bool {
    let has = |path: &Path, wanted: &str| path.extension().is_some_and(|it| it == wanted);
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    has(folder, "journal") || entries.any(|entry| has(&entry.path(), "dcj"))
}

pub(crate) fn read_journal(recording: &Recording, sink: &mut impl Sink) -> io::Result<Document> {
    let summary = recording.read(sink, SharedThreads::Together, on_disk)?;
    let mut document =
        Document { fields: recording.fields().into_iter().collect(), ..Document::default() };
    for note in summary.damage {
        document.damage.note(note);
    }
    Ok(document)
}
