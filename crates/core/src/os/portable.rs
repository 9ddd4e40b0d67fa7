//! Platforms with no `fork` and no signals.

use debugcaps_trace::journal::file_lock;
use std::fs::File;
use std::io::Write;

pub(crate) use debugcaps_trace::journal::{keeping_errno as unnoticed, keeping_errno as writing};

pub(crate) fn write_stderr(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// Locks `file` for as long as it is open, unless another process has.
pub(crate) fn is_held_elsewhere(file: &File) -> bool {
    file_lock::try_exclusive(file) == file_lock::Attempt::Busy
}
