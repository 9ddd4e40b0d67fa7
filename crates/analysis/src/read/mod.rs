//! Reads a trace of any format, known by its content, as events of the model.

mod chrome;
mod damage;
pub(crate) mod document;
mod nsys;
mod output;
mod perfetto;
mod rocprofv3;
pub(crate) mod scratch;
mod sniff;
mod stored;
pub(crate) mod wire;
mod xspace;

pub use damage::Damage;
pub use document::Document;
pub(crate) use scratch::on_disk;
pub(crate) use stored::Stored;

use crate::observer::Observer;
use anyhow::{Result, anyhow, bail};
use debugcaps_trace::journal::{Recording, SharedThreads};
use debugcaps_trace::model::Sink;
use sniff::Format;
use std::io;
use std::path::Path;
use stored::{head, utf8};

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
    let mut document = match sniff::format(&head(stored.content()?, sniff::HEAD)?) {
        Format::Journal => {
            stored.at_a_path(|file| Ok(read_journal(&Recording::open(file)?, sink)?))?
        }
        Format::Sqlite => stored.at_a_path(|file| nsys::read(file, path, sink))?,
        Format::NsysReport => bail!(
            "it is a report of Nsight Systems, whose format is private; export it, and give the \
             result: nsys export --type sqlite {}",
            path.display()
        ),
        Format::TorchTrace => bail!(
            "it is a log of TORCH_TRACE, which holds what torch.compile made and is no trace; \
             `tlparse {}` shows it, and writes its times to chromium_events.json, which debugcaps reads",
            path.display()
        ),
        Format::XSpace => xspace::read(&stored, sink)?,
        Format::Perfetto => perfetto::read(&stored, sink)?,
        Format::Other if rocprofv3::is_at(&head(utf8(stored.content()?), sniff::HEAD)?) => {
            rocprofv3::read(&stored, sink)?
        }
        Format::Other => chrome::read(&stored, sink)?,
    };
    if let Some(damage) = stored.damage() {
        document.damage.note_a_loss(damage);
    }
    Ok(document)
}

pub(crate) fn is_journal(folder: &Path) -> bool {
    let has =
        |path: &Path, wanted: &str| path.extension().is_some_and(|extension| extension == wanted);
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    has(folder, "journal") || entries.any(|entry| has(&entry.path(), "dcj"))
}

pub(crate) fn read_journal(recording: &Recording, sink: &mut impl Sink) -> io::Result<Document> {
    let summary = recording.read(sink, SharedThreads::Together, on_disk)?;
    let mut document =
        Document { fields: recording.fields().into_iter().collect(), ..Document::default() };
    for note in summary.damage {
        document.damage.note_a_loss(note);
    }
    Ok(document)
}
