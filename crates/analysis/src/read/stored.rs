//! The bytes of a file, decompressed, as often as a reader wants them.

use super::scratch::NO_TEMPORARY_FILE;
use super::sniff;
use crate::observer::Observer;
use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};

/// Up to this size, data may have grown by any factor.
const ANY_RATIO_UNTIL: u64 = 256 << 20;
/// Real traces grow 10 to 50 times.
const MAX_RATIO: u64 = 500;

#[derive(Clone, Copy)]
enum Compression {
    Gzip,
    Zstd,
}

/// Only one pass over it may be under way at a time.
pub(crate) struct Stored<'a> {
    path: &'a Path,
    observer: &'a dyn Observer,
    file: File,
    /// Whether `path` names `file`.
    is_at_path: bool,
    /// Fixed at the start, so that every pass over a growing file sees the same bytes.
    pub(super) length: u64,
    compression: Option<Compression>,
    /// How much of the file the pass under way has read.
    passed: AtomicU64,
    /// Why decompression stops early. The content ends there, and what came before is good.
    broken: OnceLock<io::Error>,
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
        file.rewind()?;
        let compression = match head(&file, 4)?[..] {
            [0x1f, 0x8b, ..] => Some(Compression::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => Some(Compression::Zstd),
            _ => None,
        };
        Ok(Self {
            path,
            observer,
            length: file.metadata()?.len(),
            file,
            is_at_path,
            compression,
            passed: AtomicU64::new(0),
            broken: OnceLock::new(),
        })
    }

    pub(super) fn is_compressed(&self) -> bool {
        self.compression.is_some()
    }

    /// Why the content has ended early, if it has.
    pub(super) fn damage(&self) -> Option<String> {
        let format = match self.compression? {
            Compression::Gzip => "gzip",
            Compression::Zstd => "zstd",
        };
        Some(format!("the {format} data is cut off or damaged: {}", self.broken.get()?))
    }

    /// The content from its start, for any thread. It shows no progress.
    pub(super) fn content(&self) -> io::Result<impl Read + Send + use<'_>> {
        let Self { file, passed, broken, .. } = self;
        passed.store(0, Relaxed);
        let mut file = file.take(self.length);
        file.get_mut().rewind()?;
        let file = Reading(move |buffer: &mut [u8]| {
            file.read(buffer).inspect(|length| _ = passed.fetch_add(*length as u64, Relaxed))
        });
        let mut content: Box<dyn Read + Send> = match self.compression {
            Some(Compression::Gzip) => Box::new(MultiGzDecoder::new(file)),
            Some(Compression::Zstd) => Box::new(zstd_decoder(file)?),
            None => Box::new(file),
        };
        let mut grown = 0;
        Ok(Reading(move |buffer: &mut [u8]| match content.read(buffer) {
            Ok(length) => {
                grown += length as u64;
                check_growth(passed.load(Relaxed), grown).map(|()| length)
            }
            Err(error) if error.raw_os_error().is_some() => Err(error),
            Err(damage) => {
                let _ = broken.set(damage);
                content = Box::new(io::empty());
                Ok(0)
            }
        }))
    }

    /// Shows how far the pass under way has come, whenever `content` is read.
    pub(super) fn with_progress<R: Read>(&self, mut content: R) -> impl Read + use<'_, R> {
        let advance = self.observer.progress("Reading", self.path, Some(self.length));
        let passed = &self.passed;
        let mut shown = 0;
        Reading(move |buffer: &mut [u8]| {
            let length = content.read(buffer)?;
            let now = passed.load(Relaxed);
            advance(now - std::mem::replace(&mut shown, now));
            Ok(length)
        })
    }

    /// The content from its start, with its progress shown.
    pub(super) fn bytes(&self) -> io::Result<impl BufRead + use<'_>> {
        Ok(BufReader::with_capacity(1 << 16, self.with_progress(self.content()?)))
    }

    /// The content as UTF-8, for a reader to which damage is an error.
    pub(crate) fn text(&self) -> io::Result<impl Read + use<'_>> {
        let ending =
            |_: &mut [u8]| self.damage().map_or(Ok(0), |damage| Err(io::Error::other(damage)));
        Ok(utf8(self.bytes()?).chain(Reading(ending)))
    }

    /// Whether it is text that does not start as a trace does.
    pub(crate) fn may_be_a_log(&self) -> io::Result<bool> {
        Ok(sniff::may_be_a_log(&head(utf8(self.content()?), sniff::HEAD)?))
    }

    /// Gives `read` a path at which the content lies.
    pub(super) fn at_a_path<T>(&self, read: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        if self.is_at_path && !self.is_compressed() {
            return read(self.path);
        }
        let mut copy = tempfile::NamedTempFile::new().context(NO_TEMPORARY_FILE)?;
        io::copy(&mut self.bytes()?, &mut copy)?;
        read(copy.path())
    }
}

/// Up to `length` bytes of the start of `bytes`.
pub(super) fn head(bytes: impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    bytes.take(length as u64).read_to_end(&mut head)?;
    Ok(head)
}

/// Text as UTF-8, with no byte order mark.
pub(super) fn utf8<R: Read>(text: R) -> impl Read + use<R> {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(text)
}

pub(super) fn zstd_decoder<R: Read>(packed: R) -> io::Result<impl Read + use<R>> {
    let mut decoder = zstd::Decoder::new(packed)?;
    // As `zstd --long=31` writes.
    decoder.window_log_max(31)?;
    Ok(decoder)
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

/// A function as a reader.
struct Reading<F>(F);

impl<F: FnMut(&mut [u8]) -> io::Result<usize>> Read for Reading<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (self.0)(buffer)
    }
}
