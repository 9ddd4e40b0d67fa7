//! The variables that say where and how a recording is kept.
//!
//! They are lazy: without `record` nothing reads them, and the hint to rebuild comes from the
//! switch that the user turned on.
#![allow(unsafe_code, reason = "the constructors that `switch!` makes")]

use crate::switch::options;
use crate::{ByteSize, ParseError, SwitchValue};
use std::path::PathBuf;

crate::switch! {
    /// The trace's path, in which %p is the pid and %r the MPI, Slurm or torchrun rank. Unset, it is
    /// debugcaps-<program>-<pid>.json.
    pub(crate) static TRACE: PathBuf = env("DEBUGCAPS_TRACE"), feature("record"), package("debugcaps"), lazy();

    /// Where events go. Unset, that is chrome and any vendor profiler that is attached.
    pub(crate) static SINKS: Vec<SinkName> = env("DEBUGCAPS_SINK"), feature("record"), package("debugcaps"), lazy();

    /// The size of the journal. When it is full, the oldest events make room.
    pub(crate) static MAX_SIZE: ByteSize =
        env("DEBUGCAPS_MAX_SIZE"), feature("record"), default(ByteSize(64 << 20)), package("debugcaps"), lazy();
}

/// Empty for the default name, which is also what someone means by `DEBUGCAPS_TRACE=1`.
#[cfg(feature = "record")]
pub(crate) fn trace_path() -> PathBuf {
    let is_boolean = |path: &PathBuf| {
        ["1", "on", "true", "yes"].iter().any(|word| path.as_os_str().eq_ignore_ascii_case(word))
    };
    Some(TRACE.get()).filter(|path| !is_boolean(path)).unwrap_or_default()
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SinkName {
    Chrome,
    Tracing,
    TracingChrome,
    Roctx,
    Nvtx,
    Stderr,
}

impl SinkName {
    const ALL: [Self; 6] =
        [Self::Chrome, Self::Tracing, Self::TracingChrome, Self::Roctx, Self::Nvtx, Self::Stderr];
    const NAMES: [&str; 6] = ["chrome", "tracing", "tracing-chrome", "roctx", "nvtx", "stderr"];
}

impl SwitchValue for SinkName {
    fn parse(text: &str) -> Result<Self, ParseError> {
        options::choose::<Self>(text, &Self::NAMES).map(|index| Self::ALL[index])
    }

    fn syntax() -> String {
        options::one_of(&Self::NAMES)
    }

    fn to_text(&self) -> String {
        Self::NAMES[*self as usize].into()
    }

    fn is_on(&self) -> bool {
        true
    }
}
