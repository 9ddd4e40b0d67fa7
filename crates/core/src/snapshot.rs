//! Saving the recent past of a recording that goes on.

use crate::capture_error::CaptureError;
use crate::recorder;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Prepares to save what this process has recorded so far as the trace `path`, in which `%p` is the
/// pid and `%r` the rank. The recording goes on.
///
/// ```no_run
/// # use std::time::Duration;
/// # let latency = Duration::ZERO;
/// if latency > Duration::from_secs(2) {
///     debugcaps::snapshot("slow.json").last(Duration::from_secs(10)).write()?;
/// }
/// # Ok::<(), debugcaps::CaptureError>(())
/// ```
#[inline]
pub fn snapshot(path: impl AsRef<Path>) -> Snapshot {
    Snapshot { path: path.as_ref().into(), last: None }
}

/// A snapshot that has not been written.
#[must_use = "nothing is saved until `write` is called"]
#[derive(Clone, Debug)]
pub struct Snapshot {
    path: PathBuf,
    last: Option<Duration>,
}

impl Snapshot {
    /// Leaves out what ended more than this long before [`write`](Self::write) is called.
    #[inline]
    pub fn last(self, duration: Duration) -> Self {
        Self { last: Some(duration), ..self }
    }

    /// Writes the trace, and returns its path. Ranges that are still open are in it, marked
    /// unfinished. It replaces no file: the second `slow.json` is `slow-2.json`.
    ///
    /// The calling thread reads the whole journal, which can take a second. No other thread waits.
    #[inline]
    pub fn write(self) -> Result<PathBuf, CaptureError> {
        recorder::write_snapshot(&self.path, self.last)
    }
}
