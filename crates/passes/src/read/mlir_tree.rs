//! MLIR's `--mlir-print-ir-tree-dir`: a folder for each operation, and a file for each dump.
//!
//! ```text
//! builtin_module_no-symbol-name/1_cse.mlir
//! builtin_module_no-symbol-name/func_func_main/1_0_canonicalize.mlir
//! builtin_module_no-symbol-name/2_inline.mlir
//! ```
//!
//! The numbers count the dumps of each operation from the outermost down. Each file has its
//! header, so in that order they make a log.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// Whether `folder`, or a folder near its top, holds such files.
pub(super) fn is_at(folder: &Path) -> bool {
    // The outermost operation's folder, and those of a module and a function inside it.
    const LEVELS: usize = 3;
    let mut found = Vec::new();
    let _ = gather(folder, LEVELS, &mut found);
    !found.is_empty()
}

pub(super) fn open(folder: &Path) -> io::Result<impl Read> {
    let mut files = Vec::new();
    gather(folder, usize::MAX, &mut files)?;
    files.sort();
    Ok(Joined { current: None, rest: files.into_iter().map(|(_, path)| path) })
}

fn gather(folder: &Path, levels: usize, files: &mut Vec<(Vec<u64>, PathBuf)>) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        let name = entry.file_name();
        let name = name.to_string_lossy();
        let numbers: Vec<u64> = name.split('_').map_while(|part| part.parse().ok()).collect();
        if name.ends_with(".mlir") && !numbers.is_empty() {
            files.push((numbers, entry.path()));
        } else if levels > 0 && name.contains('_') && entry.file_type()?.is_dir() {
            gather(&entry.path(), levels - 1, files)?;
        }
    }
    Ok(())
}

/// Files as one text, of which one is open at a time.
struct Joined<Paths> {
    current: Option<File>,
    rest: Paths,
}

impl<Paths: Iterator<Item = PathBuf>> Read for Joined<Paths> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(file) = &mut self.current {
            let length = file.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            self.current = None;
            // A file does not end its last line.
            return b"\n".as_slice().read(buffer);
        }
        let Some(path) = self.rest.next() else { return Ok(0) };
        self.current = Some(File::open(path)?);
        self.read(buffer)
    }
}
