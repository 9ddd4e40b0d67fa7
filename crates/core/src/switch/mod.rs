//! Switches: environment variables that a Cargo feature compiles in.

mod captured;
mod declare;
mod help;
pub mod options;
mod parse;
mod registry;

pub use parse::{ByteSize, ParseError, SwitchValue};
pub(crate) use registry::Overrides;
pub use registry::{Registration, init};
#[cfg(feature = "record")]
pub(crate) use registry::{any_was_found_on, asks_for_a_trace, settings, skip_init};

use crate::message::warn;
use captured::Captured;
use registry::AnySwitch;
use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed, Ordering::SeqCst};

const OFF: u8 = 0;
const ON: u8 = 1;
const UNREAD: u8 = 2;

/// An environment variable of type `T`, declared with [`switch!`](crate::switch).
///
/// The variable is read once, on first use.
///
/// `COMPILED_IN` follows a Cargo feature, so code that takes one must be generic over it.
pub struct Switch<T, const COMPILED_IN: bool> {
    state: AtomicU8,
    about: About,
    default: fn() -> T,
    from_environment: OnceLock<T>,
    captured: Captured<T>,
}

/// What `switch!` knows about a switch. Not public API.
#[derive(Clone, Copy, Debug)]
pub struct About {
    variable: &'static str,
    docs: &'static str,
    package: &'static str,
    version: Option<&'static str>,
    /// Empty for a switch that is in every build.
    feature: &'static str,
    is_lazy: bool,
}

impl About {
    /// `package` and `version` are Cargo's, which a crate built another way lacks.
    pub const fn new(
        variable: &'static str,
        docs: &'static str,
        feature: &'static str,
        package: Option<&'static str>,
        version: Option<&'static str>,
        module: &'static str,
    ) -> Self {
        let package =
            if let Some(package) = package { package } else { crate::macros::crate_name(module) };
        Self { variable, docs, package, version, feature, is_lazy: false }
    }

    /// The option `package(..)`.
    pub const fn package(self, package: &'static str) -> Self {
        Self { package, ..self }
    }

    /// The option `lazy()`.
    pub const fn lazy(self) -> Self {
        Self { is_lazy: true, ..self }
    }

    fn rebuild_hint(&self) -> String {
        self.rebuild_hint_for(self.variable)
    }

    pub(crate) fn rebuild_hint_for(&self, variable: &str) -> String {
        let Self { package, feature, .. } = self;
        let version = self.version.unwrap_or("*");
        format!(
            "{variable} is set, but `{package}` was built without its `{feature}` feature. \
             Rebuild with `--features {package}/{feature}`, or put this in Cargo.toml: \
             {package} = {{ version = \"{version}\", features = [\"{feature}\"] }}"
        )
    }
}

impl<T: SwitchValue, const COMPILED_IN: bool> Switch<T, COMPILED_IN> {
    #[doc(hidden)]
    pub const fn new(about: About, default: fn() -> T) -> Self {
        Self {
            state: AtomicU8::new(UNREAD),
            about,
            default,
            from_environment: OnceLock::new(),
            captured: Captured::new(),
        }
    }

    /// Whether the switch is compiled in and [on](SwitchValue::is_on).
    ///
    /// Compiled out, this is the constant `false`. Switched off, it is one load and one branch.
    #[inline(always)]
    pub fn is_on(&self) -> bool {
        if !COMPILED_IN {
            return false;
        }
        let state = self.state.load(Relaxed);
        state != OFF && {
            std::hint::cold_path();
            state == ON || self.first_check()
        }
    }

    /// Its value. Compiled out, that is the default, and if the variable asks for anything else
    /// this says once how to rebuild.
    pub fn get(&self) -> T {
        crate::recorder::keeping_errno(|| {
            init();
            self.current().clone()
        })
    }

    /// The name of its variable.
    pub const fn variable(&self) -> &'static str {
        self.about.variable
    }

    #[cold]
    #[inline(never)]
    fn first_check(&self) -> bool {
        thread_local!(static IS_CHECKING: Cell<bool> = const { Cell::new(false) });
        // Reading allocates, and the allocator may hold a marker.
        if IS_CHECKING.replace(true) {
            return false;
        }
        let is_on = crate::recorder::keeping_errno(|| {
            init();
            let value = self.current();
            let is_on = value.is_on();
            self.state.store(if is_on { ON } else { OFF }, SeqCst);
            // A capture may have started or ended in between.
            if !std::ptr::eq(value, self.current()) {
                self.state.store(UNREAD, SeqCst);
            }
            is_on
        });
        IS_CHECKING.set(false);
        is_on
    }

    fn current(&self) -> &T {
        self.captured.get().unwrap_or_else(|| self.read_environment())
    }

    fn read_environment(&self) -> &T {
        self.from_environment.get().unwrap_or_else(|| {
            // Parsed outside the cell, so that nobody waits on it: not even a forked child.
            let value = self.parse_environment();
            self.from_environment.get_or_init(|| value)
        })
    }

    fn parse_environment(&self) -> T {
        let default = (self.default)();
        let Some(text) = self.text() else { return default };
        match self.parse(&text) {
            Ok(value) if COMPILED_IN => return value,
            Ok(value) if value.to_text() == default.to_text() => {}
            Err(complaint) if COMPILED_IN => {
                warn(format_args!("{complaint}. The variable is ignored"))
            }
            _ => warn(self.about.rebuild_hint()),
        }
        default
    }

    fn text(&self) -> Option<OsString> {
        std::env::var_os(self.about.variable)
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
        self.read_environment();
    }

    fn peek(&self, text: &OsStr) -> Result<(String, bool), String> {
        self.parse(text).map(|value| (value.to_text(), value.is_on()))
    }

    fn was_found_on(&self) -> bool {
        self.state.load(SeqCst) == ON
    }

    fn set_for_capture(&self, text: Option<&OsStr>) {
        match text.and_then(|text| Some((text, self.parse(text).ok()?))) {
            Some((text, value)) => self.captured.set(text, value),
            None => self.captured.clear(),
        }
        self.state.store(UNREAD, SeqCst);
    }
}
