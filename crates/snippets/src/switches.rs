//! One library's set of switches.

use crate::engine::{Engine, Request};
use crate::settings::{DumpRequest, LastPass};
use debugcaps_core::Switch;
use std::fmt::Display;
use std::path::PathBuf;

/// Declares the switches of this backend under a library's own prefix and feature.
///
/// ```
/// debugcaps::snippets::switches! {
///     /// MYLIB_DUMP_LIR and MYLIB_ENABLE_MARKER.
///     pub static PASSES = prefix("MYLIB_"), feature("debug");
/// }
///
/// let mut ir = String::from("Add");
/// PASSES.subgraph("main").required("Lower", &mut ir, |ir| ir.make_ascii_lowercase());
/// ```
///
/// The feature must turn on `debugcaps/snippets-debug`. `DEBUGCAPS_PASS_LIMIT` has no prefix: it
/// counts the passes of every library in the process. The options `package(..)` and `lazy()` of
/// `switch!` may follow the feature.
#[macro_export]
macro_rules! switches {
    (
        $(#[$attribute:meta])*
        $visibility:vis static $name:ident = prefix($prefix:literal), feature($feature:literal)
            $(, package($package:expr))? $(, lazy $lazy:tt)?;
    ) => {
        $(#[$attribute])*
        $visibility static $name: $crate::Switches<{ $crate::__private::cfg!(feature = $feature) }> = {
            #[cfg(feature = $feature)]
            $crate::__require_snippets_debug!($feature);
            $crate::__private::switch! {
                /// Write the IR before and after these passes, or just before code generation.
                static DUMP: $crate::__private::DumpRequest =
                    env($crate::__private::concat!($prefix, "DUMP_LIR")), feature($feature)
                    $(, package($package))? $(, lazy $lazy)?, no_events();

                /// Mark each compiler pass, with the size of the IR before and after it.
                static MARKERS: $crate::__private::bool =
                    env($crate::__private::concat!($prefix, "ENABLE_MARKER")), feature($feature)
                    $(, package($package))? $(, lazy $lazy)?;

                /// Number the optional compiler passes on stderr, and skip those after this one.
                static LIMIT: $crate::__private::Option<$crate::__private::LastPass> =
                    env("DEBUGCAPS_PASS_LIMIT"), feature($feature) $(, package($package))?, lazy(), no_events(),
                    intervenes(|limit| limit.as_ref().is_some_and(|last| last.skips()));

                /// Set by `debugcaps bisect`: where the passes are counted and logged.
                static BISECT: $crate::__private::PathBuf =
                    env("DEBUGCAPS_BISECT_DIR"), feature($feature) $(, package($package))?, lazy(), no_events();
            }
            $crate::Switches::new(&DUMP, &MARKERS, &LIMIT, &BISECT)
        };
    };
    ($($other:tt)*) => {
        $crate::__private::compile_error!(
            "expected `static NAME = prefix(\"MYLIB_\"), feature(\"feature\");`"
        );
    };
}

/// A set of switches, declared with [`switches!`].
///
/// `COMPILED_IN` follows a Cargo feature, so code that takes one must be generic over it.
#[derive(Debug)]
pub struct Switches<const COMPILED_IN: bool> {
    dump: &'static Switch<DumpRequest, COMPILED_IN>,
    markers: &'static Switch<bool, COMPILED_IN>,
    limit: &'static Switch<Option<LastPass>, COMPILED_IN>,
    bisect_dir: &'static Switch<PathBuf, COMPILED_IN>,
}

impl<const COMPILED_IN: bool> Switches<COMPILED_IN> {
    #[doc(hidden)]
    pub const fn new(
        dump: &'static Switch<DumpRequest, COMPILED_IN>,
        markers: &'static Switch<bool, COMPILED_IN>,
        limit: &'static Switch<Option<LastPass>, COMPILED_IN>,
        bisect_dir: &'static Switch<PathBuf, COMPILED_IN>,
    ) -> Self {
        Self { dump, markers, limit, bisect_dir }
    }

    /// Says how to rebuild if a variable is set and the feature is off.
    pub fn init(&self) {
        self.dump.preview();
        self.markers.preview();
        self.limit.preview();
    }

    /// Whether any switch wants to hear of passes. Compiled out, this is the constant `false`.
    #[inline(always)]
    pub fn is_on(&self) -> bool {
        self.dump.is_on() || self.markers.is_on() || self.limit.is_on()
    }

    #[cold]
    pub(crate) fn start(&self, name: &dyn Display) -> Box<Engine> {
        Engine::start(Request {
            subgraph: name,
            dump_variable: self.dump.variable(),
            dump: self.dump.get(),
            is_marking: self.markers.is_on(),
            limit: self.limit.get().map(|LastPass(number)| number),
            bisect_dir: self.bisect_dir.get(),
        })
    }
}

// Chosen here, because a `cfg` in the expansion would see the caller's features.
#[cfg(feature = "snippets-debug")]
#[doc(hidden)]
#[macro_export]
macro_rules! __require_snippets_debug {
    ($feature:literal) => {};
}

#[cfg(not(feature = "snippets-debug"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __require_snippets_debug {
    ($feature:literal) => {
        $crate::__private::compile_error!($crate::__private::concat!(
            "feature `",
            $feature,
            "` is on, but `debugcaps/snippets-debug` is not. In Cargo.toml, write: ",
            $feature,
            " = [\"debugcaps/snippets-debug\"]"
        ));
    };
}

switches! {
    /// The switches under OpenVINO's prefix, `OV_SNIPPETS_`.
    pub static SWITCHES = prefix("OV_SNIPPETS_"), feature("snippets-debug"), package("debugcaps"), lazy();
}
