//! Temporary files for sorting, which have no name and so cannot be left behind.

use debugcaps_trace::stages::Storage;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

pub(super) const NO_TEMPORARY_FILE: &str =
    "cannot write a temporary file; set TMPDIR to a folder that has room";

/// The `Spill` of every sorter of the tool.
pub(crate) fn on_disk() -> io::Result<Box<dyn Storage>> {
    Ok(Box::new(Scratch(tempfile::tempfile().map_err(explained)?)))
}

fn explained(error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{NO_TEMPORARY_FILE}: {error}"))
}

/// Its errors say which disk is full.
struct Scratch(File);

impl Write for Scratch {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).map_err(explained)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Scratch {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Seek for Scratch {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}
