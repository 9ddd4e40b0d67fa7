//! What can go wrong with a capture.

use std::{fmt, io};

/// Why a capture did not start, or why it or a snapshot did not write its trace.
#[derive(Debug)]
#[non_exhaustive]
pub enum CaptureError {
    /// Recording, or one of the switches, is not in this build. The text says how to rebuild.
    CompiledOut(String),
    /// Another capture is running, or the environment has switched on a recording of the whole run.
    AlreadyRunning,
    /// A variable is unknown, or its value does not parse. The text says what would work.
    BadSetting(String),
    /// The journal or the trace could not be written.
    Io(io::Error),
    /// There is nothing to take a snapshot of. The text says why.
    NotRecording(String),
}

impl fmt::Display for CaptureError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CompiledOut(text) | Self::BadSetting(text) | Self::NotRecording(text) => out.write_str(text),
            Self::AlreadyRunning => out.write_str(
                "a trace is already being recorded; finish the other capture or attach, or unset the variables \
                 that record the whole run",
            ),
            Self::Io(error) => error.fmt(out),
        }
    }
}

impl std::error::Error for CaptureError {}
