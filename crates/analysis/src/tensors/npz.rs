//! NumPy's `.npz` archives of `.npy` files.

use super::listing::{Entry, Member, Storage, some_of};
use super::npy::{self, Header};
use super::tensor::Stored;
use crate::Observer;
use anyhow::{Context, Result};
use flate2::read::DeflateDecoder;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

/// The arrays of numbers, in the order in which they were saved.
pub(super) fn list(path: &Path, observer: &dyn Observer) -> Result<Vec<Entry>> {
    let mut archive = zip::ZipArchive::new(BufReader::new(File::open(path)?))
        .context("it is not a whole .npz file")?;
    let mut entries = Vec::new();
    let mut skipped = Vec::new();
    for number in 0..archive.len() {
        let file = archive.by_index_raw(number)?;
        // macOS adds these when it packs a folder.
        if file.is_dir() || file.name().starts_with("__MACOSX/") {
            continue;
        }
        let is_compressed = file.compression() != zip::CompressionMethod::Stored;
        let member = Member { start: file.data_start(), size: file.size(), is_compressed };
        let stem = file.name().strip_suffix(".npy");
        let is_array = match Header::read(&mut member.open(File::open(path)?)?) {
            Ok(header) => header.describes_numbers(),
            // A damaged array stays, to be reported as unread.
            Err(_) => stem.is_some(),
        };
        let name = stem.unwrap_or(file.name());
        if is_array {
            entries.push(Entry::of_reference(name, path.into(), Storage::Npz(member)));
        } else {
            skipped.push(name.to_owned());
        }
    }
    if !skipped.is_empty() {
        let names = some_of(skipped.into_iter(), 5);
        observer.warn(&format!("{}: skipped what is no array of numbers: {names}", path.display()));
    }
    Ok(entries)
}

impl Member {
    pub(super) fn read(&self, file: File) -> Result<super::tensor::Tensor> {
        npy::read(self.open(file)?, self.size)
    }

    fn open(&self, mut file: File) -> io::Result<Box<dyn Stored>> {
        file.seek(SeekFrom::Start(self.start))?;
        if !self.is_compressed {
            return Ok(Box::new(file));
        }
        Ok(Box::new(Inflated {
            decoder: DeflateDecoder::new(file),
            start: self.start,
            position: 0,
        }))
    }
}

/// A compressed member. It goes forward by reading, and back by starting again.
struct Inflated {
    decoder: DeflateDecoder<File>,
    /// In the archive.
    start: u64,
    /// In the member.
    position: u64,
}

impl Read for Inflated {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(bytes)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Inflated {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let wanted = match to {
            SeekFrom::Start(offset) => offset,
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
            SeekFrom::End(_) => return Err(io::ErrorKind::Unsupported.into()),
        };
        if wanted < self.position {
            let mut file = self.decoder.get_ref().try_clone()?;
            file.seek(SeekFrom::Start(self.start))?;
            self.decoder.reset(file);
            self.position = 0;
        }
        let skipped = wanted - self.position;
        io::copy(&mut self.take(skipped), &mut io::sink())?;
        Ok(self.position)
    }
}
