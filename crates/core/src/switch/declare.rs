//! The `switch!` macro.

/// Declares environment variables that a Cargo feature of your crate compiles in.
///
/// ```
/// debugcaps::switch! {
///     /// Mark every public call.
///     pub static MARKERS: bool = env("MYLIB_ENABLE_MARKER"), feature("marker");
///     /// Keep this many kernels.
///     static CACHED: usize = env("MYLIB_CACHED"), feature("marker"), default(64);
/// }
/// assert_eq!(CACHED.get(), 64);
/// ```
///
/// The feature must turn on `debugcaps/record`. The doc comment is the entry that
/// `DEBUGCAPS_HELP=1` shows. The type is any [`SwitchValue`](crate::SwitchValue).
///
/// These may follow the feature, in this order:
///
/// | Option | Meaning |
/// |---|---|
/// | `default(value)` | The value when the variable is unset or the feature is off. Else `Default`. |
/// | `package("name")` | The package that the rebuild hint names, if users enable the feature through another one of the same version. |
/// | `lazy()` | Say nothing about the variable until the switch is read. For a variable that may be meant for another library in the process. |
/// | `no_events()` | The switch records nothing, so it is not offered to someone who set only `DEBUGCAPS_TRACE`. |
/// | `read_once()` | Your library reads it only as it starts, which `debugcaps attach` then says. |
/// | `intervenes(test)` | The values that pass this `fn(&Type) -> bool` change what the program does, so `debugcaps attach` refuses them. |
#[macro_export]
macro_rules! switch {
    ($(
        $(#[$($attribute:tt)*])*
        $visibility:vis static $name:ident: $type:ty = env($variable:expr), feature($feature:literal)
            $(, default($default:expr))? $(, package($package:expr))? $(, lazy $lazy:tt)?
            $(, no_events $no_events:tt)? $(, read_once $read_once:tt)? $(, intervenes($intervenes:expr))?;
    )*) => {$(
        $(#[$($attribute)*])*
        $visibility static $name: $crate::Switch<$type, { $crate::__private::cfg!(feature = $feature) }> = {
            #[cfg(feature = $feature)]
            $crate::__require_record!($feature);
            // Inside the static, so that a `#[cfg]` on it covers this too.
            $crate::__submit!($crate::__private::Registration::new(&$name));
            $crate::Switch::new(
                $crate::__private::About::new(
                    $variable,
                    $crate::__private::concat!($($crate::__doc_line!($($attribute)*)),*),
                    $feature,
                    $crate::__private::option_env!("CARGO_PKG_NAME"),
                    $crate::__private::module_path!(),
                )
                $(.package($package))? $(.lazy $lazy)? $(.no_events $no_events)? $(.read_once $read_once)?,
                $crate::__default_or!($($default)?),
                $crate::__never_or!($($intervenes)?),
            )
        };
    )*};
    ($($other:tt)*) => {
        $crate::__private::compile_error!(
            "expected `static NAME: Type = env(\"VARIABLE\"), feature(\"feature\");`, where `default(value)`, \
             `package(\"name\")`, `lazy()`, `no_events()`, `read_once()` and `intervenes(test)` may follow \
             the feature, in that order"
        );
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __doc_line {
    (doc = $line:expr) => {
        $crate::__private::concat!($line, "\n")
    };
    ($($other:tt)*) => {
        ""
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __default_or {
    () => {
        $crate::__private::Default::default
    };
    ($default:expr) => {
        || $default
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __never_or {
    () => {
        $crate::__private::None
    };
    ($test:expr) => {
        $crate::__private::Some($test)
    };
}

// Chosen here, because a `cfg` in the expansion would see the caller's features.
#[cfg(feature = "record")]
#[doc(hidden)]
#[macro_export]
macro_rules! __require_record {
    ($feature:literal) => {
        // Nothing calls the listener's constructor, so a static library would be linked without it.
        #[used]
        static __DEBUGCAPS_LISTENER: &extern "C" fn() = &$crate::__private::LISTEN_AT_LOAD;
    };
}

#[cfg(not(feature = "record"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __require_record {
    ($feature:literal) => {
        $crate::__private::compile_error!($crate::__private::concat!(
            "feature `",
            $feature,
            "` is on, but `debugcaps/record` is not, so nothing could be recorded. ",
            "In Cargo.toml, write: ",
            $feature,
            " = [\"debugcaps/record\"]"
        ));
    };
}
