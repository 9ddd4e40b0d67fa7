//! A list of the recorders of a crowded folder that may still be live.
//!
//! Without it, each of n processes would list and open the files of all before it. It is only a
//! hint: a recorder that it names is checked, and when it names none the folder is searched.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// A file's name, padded with spaces.
const LINE: u64 = 64;

pub(super) fn path(folder: &Path) -> PathBuf {
    folder.join("live.txt")
}

pub(super) fn create<'a>(folder: &Path, files: impl Iterator<Item = &'a Path>) -> io::Result<()> {
    std::fs::write(path(folder), files.map(line).collect::<String>())
}

/// Fails in a folder that has no roster.
pub(super) fn add(folder: &Path, file: &Path) -> io::Result<()> {
    File::options().append(true).open(path(folder))?.write_all(line(file).as_bytes())
}

/// What `check` says of the newest file that it knows to be live. Those after it are struck off.
pub(super) fn find<T>(folder: &Path, check: impl Fn(&Path) -> Option<T>) -> io::Result<Option<T>> {
    let mut roster = File::options().read(true).write(true).open(path(folder))?;
    for start in (0..roster.metadata()?.len() / LINE).rev().map(|number| number * LINE) {
        let mut name = [0; LINE as usize];
        roster.seek(SeekFrom::Start(start))?;
        roster.read_exact(&mut name)?;
        if let Some(found) = check(&folder.join(String::from_utf8_lossy(&name).trim_end())) {
            return Ok(Some(found));
        }
        roster.set_len(start)?;
    }
    Ok(None)
}

fn line(file: &Path) -> String {
    let name = file.file_name().and_then(OsStr::to_str).unwrap_or_default();
    format!("{:1$}\n", crate::start_of(name, LINE as usize - 1), LINE as usize - 1)
}
