//! The guards that end ranges, and links between them.

use crate::recorder::{self, Origin, Token};
use crate::value::{self, ToValue};
use debugcaps_trace::{Site, Value};
use std::fmt;
use std::marker::PhantomData;

/// Ends a [`range!`](crate::range) when dropped. It stays on its thread.
///
/// The default is a guard that records nothing, as `range!` gives when switched off.
#[must_use = "the range ends when this is dropped: keep it with `let _range = …`"]
#[derive(Debug, Default)]
pub struct Range {
    token: Token,
    not_send: PhantomData<*const ()>,
}

/// Ends an [`async_range!`](crate::async_range) when dropped, on any thread.
#[must_use = "the range ends when this is dropped: keep it with `let _range = …`"]
#[derive(Debug, Default)]
pub struct AsyncRange {
    token: Token,
}

/// The tail of an arrow, from `link` of a guard. It stays valid after its range has ended.
///
/// ```
/// # debugcaps::switch! { static MARKERS: bool = env("MYLIB_ENABLE_MARKER"), feature("record"); }
/// let submitted = debugcaps::range!(MARKERS, "submit").link();
/// std::thread::spawn(move || {
///     let work = debugcaps::range!(MARKERS, "work");
///     work.follow(submitted);
/// });
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Link(pub(crate) Token);

impl Range {
    #[inline(always)]
    pub(crate) fn new(token: Token) -> Self {
        Self { token, not_send: PhantomData }
    }

    /// The caller must end it.
    #[inline(always)]
    pub(crate) fn into_token(self) -> Token {
        std::mem::ManuallyDrop::new(self).token
    }
}

impl AsyncRange {
    #[inline(always)]
    pub(crate) fn new(token: Token) -> Self {
        Self { token }
    }
}

macro_rules! guard {
    ($guard:ident, $end:path) => {
        impl $guard {
            /// Whether the range is being recorded: for skipping work that only `record` needs.
            #[inline(always)]
            pub fn is_on(&self) -> bool {
                self.token.is_on()
            }

            /// Adds an argument that is known only now, or replaces the one with this key.
            #[inline(always)]
            pub fn record(&self, key: &str, value: impl ToValue) {
                if self.is_on() {
                    recorder::note(self.token, key, value.to_value());
                }
            }

            /// As `record`, for `format_args!`. The time that formatting takes is a slice of its own.
            #[inline(always)]
            pub fn record_fmt(&self, key: &str, text: fmt::Arguments<'_>) {
                if self.is_on() {
                    record_formatted(self.token, key, text);
                }
            }

            /// A handle from which arrows can be drawn to other ranges.
            #[inline(always)]
            pub fn link(&self) -> Link {
                if self.is_on() {
                    recorder::link(self.token);
                }
                Link(self.token)
            }

            /// Draws an arrow from the range of `cause` to this one.
            #[inline(always)]
            pub fn follow(&self, cause: Link) {
                if self.is_on() {
                    recorder::follow(self.token, cause.0);
                }
            }
        }

        impl Drop for $guard {
            #[inline(always)]
            fn drop(&mut self) {
                if self.is_on() {
                    $end(self.token);
                }
            }
        }
    };
}

guard!(Range, recorder::end);
guard!(AsyncRange, recorder::end_async);

fn record_formatted(token: Token, key: &str, text: fmt::Arguments<'_>) {
    static FORMATTING: Site = Site::new("debugcaps", "format argument", &["key"]);
    // A guard that outlived its capture must not start another recording.
    if recorder::is_recording() {
        let formatting =
            Range::new(recorder::begin(&FORMATTING, None, &[Value::Text(key)], Origin::Marker));
        let text = value::formatted(text);
        drop(formatting);
        recorder::note(token, key, Value::Text(&text));
    }
}
