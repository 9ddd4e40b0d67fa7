//! Reading the running session's journal from inside, as the tool does from outside: through its
//! file, so that no thread that records has to wait.

use super::destination::{Destination, Spared};
use super::session::Session;
use super::{current, local, role};
use crate::capture_error::CaptureError;
use crate::os;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub(crate) fn write_snapshot(
    template: &Path,
    last: Option<Duration>,
) -> Result<PathBuf, CaptureError> {
    let since = last.and_then(|last| SystemTime::now().checked_sub(last));
    let session = running().ok_or_else(|| {
        CaptureError::NotRecording(
            "nothing is being recorded, so there is no past to save. Start the program with a switch \
             on, or with DEBUGCAPS_TRACE if it uses `debugcaps::layer()`"
                .into(),
        )
    })?;
    let chrome = session.chrome.as_ref().ok_or_else(|| {
        CaptureError::NotRecording(
            "the recording has no journal to save; add chrome to DEBUGCAPS_SINK".into(),
        )
    })?;
    let trace = Destination::new(template, &std::env::current_dir().unwrap_or_default());
    let written = os::writing(|| {
        let recording = chrome.own_recording()?.since(since.unwrap_or(SystemTime::UNIX_EPOCH));
        trace.write(None, Spared::All, |file| recording.write_chrome(file))
    });
    written.map(|(path, _)| path).map_err(|error| {
        let message = format!("cannot write the snapshot {}: {error}", trace.path.display());
        CaptureError::Io(std::io::Error::new(error.kind(), message))
    })
}

/// What a process is doing when someone attaches.
#[cfg(target_os = "linux")]
pub(crate) enum Occupation {
    Idle,
    /// With its journal's file, if it has one.
    Recording(Option<PathBuf>),
}

#[cfg(target_os = "linux")]
pub(crate) fn occupation() -> Occupation {
    running().map_or(Occupation::Idle, |session| {
        Occupation::Recording(session.chrome.as_ref().and_then(|chrome| chrome.file.clone()))
    })
}

fn running() -> Option<Arc<Session>> {
    local::with(|local| {
        // A process that was given a trace's path records from the start, even with no event yet.
        if role::is_guest() || crate::settings::TRACE.is_on() {
            local.start();
        }
        current::lock().session().cloned()
    })
}
