//! The event macros. They check the switch and forward; all logic is in functions.

/// Times the rest of a scope, and gives the [`Range`](crate::Range) that ends it.
///
/// ```
/// # debugcaps::switch! { static MARKERS: bool = env("MYLIB_ENABLE_MARKER"), feature("record"); }
/// # let (m, kernel, shape, path) = (64, "gemm_64x64", [2, 3], std::path::Path::new("a"));
/// let _launch = debugcaps::range!(MARKERS, "launch", tile = 64, m, ?shape, file = %path.display());
/// let _named = debugcaps::range!(MARKERS, kernel);
/// ```
///
/// After the switch comes the name: a literal, or any expression that is `AsRef<str>`. Up to 32
/// arguments follow. None of these is evaluated unless the switch is on. A literal name is no format
/// string: write `"layer", i` or `format!("layer {i}")`.
///
/// | Form | Records |
/// |---|---|
/// | `key = value` | a [`ToValue`](crate::ToValue), with its type |
/// | `key = %value`, `key = ?value` | its `Display` or `Debug` text |
/// | `m`, `%m`, `?m`, `self.m` | the same, with the variable's name as the key |
/// | `"any text" = value` | a key that is no identifier |
#[macro_export]
macro_rules! range {
    ($($arguments:tt)*) => {
        $crate::__event!(range $crate::Range; $($arguments)*)
    };
}

/// As [`range!`], for work that moves between threads or overlaps other work, such as a future.
/// It gives an [`AsyncRange`](crate::AsyncRange), which is `Send`, on a track of its own.
///
/// ```
/// # debugcaps::switch! { static MARKERS: bool = env("MYLIB_ENABLE_MARKER"), feature("record"); }
/// # async fn generate() -> usize { 0 }
/// async fn serve(id: u64) {
///     let request = debugcaps::async_range!(MARKERS, "request", id);
///     request.record("tokens", generate().await);
/// }
/// ```
#[macro_export]
macro_rules! async_range {
    ($($arguments:tt)*) => {
        $crate::__event!(async_range $crate::AsyncRange; $($arguments)*)
    };
}

/// Records an instant. It takes the same arguments as [`range!`].
///
/// ```
/// # debugcaps::switch! { static MARKERS: bool = env("MYLIB_ENABLE_MARKER"), feature("record"); }
/// debugcaps::mark!(MARKERS, "cache miss", bytes = 4096);
/// ```
#[macro_export]
macro_rules! mark {
    ($($arguments:tt)*) => {
        $crate::__event!(mark (); $($arguments)*)
    };
}

/// Records the current value of a number, which viewers draw as a graph.
///
/// ```
/// # debugcaps::switch! { static MARKERS: bool = env("MYLIB_ENABLE_MARKER"), feature("record"); }
/// debugcaps::counter!(MARKERS, "workspace", 1 << 20);
/// ```
#[macro_export]
macro_rules! counter {
    ($switch:expr, $name:literal, $value:expr $(,)?) => {
        $crate::counter!(@with $switch, $name, $crate::__private::None, $value)
    };
    ($switch:expr, $name:expr, $value:expr $(,)?) => {
        $crate::counter!(@with $switch, "counter", $crate::__run_time_name!($name), $value)
    };
    (@with $switch:expr, $site_name:literal, $name:expr, $value:expr) => {
        $crate::__emit!({ counter (); $switch, $site_name, $name } ("value", $value))
    };
    ($($other:tt)*) => {
        $crate::__private::compile_error!("expected a switch, a name and a number: `counter!(MARKERS, \"bytes\", n)`")
    };
}

/// Splits off the switch and the name. `$function` is in `call_site`, and returns `$result`.
#[doc(hidden)]
#[macro_export]
macro_rules! __event {
    ($function:ident $result:ty; $switch:expr, $name:literal $(, $($fields:tt)*)?) => {
        $crate::__fields!(
            [$crate::__emit] { $function $result; $switch, $name, $crate::__private::None } []
            $($($fields)*)?
        )
    };
    ($function:ident $result:ty; $switch:expr, $name:expr $(, $($fields:tt)*)?) => {
        $crate::__fields!(
            [$crate::__emit] { $function $result; $switch, "range", $crate::__run_time_name!($name) } []
            $($($fields)*)?
        )
    };
    ($function:ident $($other:tt)*) => {
        $crate::__private::compile_error!($crate::__private::concat!(
            "expected a switch and a name: `",
            $crate::__private::stringify!($function),
            "!(MARKERS, \"name\", key = value)`"
        ))
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __emit {
    ({ $function:ident $result:ty; $switch:expr, $site_name:literal, $name:expr } $(($key:expr, $value:expr))*) => {
        if $switch.is_on() {
            let have_fixed_types = &mut true;
            $crate::__private::$function(
                $crate::__site!($site_name $(, $key)*),
                $name,
                $crate::__private::Arguments {
                    values: &[$($crate::ToValue::__to_argument(&$value, have_fixed_types)),*],
                    have_fixed_types: *have_fixed_types,
                },
            )
        } else {
            <$result as $crate::__private::Default>::default()
        }
    };
}

/// Turns `key = value, …` into `(key, value)` pairs, and calls `$then! { $context pairs }`.
#[doc(hidden)]
#[macro_export]
macro_rules! __fields {
    ([$($then:tt)+] $context:tt [$($done:tt)*]) => {
        $($then)+!($context $($done)*)
    };
    ($then:tt $context:tt $done:tt $($key:ident).+ = $($rest:tt)+) => {
        $crate::__fields!(@value $then $context $done ($crate::__key!($($key).+)) $($rest)+)
    };
    ($then:tt $context:tt $done:tt $key:literal = $($rest:tt)+) => {
        $crate::__fields!(@value $then $context $done ($key) $($rest)+)
    };
    ($then:tt $context:tt $done:tt $($key:ident).+ $(, $($rest:tt)*)?) => {
        $crate::__fields!(@value $then $context $done ($crate::__key!($($key).+)) $($key).+ $(, $($rest)*)?)
    };
    ($then:tt $context:tt $done:tt % $($key:ident).+ $(, $($rest:tt)*)?) => {
        $crate::__fields!(@value $then $context $done ($crate::__key!($($key).+)) % $($key).+ $(, $($rest)*)?)
    };
    ($then:tt $context:tt $done:tt ? $($key:ident).+ $(, $($rest:tt)*)?) => {
        $crate::__fields!(@value $then $context $done ($crate::__key!($($key).+)) ? $($key).+ $(, $($rest)*)?)
    };
    (@value $then:tt $context:tt [$($done:tt)*] ($key:expr) % $value:expr $(, $($rest:tt)*)?) => {
        $crate::__fields!($then $context [$($done)* ($key, $crate::__formatted!("{}", $value))] $($($rest)*)?)
    };
    (@value $then:tt $context:tt [$($done:tt)*] ($key:expr) ? $value:expr $(, $($rest:tt)*)?) => {
        $crate::__fields!($then $context [$($done)* ($key, $crate::__formatted!("{:?}", $value))] $($($rest)*)?)
    };
    (@value $then:tt $context:tt [$($done:tt)*] ($key:expr) $value:expr $(, $($rest:tt)*)?) => {
        $crate::__fields!($then $context [$($done)* ($key, $value)] $($($rest)*)?)
    };
    ($then:tt $context:tt $done:tt $($other:tt)*) => {
        $crate::__private::compile_error!($crate::__private::concat!(
            "expected `key = value`, `key = %value`, `key = ?value` or a variable, found `",
            $crate::__private::stringify!($($other)*),
            "`"
        ))
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __key {
    ($first:ident $(. $rest:ident)*) => {
        $crate::__private::unraw($crate::__private::concat!(
            $crate::__private::stringify!($first) $(, ".", $crate::__private::stringify!($rest))*
        ))
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __formatted {
    ($format:literal, $value:expr) => {
        $crate::__private::formatted($crate::__private::format_args!($format, $value))
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __run_time_name {
    ($name:expr) => {
        $crate::__private::Some($crate::__private::AsRef::<$crate::__private::str>::as_ref(&$name))
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __site {
    ($name:literal $(, $key:expr)*) => {{
        if const { $crate::__private::cfg!(debug_assertions) && $crate::__private::is_format_string($name) } {
            static IS_EXPLAINED: $crate::__private::AtomicBool = $crate::__private::AtomicBool::new(false);
            $crate::__private::explain_braces(&IS_EXPLAINED, $name, $crate::__private::file!(), $crate::__private::line!());
        }
        static SITE: $crate::backend::Site = $crate::backend::Site::new(
            $crate::__private::crate_name($crate::__private::module_path!()),
            $name,
            $crate::__private::checked_keys(&[$($key),*]),
        );
        &SITE
    }};
}
