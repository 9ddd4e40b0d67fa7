//! A capture: a session and some overrides, which begin and end together.

use super::chrome::{ChromeSink, Purpose};
use super::current::ThisProcess;
use super::destination::Destination;
use super::sinks::Plan;
use super::{hooks, lifecycle, local, start};
use crate::capture_error::CaptureError;
use crate::settings::MAX_SIZE;
use crate::switch::Overrides;
use debugcaps_trace::Value;
use debugcaps_trace::journal::Section;
use debugcaps_trace::schema::run_key;
use std::path::{Path, PathBuf};

pub(crate) fn start_capture(
    template: &Path,
    settings: Vec<(String, String)>,
) -> Result<u32, CaptureError> {
    let trace = || Destination::new(template, &std::env::current_dir().unwrap_or_default());
    start(trace, Purpose::Capture, settings)
}

/// Starts a capture that leaves its journal in `folder`, for someone else to export.
#[cfg(target_os = "linux")]
pub(crate) fn start_window(
    folder: &Path,
    settings: Vec<(String, String)>,
) -> Result<u32, CaptureError> {
    start(|| Destination::new("window".as_ref(), folder), Purpose::Window, settings)
}

fn start(
    trace: impl FnOnce() -> Destination,
    purpose: Purpose,
    settings: Vec<(String, String)>,
) -> Result<u32, CaptureError> {
    let overrides = Overrides::checked(settings)?;
    let started = local::with(|_| {
        hooks::watch_exit();
        let plan = Plan::of_capture(&overrides);
        let open = |id| {
            let trace = trace();
            let chrome = ChromeSink::start(&trace, purpose, overrides.get(&MAX_SIZE))?;
            chrome.describe(Section::Run, run_key::IS_CAPTURE, &Value::Bool(true));
            Ok(start::open(id, Some(chrome), plan, &trace, &overrides))
        };
        lifecycle::start_capture(&ThisProcess, open, || overrides.apply())
    });
    started.ok_or(CaptureError::AlreadyRunning)?.map_err(CaptureError::Io)
}

/// `None` if that capture is not running in this process.
pub(crate) fn finish_capture(id: u32) -> Option<Result<PathBuf, CaptureError>> {
    let session = local::with(|_| lifecycle::end_capture(&ThisProcess, id, Overrides::undo_all))?;
    let written = session.finish(false)?;
    local::with(|local| {
        local.leave();
        // An idle thread of a pool may hold its stream for ever.
        session.chrome.as_ref().inspect(|chrome| chrome.journal.release());
        drop(session);
    });
    Some(written.map_err(CaptureError::Io))
}
