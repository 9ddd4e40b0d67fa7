//! Files that appear whole or not at all.
//!
//! A file is filled while it has no name, so that nothing is left if the tool is killed.

use anyhow::{Context, Result};
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

/// Has `write` fill the file at `path`, which is replaced only if that succeeds. `-` is the
/// standard output.
pub(crate) fn write<T>(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>,
) -> Result<T> {
    let fill = |file: &mut (dyn Write + Send)| {
        let mut buffered = BufWriter::with_capacity(1 << 16, file);
        let value = write(&mut buffered)?;
        buffered.flush()?;
        anyhow::Ok(value)
    };
    let written = || {
        if path == Path::new("-") {
            return fill(&mut io::stdout());
        }
        let existing = path.metadata().ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return fill(&mut File::create(path)?);
        }
        // A symbolic link is written through, not replaced.
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().unwrap_or(&target);
        let mut file = nameless_in(folder)?;
        let value = fill(&mut file)?;
        let named = tempfile::Builder::new()
            .prefix("debugcaps-partial-")
            .make_in(folder, |name| give_name(&mut file, name))?;
        if let Some(existing) = existing {
            std::fs::set_permissions(named.path(), existing.permissions())?;
        }
        named.into_temp_path().persist(&target).map_err(io::Error::from)?;
        Ok(value)
    };
    written().with_context(|| format!("cannot write {}", path.display()))
}

/// Whether writing `output` would replace `input`, or a file of that journal.
pub(crate) fn replaces(output: &Path, input: &Path) -> bool {
    matches!((output.canonicalize(), input.canonicalize()), (Ok(o), Ok(i)) if o.starts_with(&i))
}

fn nameless_in(folder: &Path) -> io::Result<File> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{Mode, OFlags, open};
        if let Ok(file) =
            open(folder, OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC, Mode::from(0o666))
        {
            return Ok(file.into());
        }
    }
    tempfile::tempfile_in(folder)
}

/// Where the file system cannot link a nameless file, it is copied.
fn give_name(file: &mut File, name: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, linkat};
        let own = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file));
        if linkat(CWD, own, CWD, name, AtFlags::SYMLINK_FOLLOW).is_ok() {
            return Ok(());
        }
    }
    file.rewind()?;
    let mut copy = File::create_new(name)?;
    io::copy(file, &mut copy).map(drop).inspect_err(|_| drop(std::fs::remove_file(name)))
}
