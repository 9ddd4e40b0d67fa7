//! The core's own variables.
//!
//! Those of a recording are lazy: without `record` nothing reads them, and the hint to rebuild comes from the
//! switch that the user turned on.

use crate::switch::{
    About, ByteSize, ParseError, Registration, Switch, SwitchValue, options, variables,
};
use std::path::PathBuf;

crate::switch! {
    /// The trace's path, in which %p is the pid and %r the rank in a distributed job. Unset, it is
    /// debugcaps-<program>-<pid>.json.
    pub(crate) static TRACE: PathBuf = env(variables::TRACE), feature("record"), package("debugcaps"), lazy(), no_events();

    /// Where events go. Unset, that is chrome and any vendor profiler that is attached.
    pub(crate) static SINKS: Vec<SinkName> = env("DEBUGCAPS_SINK"), feature("record"), package("debugcaps"), lazy(), no_events();

    /// The size of the journal. When it is full, the oldest events make room.
    pub(crate) static MAX_SIZE: ByteSize =
        env("DEBUGCAPS_MAX_SIZE"), feature("record"), default(ByteSize(64 << 20)), package("debugcaps"), lazy(), no_events();
}

/// In every build, so that the help works, and a channel that is compiled out can say so.
macro_rules! in_every_build {
    ($name:ident: $type:ty = $variable:expr, $docs:literal) => {
        pub(crate) static $name: Switch<$type, true> = Switch::new(
            About::new($variable, $docs, "", None, None, "debugcaps").no_events(),
            <$type>::default,
        );
        crate::__submit!(Registration::new(&$name));
    };
}

in_every_build!(HELP: bool = variables::HELP, "List every switch in this program on stderr, and go on.");
in_every_build!(
    CHANNELS: Vec<String> = variables::CHANNELS,
    "Print the messages of these debug channels on stderr: names, globs such as rock-*, or all."
);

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
