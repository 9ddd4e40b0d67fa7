//! Where a trace comes from: a file, a pipe or a journal.

use super::{Document, Event, document, sniff};
use crate::output;
use anyhow::{Context, Result, anyhow, bail};
use debugcaps_trace::journal::{Recording, SharedThreads};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub(crate) struct Source {
    pub(crate) path: PathBuf,
    content: Content,
    /// What was wrong with a journal that has been turned into a file.
    notes: Vec<String>,
}

/// Only a pipe keeps a descriptor of its own: a merge can have more inputs than a process has files.
enum Content {
    /// The length is fixed at the start, so every pass over a growing file sees the same events.
    File {
        length: u64,
    },
    /// A pipe or a converted journal, as a part of a [`Scratch`] file.
    Copy(Rc<File>, Range<u64>),
    Journal(Recording),
}

/// One temporary file for the copies of any number of sources. It is made when first needed.
#[derive(Default)]
pub(crate) struct Scratch(Option<Rc<File>>);

impl Scratch {
    fn add<T>(&mut self, write: impl FnOnce(&File) -> io::Result<T>) -> Result<(Content, T)> {
        let file = match &self.0 {
            Some(file) => Rc::clone(file),
            None => Rc::clone(self.0.insert(output::scratch_file()?.into())),
        };
        let start = (&*file).seek(SeekFrom::End(0))?;
        let value = write(&file)?;
        let end = file.metadata()?.len();
        Ok((Content::Copy(file, start..end), value))
    }
}

type Visit<'a> = &'a mut dyn FnMut(&Event) -> Result<()>;

impl Source {
    /// Opens `path`, where `-` is the standard input.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let content = Content::open(path).with_context(|| cannot_read(path))?;
        Ok(Self { path: path.to_owned(), content, notes: Vec::new() })
    }

    /// As [`Self::open`], for more than one pass. A live journal would change between them.
    pub(crate) fn snapshot(path: &Path, scratch: &mut Scratch) -> Result<Self> {
        let mut source = Self::open(path)?;
        if let Content::Journal(recording) = &source.content {
            let _progress = output::progress("Recovering", path, None);
            let added = scratch.add(|file| recording.write_chrome(file, SharedThreads::Together));
            let failed = || format!("cannot convert {} into a file in TMPDIR", path.display());
            let (content, summary) = added.with_context(failed)?;
            (source.content, source.notes) = (content, summary.damage);
        }
        Ok(source)
    }

    /// Gives `visit` each sound event, in file order. `activity` labels the progress bar.
    pub(crate) fn read(
        &self,
        activity: &str,
        mut visit: impl FnMut(&Event) -> Result<()>,
    ) -> Result<Document> {
        let mut visitor_failed = false;
        let visit: Visit = &mut |event| visit(event).inspect_err(|_| visitor_failed = true);
        let outcome = match &self.content {
            Content::File { length } => match File::open(&self.path) {
                Ok(file) => self.read_file(&file, 0..*length, activity, visit),
                Err(error) => Err(error.into()),
            },
            Content::Copy(file, part) => self.read_file(file, part.clone(), activity, visit),
            Content::Journal(recording) => self.read_journal(recording, activity, visit),
        };
        let mut document = match outcome {
            Err(error) if visitor_failed => return Err(error),
            outcome => outcome.with_context(|| cannot_read(&self.path))?,
        };
        self.notes.iter().for_each(|note| document.damage.note(note.clone()));
        Ok(document)
    }

    fn read_file(
        &self,
        file: &File,
        part: Range<u64>,
        activity: &str,
        visit: Visit,
    ) -> Result<Document> {
        let is_gzip = has_at(file, part.start, b"\x1f\x8b")?;
        let length = part.end - part.start;
        let progress = output::progress(activity, &self.path, Some(length));
        let stored = progress.wrap_read(file.take(length));
        let bytes: Box<dyn Read> =
            if is_gzip { Box::new(MultiGzDecoder::new(stored)) } else { Box::new(stored) };
        let mut decoder = DecodeReaderBytesBuilder::new();
        document::read(&mut decoder.utf8_passthru(true).strip_bom(true).build(bytes), visit)
    }

    /// Through a pipe, since the JSON is some ten times the size of the journal.
    fn read_journal(
        &self,
        recording: &Recording,
        activity: &str,
        visit: Visit,
    ) -> Result<Document> {
        let (json, writer) = io::pipe()?;
        std::thread::scope(|scope| {
            let converter = scope.spawn(|| recording.write_chrome(writer, SharedThreads::Together));
            let progress = output::progress(activity, &self.path, None);
            let document = document::read(&mut progress.wrap_read(json), visit);
            match converter.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
                Ok(summary) => document.map(|mut document| {
                    summary.damage.into_iter().for_each(|note| document.damage.note(note));
                    document
                }),
                // The reader gave up first, and has the reason.
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => document,
                Err(error) => Err(error.into()),
            }
        })
    }
}

impl Content {
    fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Self::spool(io::stdin().lock());
        }
        let journal = path.with_added_extension("journal");
        if !path.exists() && journal.is_dir() {
            bail!("its run has crashed or is still going; give {} instead", journal.display());
        }
        if path.is_dir() {
            return Recording::open(path).map(Self::Journal).map_err(|error| {
                if path.extension().is_some_and(|extension| extension == "journal") {
                    return error.into();
                }
                anyhow!("{error}; if it holds traces, name them: {}", path.join("*.json").display())
            });
        }
        let file = File::open(path)?;
        if !file.metadata()?.is_file() {
            Self::spool(file)
        } else if has_at(&file, 0, sniff::JOURNAL)? {
            Ok(Self::Journal(Recording::open(path)?))
        } else {
            Ok(Self::File { length: file.metadata()?.len() })
        }
    }

    fn spool(mut pipe: impl Read) -> Result<Self> {
        Ok(Scratch::default().add(|mut file| io::copy(&mut pipe, &mut file))?.0)
    }
}

/// Leaves `file` at `offset`.
fn has_at(mut file: &File, offset: u64, signature: &[u8]) -> io::Result<bool> {
    let mut start = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    file.take(signature.len() as u64).read_to_end(&mut start)?;
    file.seek(SeekFrom::Start(offset)).map(|_| start == signature)
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}
