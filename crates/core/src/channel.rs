//! Debug channels: named streams of messages that `DEBUGCAPS_DEBUG` selects.

use crate::message::printable;
use crate::recorder::{self, Origin};
use crate::settings::CHANNELS;
use crate::switch::{About, ChannelEntry, Gate, Registration, is_selected};
use crate::{os, value};
use debugcaps_trace::{Point, Site, Value};
use std::fmt;

/// Declares debug channels that a Cargo feature of your crate compiles in, as LLVM's `DEBUG_TYPE`.
///
/// ```
/// debugcaps::channel! {
///     /// How each tile is chosen.
///     pub static TILES = name("mylib-tiles"), feature("debug");
/// }
/// let (rows, columns) = (64, 32);
/// debugcaps::debug!(TILES, "trying {rows}x{columns}");
/// ```
///
/// `DEBUGCAPS_DEBUG=mylib-tiles`, `mylib-*` or `all` turns it on. The feature must turn on
/// `debugcaps/record`, and the doc comment is the entry that `DEBUGCAPS_HELP=1` shows.
/// `package("name")` may follow the feature, as in [`switch!`](crate::switch), and then `lazy()` for a
/// channel that few programs use, which only `DEBUGCAPS_HELP=all` lists.
#[macro_export]
macro_rules! channel {
    ($(
        $(#[$($attribute:tt)*])*
        $visibility:vis static $static:ident = name($name:expr), feature($feature:literal)
            $(, package($package:expr))? $(, lazy $lazy:tt)?;
    )*) => {$(
        $(#[$($attribute)*])*
        $visibility static $static: $crate::Channel<{ $crate::__private::cfg!(feature = $feature) }> = {
            #[cfg(feature = $feature)]
            $crate::__require_record!($feature);
            $crate::__submit!($static.registration());
            $crate::Channel::new(
                $name,
                $crate::__private::About::new(
                    $name,
                    $crate::__private::concat!($($crate::__doc_line!($($attribute)*)),*),
                    $feature,
                    $crate::__private::option_env!("CARGO_PKG_NAME"),
                    $crate::__private::module_path!(),
                )
                $(.package($package))? $(.lazy $lazy)?,
            )
        };
    )*};
    ($($other:tt)*) => {
        $crate::__private::compile_error!(
            "expected `static NAME = name(\"channel\"), feature(\"feature\");`, where \
             `package(\"name\")` and `lazy()` may follow the feature"
        );
    };
}

/// Prints a message on stderr if its [`channel!`](crate::channel) is on, as `LLVM_DEBUG`. If a
/// trace is being recorded, the message is an instant in it too.
///
/// The arguments are those of `format!`. They are evaluated only if the channel is on.
#[macro_export]
macro_rules! debug {
    ($channel:expr, $($message:tt)+) => {
        if $channel.is_on() {
            $channel.print($crate::__private::format_args!($($message)+))
        }
    };
}

/// A debug channel, declared with [`channel!`](crate::channel).
///
/// `COMPILED_IN` follows a Cargo feature, so code that takes one must be generic over it.
#[derive(Debug)]
pub struct Channel<const COMPILED_IN: bool>(Shared);

#[derive(Debug)]
struct Shared {
    entry: ChannelEntry,
    site: Site,
}

impl<const COMPILED_IN: bool> Channel<COMPILED_IN> {
    #[doc(hidden)]
    pub const fn new(name: &'static str, about: About) -> Self {
        assert!(is_selectable(name), "a channel's name is made of letters, digits and `-_.:/`");
        let site = Site::new("debug", name, &["message"]);
        Self(Shared {
            entry: ChannelEntry { gate: Gate::new(), about, is_compiled_in: COMPILED_IN },
            site,
        })
    }

    #[doc(hidden)]
    pub const fn registration(&'static self) -> Registration {
        Registration::Channel(&self.0.entry)
    }

    /// Whether the channel is compiled in and selected.
    ///
    /// Compiled out, this is the constant `false`. Switched off, it is one load and one branch.
    #[inline(always)]
    pub fn is_on(&self) -> bool {
        COMPILED_IN && self.0.entry.gate.is_open(|| self.0.first_check())
    }

    /// The name that `DEBUGCAPS_DEBUG` knows it by.
    pub const fn name(&self) -> &'static str {
        self.0.site.name()
    }

    #[doc(hidden)]
    #[inline]
    pub fn print(&'static self, message: fmt::Arguments<'_>) {
        self.0.print(message);
    }
}

impl Shared {
    #[cold]
    #[inline(never)]
    fn first_check(&self) -> bool {
        crate::postponed::run();
        self.entry.gate.settle(|| is_selected(&self.entry, &CHANNELS.get()))
    }

    #[cold]
    #[inline]
    fn print(&'static self, message: fmt::Arguments<'_>) {
        let message = value::formatted(message);
        let message = message.trim_end_matches(['\r', '\n']);
        let name = self.site.name();
        let line = |line: &str| format!("[{name}] {}\n", printable(line));
        os::write_stderr(&message.split('\n').map(line).collect::<String>());
        if recorder::is_wanted() {
            recorder::point(Point::Mark, &self.site, None, &[Value::Text(message)], Origin::Marker);
        }
    }
}

const fn is_selectable(name: &str) -> bool {
    let mut rest = name.as_bytes();
    while let [
        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'_' | b'.' | b':' | b'/',
        tail @ ..,
    ] = rest
    {
        rest = tail;
    }
    rest.is_empty() && !name.is_empty()
}
