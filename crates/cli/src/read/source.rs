//! A trace that can be read more than once: a file, a pipe or a journal.

use super::{Document, Event, document};
use crate::output;
use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

pub(crate) struct Source {
    pub(crate) path: PathBuf,
    file: File,
    /// Fixed at the start, so that every pass over a growing file sees the same events.
    length: u64,
    /// What was wrong with the journal.
    notes: Vec<String>,
}

impl Source {
    /// Opens `path`, where `-` is the standard input.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let open = || -> Result<Self> {
            let (file, notes) = if path == Path::new("-") {
                (spool(io::stdin().lock())?, Vec::new())
            } else {
                let file = File::open(path)?;
                (if file.metadata()?.is_file() { file } else { spool(file)? }, Vec::new())
            };
            Ok(Self { path: path.to_owned(), length: file.metadata()?.len(), file, notes })
        };
        open().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Gives `visit` each sound event, in file order. `activity` labels the progress bar.
    pub(crate) fn read(
        &self,
        activity: &str,
        mut visit: impl FnMut(&Event) -> Result<()>,
    ) -> Result<Document> {
        let mut file = &self.file;
        let mut signature = Vec::new();
        file.rewind()?;
        file.take(2).read_to_end(&mut signature)?;
        file.rewind()?;
        let progress = output::progress(activity, &self.path, self.length);
        let stored = progress.wrap_read(file.take(self.length));
        let bytes: Box<dyn Read> = match signature[..] {
            [0x1f, 0x8b] => Box::new(MultiGzDecoder::new(stored)),
            _ => Box::new(stored),
        };
        let mut text =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let mut visitor_failed = false;
        let outcome = document::read(&mut text, &mut |event| {
            visit(event).inspect_err(|_| visitor_failed = true)
        });
        let mut document = match outcome {
            Err(error) if visitor_failed => return Err(error),
            outcome => outcome.with_context(|| format!("cannot read {}", self.path.display()))?,
        };
        self.notes.iter().for_each(|note| document.damage.note(note.clone()));
        Ok(document)
    }
}

fn spool(mut pipe: impl Read) -> Result<File> {
    let mut file = output::scratch_file()?;
    io::copy(&mut pipe, &mut file)?;
    Ok(file)
}
