//! The core's own variables.
//!
//! Those of a recording are lazy: without `record` nothing reads them, and the hint to rebuild comes from the
//! switch that the user turned on.

use crate::switch::{
    About, ByteSize, Help, ParseError, Registration, Switch, SwitchValue, options, variables,
};
use std::path::PathBuf;

pub(crate) const DEFAULT_MAX_SIZE: u64 = 64 << 20;

crate::switch! {
    /// The trace's path, in which %p is the pid and %r the rank in a distributed job. Unset, it is
    /// debugcaps-<program>-<pid>.json.
    pub(crate) static TRACE: PathBuf = env(variables::TRACE), feature("record"), package("debugcaps"), lazy(), no_events(), read_once();

    /// Where events go. Unset, that is chrome and any vendor profiler that is attached.
    pub(crate) static SINKS: Vec<SinkName> = env("DEBUGCAPS_SINK"), feature("record"), package("debugcaps"), lazy(), no_events();

    /// The size of the journal. When it is full, the oldest events make room.
    pub(crate) static MAX_SIZE: ByteSize =
        env("DEBUGCAPS_MAX_SIZE"), feature("record"), default(ByteSize(DEFAULT_MAX_SIZE)), package("debugcaps"), lazy(), no_events();

    /// What a clean exit does with the journal: export it as the trace, keep it, or discard it.
    pub(crate) static AT_EXIT: AtExit = env("DEBUGCAPS_AT_EXIT"), feature("record"), package("debugcaps"), lazy(), no_events(), read_once();

    /// Let the process's own user record it with `debugcaps attach`.
    pub(crate) static ATTACH: bool = env(variables::ATTACH), feature("record"), package("debugcaps"), lazy(), no_events(), read_once();
}

/// In every build, so that the help works, and a channel that is compiled out can say so.
macro_rules! in_every_build {
    ($name:ident: $type:ty = $variable:expr, $docs:literal $(, $option:ident)?) => {
        pub(crate) static $name: Switch<$type, true> = Switch::new(
            About::new($variable, $docs, "", None, "debugcaps").no_events()$(.$option())?,
            <$type>::default,
            None,
        );
        crate::__submit!(Registration::new(&$name));
    };
}

in_every_build!(HELP: Help = variables::HELP, "List the switches that this program uses on stderr, and go on.", read_once);
in_every_build!(
    CHANNELS: Vec<String> = variables::CHANNELS,
    "Print the messages of these debug channels on stderr: names, globs such as mylib-*, or all."
);

/// Empty for the default name, which is also what someone means by `DEBUGCAPS_TRACE=1`.
#[cfg(feature = "record")]
pub(crate) fn trace_path() -> PathBuf {
    let is_boolean = |path: &PathBuf| {
        ["1", "on", "true", "yes"].iter().any(|word| path.as_os_str().eq_ignore_ascii_case(word))
    };
    Some(TRACE.get()).filter(|path| !is_boolean(path)).unwrap_or_default()
}

/// An enum that is written as one word.
macro_rules! words {
    ($(#[$attribute:meta])* $visibility:vis $name:ident { $($(#[$docs:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, PartialEq)]
        $visibility enum $name { $($(#[$docs])* $variant),+ }

        impl SwitchValue for $name {
            fn parse(text: &str) -> Result<Self, ParseError> {
                options::choose::<Self>(text, &[$($word),+]).map(|index| [$(Self::$variant),+][index])
            }

            fn syntax() -> String {
                options::one_of(&[$($word),+])
            }

            fn to_text(&self) -> String {
                [$($word),+][*self as usize].into()
            }

            fn is_on(&self) -> bool {
                true
            }
        }
    };
}

words! {
    pub(crate) SinkName {
        Chrome = "chrome",
        Tracing = "tracing",
        TracingChrome = "tracing-chrome",
        Roctx = "roctx",
        Nvtx = "nvtx",
        Stderr = "stderr",
    }
}

words! {
    /// The values of `DEBUGCAPS_AT_EXIT`.
    #[derive(Default)]
    #[doc(hidden)]
    #[allow(unreachable_pub, reason = "a recording build gives it to the tool")]
    pub AtExit {
        /// Write the trace, and remove the journal.
        #[default]
        Export = "export",
        /// Leave the journal as it is.
        Keep = "keep",
        /// Remove the journal, unless the program failed.
        Discard = "discard",
    }
}
