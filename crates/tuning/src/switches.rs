//! The backend's switch and its channel.

use debugcaps_core::Switch;

debugcaps_core::switch! {
    /// Record why each search refuses its candidates, and print its summary.
    pub static TUNING: bool = env("DEBUGCAPS_TUNING"), feature("tuning-debug"), package("debugcaps"), lazy();
}

debugcaps_core::channel! {
    /// Each candidate that a search refuses, that fails or that is timed, as it happens.
    pub(crate) static CANDIDATES = name("tuning"), feature("tuning-debug"), package("debugcaps");
}

/// Declares the backend's switch under a library's own prefix and feature.
///
/// ```
/// debugcaps::tuning::switches! {
///     /// `MYLIB_TUNING`.
///     pub static FUSIONS = prefix("MYLIB_"), feature("debug"), help("Say why each fusion is refused.");
/// }
/// let search = FUSIONS.search("fuse");
/// search.refuse("Add_7", "its second input is not a constant");
/// ```
///
/// The feature must turn on `debugcaps/tuning-debug`. `help(..)` may follow it, with the variable's
/// meaning for `DEBUGCAPS_HELP`, and then the options `package(..)` and `lazy()` of `switch!`.
#[macro_export]
macro_rules! switches {
    (
        $(#[$attribute:meta])*
        $visibility:vis static $name:ident = prefix($prefix:literal), feature($feature:literal)
            $(, help($help:literal))? $(, package($package:expr))? $(, lazy $lazy:tt)?;
    ) => {
        $(#[$attribute])*
        $visibility static $name: $crate::Switches<{ $crate::__private::cfg!(feature = $feature) }> = {
            #[cfg(feature = $feature)]
            $crate::__require_tuning_debug!($feature);
            $crate::__private::forward_features!($feature => "tuning-debug" $(, package($package))?);
            $crate::__private::switch! {
                $(#[doc = $help] #[doc = ""])?
                /// Record why each search refuses its candidates, and print its summary.
                static __TUNING: $crate::__private::bool =
                    env($crate::__private::concat!($prefix, "TUNING")), feature($feature)
                    $(, package($package))? $(, lazy $lazy)?;
            }
            $crate::Switches::new(&__TUNING)
        };
    };
    ($($other:tt)*) => {
        $crate::__private::compile_error!(
            "expected `static NAME = prefix(\"MYLIB_\"), feature(\"feature\");`"
        );
    };
}

/// A library's own switch for its searches, declared with [`switches!`](crate::switches).
///
/// `COMPILED_IN` follows a Cargo feature, so code that takes one must be generic over it.
#[derive(Debug)]
pub struct Switches<const COMPILED_IN: bool> {
    pub(crate) tuning: &'static Switch<bool, COMPILED_IN>,
}

impl<const COMPILED_IN: bool> Switches<COMPILED_IN> {
    #[doc(hidden)]
    pub const fn new(tuning: &'static Switch<bool, COMPILED_IN>) -> Self {
        Self { tuning }
    }

    /// Says how to rebuild if the variable is set and the feature is off.
    pub fn init(&self) {
        self.tuning.preview();
    }

    /// Whether searches are recorded. Compiled out, this is the constant `false`.
    #[inline(always)]
    pub fn is_on(&self) -> bool {
        self.tuning.is_on()
    }
}

// Chosen here, because a `cfg` in the expansion would see the caller's features.
#[cfg(feature = "tuning-debug")]
#[doc(hidden)]
#[macro_export]
macro_rules! __require_tuning_debug {
    ($feature:literal) => {};
}

#[cfg(not(feature = "tuning-debug"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __require_tuning_debug {
    ($feature:literal) => {
        $crate::__private::compile_error!($crate::__private::concat!(
            "feature `",
            $feature,
            "` is on, but `debugcaps/tuning-debug` is not. In Cargo.toml, write: ",
            $feature,
            " = [\"debugcaps/tuning-debug\"]"
        ));
    };
}
