//! The model's file, which is read again when a switch is first on.

use std::error::Error;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub(crate) struct Source {
    /// Absolute, since the program may change its folder.
    pub(crate) path: PathBuf,
    /// Kept open, so that it may be deleted or have another renamed over it. Absent in a
    /// build without this crate's `gpu-debug`.
    file: Option<File>,
    /// When it had been written, as it was loaded.
    written: Option<SystemTime>,
}

impl Source {
    pub(crate) fn new(path: &Path) -> Self {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let written = path.metadata().and_then(|file| file.modified()).ok();
        // Opening a pipe would wait for its writer, or take its bytes.
        let is_kept = cfg!(feature = "gpu-debug") && path.is_file();
        Self { file: is_kept.then(|| File::open(&path).ok()).flatten(), written, path }
    }

    pub(crate) fn read(&self) -> Result<Vec<u8>, Box<dyn Error>> {
        let (model, written) = match &self.file {
            Some(file) => read_whole(file)?,
            None => read_whole(&File::open(&self.path)?)?,
        };
        if written == self.written {
            Ok(model)
        } else {
            Err("it has changed since it was loaded".into())
        }
    }
}

fn read_whole(mut file: &File) -> io::Result<(Vec<u8>, Option<SystemTime>)> {
    let mut model = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut model)?;
    Ok((model, file.metadata()?.modified().ok()))
}
