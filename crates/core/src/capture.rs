//! Recording a window of a program's life.

use crate::capture_error::CaptureError;
use crate::message::warn;
use crate::recorder;
use std::io;
use std::path::PathBuf;

/// Prepares to record into the trace `path`, in which `%p` is the pid and `%r` the rank.
///
/// ```no_run
/// # fn serve_for(_: std::time::Duration) {}
/// let capture = debugcaps::capture("slow.json").set("MYLIB_ENABLE_MARKER", "1").start()?;
/// serve_for(std::time::Duration::from_secs(10));
/// capture.finish()?;
/// # Ok::<(), debugcaps::CaptureError>(())
/// ```
pub fn capture(path: impl Into<PathBuf>) -> CaptureBuilder {
    CaptureBuilder { path: path.into(), settings: Vec::new() }
}

/// A capture that has not started.
#[must_use = "nothing is recorded until `start` is called"]
#[derive(Clone, Debug)]
pub struct CaptureBuilder {
    path: PathBuf,
    settings: Vec<(String, String)>,
}

impl CaptureBuilder {
    /// Gives a switch this value while the capture runs. The environment is not changed.
    pub fn set(mut self, variable: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.push((variable.into(), value.into()));
        self
    }

    /// Starts recording, on all threads. After an error nothing has changed.
    pub fn start(self) -> Result<Capture, CaptureError> {
        crate::switch::init();
        let id = recorder::start_capture(&self.path, self.settings)?;
        #[cfg(feature = "layer")]
        crate::layer::recording_began();
        Ok(Capture { id: Some(id) })
    }
}

/// A running capture. Dropping it finishes it, and prints any error.
#[must_use = "the capture ends when this is dropped"]
#[derive(Debug)]
pub struct Capture {
    id: Option<u32>,
}

impl Capture {
    /// Puts the switches back, writes the trace, and returns its path. Ranges that are still open
    /// are marked unfinished, and their guards do nothing from now on.
    ///
    /// An earlier run's trace is replaced. One of this run stays, and the new one takes a name beside it.
    pub fn finish(mut self) -> Result<PathBuf, CaptureError> {
        self.end().unwrap_or_else(|| {
            Err(CaptureError::Io(io::Error::other(
                "the capture belongs to the parent of this forked process",
            )))
        })
    }

    fn end(&mut self) -> Option<Result<PathBuf, CaptureError>> {
        let written = recorder::finish_capture(self.id.take()?);
        #[cfg(feature = "layer")]
        crate::layer::recording_ended().inspect(|complaint| warn(complaint));
        written
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.end() {
            warn(error);
        }
    }
}
