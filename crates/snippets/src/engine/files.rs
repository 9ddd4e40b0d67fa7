//! Dump files: numbered across the process, and never written over another.

use debugcaps_core::backend::{create_unique, warn, writing};
use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Once another process has one of our names, all our files end in `-<this>`, so that the input
/// and the output of a pass still belong together. Zero until then.
static COPY: AtomicU64 = AtomicU64::new(0);

/// The number of a snapshot.
pub(super) fn next_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

/// Has `fill` write a new file in `dir`. A failure is reported once, and leaves no part of a file.
pub(super) fn write(
    dir: &Path,
    stem: &str,
    extension: &str,
    fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Option<PathBuf> {
    let written = writing(|| {
        let (file, path) = create(dir, stem, extension)?;
        let mut out = BufWriter::with_capacity(1 << 16, file);
        fill(&mut out).and_then(|()| out.flush()).inspect_err(|_| remove(&path))?;
        io::Result::Ok(path)
    });
    let report = |error| {
        warn(format_args!(
            "cannot write IR dumps in {}: {error}. Choose another folder with `dir=`. The compile \
             goes on",
            dir.display()
        ));
    };
    written.map_err(report).ok()
}

pub(super) fn remove(path: &Path) {
    // At worst there is one dump too many.
    let _ = std::fs::remove_file(path);
}

fn create(dir: &Path, stem: &str, extension: &str) -> io::Result<(File, PathBuf)> {
    let named = |copy| match copy {
        0 => dir.join(format!("{stem}.{extension}")),
        _ => dir.join(format!("{stem}-{copy}.{extension}")),
    };
    let path = named(COPY.load(Relaxed));
    std::fs::create_dir_all(dir)?;
    match File::create_new(&path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
        created => return created.map(|file| (file, path)),
    }
    let (file, path) = create_unique(&named(0))?;
    let copy = |path: &Path| path.file_stem()?.to_str()?.strip_prefix(stem)?.get(1..)?.parse().ok();
    if let Some(copy) = copy(&path) {
        COPY.store(copy, Relaxed);
        warn(format_args!(
            "{} holds the dumps of another run, so the names of this one's end in -{copy}",
            dir.display()
        ));
    }
    Ok((file, path))
}
