//! A switch of one type: its gate, and its value.

use super::about::About;
use super::captured::Captured;
use super::gate::Gate;
use super::init::init;
use super::parse::SwitchValue;
use super::registry::{AnySwitch, Registration};
use super::{help, spelling};
use crate::message::warn;
use crate::os;
use std::borrow::Cow;
use std::cell::Cell;
use std::ffi::OsStr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// An environment variable of type `T`, declared with [`switch!`](crate::switch).
///
/// The variable is read once, on first use.
///
/// `COMPILED_IN` follows a Cargo feature, so code that takes one must be generic over it.
pub struct Switch<T, const COMPILED_IN: bool> {
    gate: Gate,
    about: About,
    default: fn() -> T,
    #[cfg_attr(not(feature = "record"), allow(dead_code))]
    intervenes: Option<fn(&T) -> bool>,
    from_environment: OnceLock<T>,
    /// Only one thread fills the cell, so that nobody waits on it: not even a forked child.
    is_being_filled: AtomicBool,
    /// Whether the variable did not parse.
    is_refused: AtomicBool,
    was_asked: AtomicBool,
    captured: Captured<T>,
}

impl<T: SwitchValue, const COMPILED_IN: bool> Switch<T, COMPILED_IN> {
    #[doc(hidden)]
    pub const fn new(about: About, default: fn() -> T, intervenes: Option<fn(&T) -> bool>) -> Self {
        Self {
            gate: Gate::new(),
            about,
            default,
            intervenes,
            from_environment: OnceLock::new(),
            is_being_filled: AtomicBool::new(false),
            is_refused: AtomicBool::new(false),
            was_asked: AtomicBool::new(false),
            captured: Captured::new(),
        }
    }

    /// Whether the switch is compiled in and [on](SwitchValue::is_on).
    ///
    /// Compiled out, this is the constant `false`. Switched off, it is one load and one branch.
    #[inline(always)]
    pub fn is_on(&self) -> bool {
        COMPILED_IN && self.gate.is_open(|| self.first_check())
    }

    /// Its value. Compiled out, that is the default, and if the variable asks for anything else
    /// this says once how to rebuild.
    pub fn get(&self) -> T {
        os::unnoticed(|| {
            init();
            self.current().into_owned()
        })
    }

    /// As [`get`](Self::get), for a library that only looks over its variables as it starts. If
    /// nothing else asks for a switch that is set, that is said at exit.
    pub fn preview(&self) -> T {
        os::unnoticed(|| {
            init();
            self.captured.get().cloned().unwrap_or_else(|| self.read_environment().into_owned())
        })
    }

    /// False if the variable is set and does not parse, so that [`get`](Self::get) gives the default.
    /// A switch that narrows what is done should then do nothing, not everything.
    pub fn is_valid(&self) -> bool {
        drop(self.get());
        !self.is_refused.load(Relaxed) || self.captured.get().is_some()
    }

    /// The name of its variable.
    pub const fn variable(&self) -> &'static str {
        self.about.variable
    }

    /// The feature that compiles it in, as Cargo's `--features` takes it: `mylib/marker`.
    pub fn feature(&self) -> String {
        self.about.feature_path()
    }

    #[cold]
    #[inline(never)]
    fn first_check(&self) -> bool {
        thread_local!(static IS_CHECKING: Cell<bool> = const { Cell::new(false) });
        // Reading allocates, and the allocator may hold a marker.
        if IS_CHECKING.replace(true) {
            return false;
        }
        let is_on = os::unnoticed(|| {
            init();
            crate::postponed::run();
            self.gate.settle(|| self.current().is_on())
        });
        IS_CHECKING.set(false);
        is_on
    }

    fn current(&self) -> Cow<'_, T> {
        self.note_asked();
        match if cfg!(feature = "record") { self.captured.read() } else { None } {
            Some(value) => Cow::Borrowed(value),
            None => self.read_environment(),
        }
    }

    fn read_environment(&self) -> Cow<'_, T> {
        if let Some(value) = self.from_environment.get() {
            return Cow::Borrowed(value);
        }
        let value = self.parse_environment();
        if self.is_being_filled.swap(true, Relaxed) {
            return Cow::Owned(value);
        }
        let value = self.from_environment.get_or_init(|| value);
        help::on_first_read(self);
        Cow::Borrowed(value)
    }

    fn parse_environment(&self) -> T {
        let default = (self.default)();
        let Some(text) = os::variable(self.about.variable) else {
            spelling::warn_of_near_misses(&self.about);
            return default;
        };
        match self.parse(&text) {
            Ok(value) if COMPILED_IN => return value,
            Ok(value) if value.to_text() == default.to_text() => {}
            Err(complaint) if COMPILED_IN => {
                self.is_refused.store(true, Relaxed);
                warn(format_args!("{complaint}. The variable is ignored"));
            }
            _ => warn(self.about.rebuild_hint()),
        }
        default
    }

    fn parse(&self, text: &OsStr) -> Result<T, String> {
        match T::from_variable(text) {
            Ok(value) => Ok(value.unwrap_or_else(self.default)),
            Err(error) => Err(format!("{}={text:?} is not valid: {error}", self.about.variable)),
        }
    }
}

impl<T, const COMPILED_IN: bool> std::fmt::Debug for Switch<T, COMPILED_IN> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Switch")
            .field("variable", &self.about.variable)
            .field("compiled_in", &COMPILED_IN)
            .finish()
    }
}

impl<T: SwitchValue, const COMPILED_IN: bool> AnySwitch for Switch<T, COMPILED_IN> {
    fn about(&self) -> &About {
        &self.about
    }

    fn is_compiled_in(&self) -> bool {
        COMPILED_IN
    }

    fn syntax(&self) -> String {
        T::syntax()
    }

    fn default_text(&self) -> String {
        (self.default)().to_text()
    }

    fn read(&self) {
        drop(self.read_environment());
    }

    fn peek(&self, text: &OsStr) -> Result<(String, bool), String> {
        self.parse(text).map(|value| (value.to_text(), value.is_on()))
    }

    fn has_been_read(&self) -> bool {
        self.from_environment.get().is_some()
    }

    fn was_asked(&self) -> bool {
        self.was_asked.load(Relaxed)
    }

    fn note_asked(&self) {
        // Threads share the line of the cache, so it is written once.
        if !self.was_asked.load(Relaxed) {
            self.was_asked.store(true, Relaxed);
        }
    }

    fn gate(&self) -> &Gate {
        &self.gate
    }

    #[cfg(feature = "record")]
    fn is_on_without_overrides(&self) -> bool {
        self.from_environment.get().is_some_and(T::is_on)
    }

    #[cfg(feature = "record")]
    fn intervenes(&self, text: &OsStr) -> bool {
        self.intervenes.zip(self.parse(text).ok()).is_some_and(|(test, value)| test(&value))
    }

    #[cfg(feature = "record")]
    fn current_text(&self) -> String {
        let unread = || os::variable(self.about.variable).and_then(|text| self.parse(&text).ok());
        match self.captured.get().or(self.from_environment.get()) {
            Some(value) => value.to_text(),
            None => unread().unwrap_or_else(self.default).to_text(),
        }
    }

    #[cfg(feature = "record")]
    fn override_was_read(&self) -> bool {
        self.captured.was_read()
    }

    #[cfg(feature = "record")]
    fn set_for_capture(&self, text: Option<&OsStr>) {
        match text.and_then(|text| Some((text, self.parse(text).ok()?))) {
            Some((text, value)) => self.captured.set(text, value),
            None if self.captured.get().is_none() => return,
            None => self.captured.clear(),
        }
        self.gate.reset();
    }
}

impl Registration {
    /// For `switch!`.
    pub const fn new<T: SwitchValue, const COMPILED_IN: bool>(
        switch: &'static Switch<T, COMPILED_IN>,
    ) -> Self {
        Self::Switch(switch)
    }
}
