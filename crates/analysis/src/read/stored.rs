//! The bytes of a file, decompressed, as often as a reader wants them.

use super::scratch::NO_TEMPORARY_FILE;
use crate::observer::Observer;
use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Mutex, PoisonError};

/// Up to this size, data may have grown by any factor.
const ANY_RATIO_UNTIL: u64 = 256 << 20;
/// Real traces grow 10 to 50 times.
const MAX_RATIO: u64 = 500;

pub(crate) struct Stored<'a> {
    path: &'a Path,
    observer: &'a dyn Observer,
    file: File,
    /// Fixed at the start, so that every pass over a growing file sees the same bytes.
    length: u64,
    /// `gzip` or `zstd`.
    pub(super) compression: Option<&'static str>,
    /// Whether `path` names `file`.
    is_at_path: bool,
}

impl<'a> Stored<'a> {
    /// `-` is the standard input. A pipe is copied to a temporary file.
    pub(crate) fn open(path: &'a Path, observer: &'a dyn Observer) -> Result<Self> {
        let (mut file, is_at_path) = if path == Path::new("-") {
            (spool(path, || Ok(io::stdin().lock()))?, false)
        } else if path.metadata()?.is_file() {
            (File::open(path)?, true)
        } else {
            (spool(path, || File::open(path))?, false)
        };
        let mut magic = Vec::new();
        file.rewind()?;
        (&file).take(4).read_to_end(&mut magic)?;
        let compression = match magic[..] {
            [0x1f, 0x8b, ..] => Some("gzip"),
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => Some("zstd"),
            _ => None,
        };
        Ok(Self { path, observer, length: file.metadata()?.len(), file, compression, is_at_path })
    }

    /// Up to `length` bytes of the start of `bytes`. Damage is left for the real pass to find.
    pub(super) fn head(bytes: impl Read, length: usize) -> Vec<u8> {
        let mut head = Vec::new();
        let _ = bytes.take(length as u64).read_to_end(&mut head);
        head
    }

    /// The content, from its start.
    pub(super) fn bytes(&self) -> io::Result<impl Read + use<'_>> {
        (&self.file).rewind()?;
        let progress = self.observer.progress("Reading", self.path, Some(self.length));
        let stored = Rc::new(Cell::new(0));
        let file = Counted((&self.file).take(self.length), {
            let stored = Rc::clone(&stored);
            move |more| {
                stored.set(stored.get() + more);
                progress(more);
                Ok(())
            }
        });
        let content: Box<dyn Read> = match self.compression {
            Some("gzip") => Box::new(MultiGzDecoder::new(file)),
            Some(_) => {
                let mut decoder = zstd::Decoder::new(file)?;
                decoder.window_log_max(31)?;
                Box::new(decoder)
            }
            None => Box::new(file),
        };
        let mut grown = 0;
        Ok(Counted(content, move |more| {
            grown += more;
            check_growth(stored.get(), grown)
        }))
    }

    /// The content as UTF-8.
    pub(crate) fn text(&self) -> io::Result<impl Read + use<'_>> {
        Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(self.bytes()?))
    }

    /// Whether it is text that does not start as a trace does.
    pub(crate) fn may_be_a_log(&self) -> io::Result<bool> {
        Ok(super::sniff::may_be_a_log(&Self::head(self.text()?, super::sniff::HEAD)))
    }

    /// Gives `read` a path at which the content lies. Returns why that is incomplete, too.
    pub(super) fn at_a_path<T>(
        &self,
        read: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<(T, Option<io::Error>)> {
        if self.is_at_path && self.compression.is_none() {
            return Ok((read(self.path)?, None));
        }
        let mut copy = tempfile::NamedTempFile::new().context(NO_TEMPORARY_FILE)?;
        match io::copy(&mut self.bytes()?, &mut copy) {
            Err(error) if crate::json::window::is_fatal(&error) => Err(error.into()),
            copied => Ok((read(copy.path())?, copied.err())),
        }
    }
}

/// Refuses data that has grown as no trace does.
pub(super) fn check_growth(stored: u64, grown: u64) -> io::Result<()> {
    if grown <= ANY_RATIO_UNTIL.max(stored.saturating_mul(MAX_RATIO)) {
        return Ok(());
    }
    let message = format!(
        "it unpacks to more than the limit of {MAX_RATIO} times its size; if it is a real trace, \
         unpack it first"
    );
    Err(io::Error::new(io::ErrorKind::FileTooLarge, message))
}

/// A pipe gives its bytes once, and a command looks at an input before it chooses a reader.
fn spool<Pipe: Read>(path: &Path, open: impl FnOnce() -> io::Result<Pipe>) -> Result<File> {
    static COPIES: Mutex<BTreeMap<PathBuf, File>> = Mutex::new(BTreeMap::new());
    let mut copies = COPIES.lock().unwrap_or_else(PoisonError::into_inner);
    if !copies.contains_key(path) {
        let mut file = tempfile::tempfile().context(NO_TEMPORARY_FILE)?;
        io::copy(&mut open()?, &mut file)?;
        copies.insert(path.into(), file);
    }
    Ok(copies[path].try_clone()?)
}

/// Tells a function how many bytes each read gave.
struct Counted<R, F>(R, F);

impl<R: Read, F: FnMut(u64) -> io::Result<()>> Read for Counted<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        (self.1)(length as u64).map(|()| length)
    }
}
