//! Debug channels: named streams of messages that `DEBUGCAPS_DEBUG` selects.
#![allow(unsafe_code, reason = "the constructor that registers the switch")]

use crate::backend::Site;
use crate::message::{nearest, printable, warn};
use crate::recorder::{self, Origin};
use crate::switch::{About, Registration};
use crate::{Switch, Value, value};
use std::fmt;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU32};
use wildmatch::WildMatch;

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
/// `package("name")` may follow the feature, as in [`switch!`](crate::switch).
#[macro_export]
macro_rules! channel {
    ($(
        $(#[$($attribute:tt)*])*
        $visibility:vis static $static:ident = name($name:expr), feature($feature:literal)
            $(, package($package:expr))?;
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
                    $crate::__private::option_env!("CARGO_PKG_VERSION"),
                    $crate::__private::module_path!(),
                )
                $(.package($package))?,
            )
        };
    )*};
    ($($other:tt)*) => {
        $crate::__private::compile_error!(
            "expected `static NAME = name(\"channel\"), feature(\"feature\");`, where \
             `package(\"name\")` may follow the feature"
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

const OFF: u8 = 0;
const ON: u8 = 1;
const UNREAD: u8 = 2;

/// Raised whenever a capture may have changed the selection.
static CHANGES: AtomicU32 = AtomicU32::new(0);

// In every build, so that a channel which is compiled out can say so.
pub(crate) static SELECTION: Switch<Vec<String>, true> = Switch::new(
    About::new(
        "DEBUGCAPS_DEBUG",
        "Print the messages of these debug channels on stderr: names, globs such as rock-*, or all.",
        "",
        None,
        None,
        "debugcaps",
    ),
    Vec::new,
);
crate::__submit!(Registration::new(&SELECTION));

/// A debug channel, declared with [`channel!`](crate::channel).
///
/// `COMPILED_IN` follows a Cargo feature, so code that takes one must be generic over it.
#[derive(Debug)]
pub struct Channel<const COMPILED_IN: bool>(Shared);

#[derive(Debug)]
struct Shared {
    state: AtomicU8,
    about: About,
    site: Site,
    is_compiled_in: bool,
}

/// A channel's entry in the registry. Not public API.
pub struct ChannelRegistration(&'static Shared);

inventory::collect!(ChannelRegistration);

impl<const COMPILED_IN: bool> Channel<COMPILED_IN> {
    #[doc(hidden)]
    pub const fn new(name: &'static str, about: About) -> Self {
        assert!(is_selectable(name), "a channel's name is made of letters, digits and `-_.:/`");
        let site = Site::new("debug", name, &["message"]);
        Self(Shared { state: AtomicU8::new(UNREAD), about, site, is_compiled_in: COMPILED_IN })
    }

    #[doc(hidden)]
    pub const fn registration(&'static self) -> ChannelRegistration {
        ChannelRegistration(&self.0)
    }

    /// Whether the channel is compiled in and selected.
    ///
    /// Compiled out, this is the constant `false`. Switched off, it is one load and one branch.
    #[inline(always)]
    pub fn is_on(&self) -> bool {
        if !COMPILED_IN {
            return false;
        }
        let state = self.0.state.load(Relaxed);
        state != OFF && {
            std::hint::cold_path();
            state == ON || self.0.first_check()
        }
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
        loop {
            let changes = CHANGES.load(SeqCst);
            let is_on = self.is_selected_by(&SELECTION.get());
            self.state.store(if is_on { ON } else { OFF }, SeqCst);
            // Or a capture began or ended meanwhile, and what we stored is out of date.
            if CHANGES.load(SeqCst) == changes {
                return is_on;
            }
        }
    }

    fn is_selected_by(&self, patterns: &[String]) -> bool {
        patterns.iter().any(|pattern| selects(pattern, self.site.name()))
    }

    #[cold]
    fn print(&'static self, message: fmt::Arguments<'_>) {
        let message = value::formatted(message);
        let message = message.trim_end_matches(['\r', '\n']);
        let name = self.site.name();
        let line = |line: &str| format!("[{name}] {}\n", printable(line));
        recorder::write_stderr(&message.split('\n').map(line).collect::<String>());
        #[cfg(feature = "record")]
        let is_traced = recorder::is_wanted();
        #[cfg(not(feature = "record"))]
        let is_traced = false;
        if is_traced {
            recorder::mark(&self.site, None, &[Value::Text(message)], Origin::Marker);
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

fn selects(pattern: &str, name: &str) -> bool {
    pattern.eq_ignore_ascii_case("all") || WildMatch::new_case_insensitive(pattern).matches(name)
}

/// In a stable order, which the linker's is not.
fn channels() -> Vec<&'static Shared> {
    let mut all: Vec<_> = inventory::iter::<ChannelRegistration>().map(|entry| entry.0).collect();
    all.sort_by_key(|channel| channel.site.name());
    all
}

/// Makes every channel read the selection again.
#[cfg(feature = "record")]
pub(crate) fn forget_selection() {
    CHANGES.fetch_add(1, SeqCst);
    inventory::iter::<ChannelRegistration>().for_each(|entry| entry.0.state.store(UNREAD, SeqCst));
}

/// Warns of each item of the selection that turns nothing on.
pub(crate) fn check_selection() {
    complaints(&SELECTION.get()).into_iter().for_each(warn);
}

/// For each of `patterns` that turns nothing on, why, and what would work.
pub(crate) fn complaints(patterns: &[String]) -> Vec<String> {
    let channels = channels();
    let complaint = |pattern: &String| {
        let named: Vec<_> = channels.iter().filter(|it| selects(pattern, it.site.name())).collect();
        let asked = format!("{}={pattern}", SELECTION.variable());
        match named.first() {
            _ if named.iter().any(|channel| channel.is_compiled_in) => None,
            Some(channel) => Some(channel.about.rebuild_hint_for(&asked)),
            None if channels.is_empty() => {
                Some(format!("{asked} is ignored: this program has no debug channels"))
            }
            None => Some(format!(
                "{asked} is ignored: this program has no such channel. The nearest: {}. \
                 DEBUGCAPS_HELP=1 lists them all, and `all` turns them all on",
                nearest(pattern, channels.iter().map(|channel| channel.site.name())).join(", ")
            )),
        }
    };
    patterns.iter().filter_map(complaint).collect()
}

/// For the help: each channel, whether it is compiled in, and whether it is selected.
pub(crate) fn described() -> Vec<(&'static About, bool, bool)> {
    let selection = SELECTION.get();
    let describe = |channel: &'static Shared| {
        (&channel.about, channel.is_compiled_in, channel.is_selected_by(&selection))
    };
    channels().into_iter().map(describe).collect()
}
