//! Every switch in the binary.

use super::{About, Switch, SwitchValue, help};
use crate::message::{nearest, say, warn};
use crate::{CaptureError, channel};
use std::ffi::OsStr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A switch of any type.
#[cfg_attr(not(feature = "record"), expect(dead_code))]
pub(super) trait AnySwitch: Sync {
    fn about(&self) -> &About;
    fn is_compiled_in(&self) -> bool;
    fn syntax(&self) -> String;
    fn default_text(&self) -> String;
    /// Reads the variable, with any warning or hint that it calls for.
    fn read(&self);
    /// What `text` would mean and whether that is on, or else what is wrong with it. Says nothing.
    fn peek(&self, text: &OsStr) -> Result<(String, bool), String>;
    fn was_found_on(&self) -> bool;
    fn set_for_capture(&self, text: Option<&OsStr>);
}

/// A switch's entry in the registry. Not public API.
pub struct Registration(&'static dyn AnySwitch);

impl Registration {
    /// For `switch!`.
    pub const fn new<T: SwitchValue, const COMPILED_IN: bool>(
        switch: &'static Switch<T, COMPILED_IN>,
    ) -> Self {
        Self(switch)
    }
}

inventory::collect!(Registration);

static HELP: Switch<bool, true> = Switch::new(
    About::new(
        "DEBUGCAPS_HELP",
        "List every switch in this program on stderr, and go on.",
        "",
        None,
        None,
        "debugcaps",
    ),
    bool::default,
);

#[allow(unsafe_code, reason = "the constructor that registers it")]
const _: () = {
    crate::__submit!(Registration::new(&HELP));
};

/// In a stable order, which the linker's is not.
fn switches() -> Vec<&'static dyn AnySwitch> {
    let mut all: Vec<_> =
        inventory::iter::<Registration>().map(|registration| registration.0).collect();
    all.sort_by_key(|switch| {
        (switch.about().variable, switch.about().package, switch.about().feature)
    });
    all
}

/// Answers `DEBUGCAPS_HELP`, and warns of variables that are misspelt, do not parse, or belong to a
/// feature that is off.
///
/// Any switch that is compiled in does this on first use. A library calls it where it creates its
/// handle, so that it also happens when everything is compiled out. Later calls do nothing.
#[inline]
pub fn init() {
    if !INIT_DONE.load(Relaxed) && !INIT_DONE.swap(true, Relaxed) {
        check_environment();
    }
}

static INIT_DONE: AtomicBool = AtomicBool::new(false);

#[cold]
fn check_environment() {
    let switches = switches();
    if HELP.get() {
        say(help::listing(&switches));
    }
    switches.iter().filter(|switch| !switch.about().is_lazy).for_each(|switch| switch.read());
    channel::check_selection();
    for (variable, value) in std::env::vars_os() {
        let variable = variable.to_string_lossy();
        let is_ours =
            variable.get(..10).is_some_and(|start| start.eq_ignore_ascii_case("DEBUGCAPS_"));
        if is_ours && !switches.iter().any(|switch| switch.about().variable == variable) {
            warn(format_args!(
                "{variable}={value:?} is ignored: {}",
                unknown(&variable, &switches)
            ));
        }
    }
}

fn unknown(variable: &str, switches: &[&dyn AnySwitch]) -> String {
    let names = nearest(variable, switches.iter().map(|switch| switch.about().variable));
    let nearest = names.first().unwrap_or(&HELP.about.variable);
    format!(
        "this program has no such switch. Did you mean {nearest}? DEBUGCAPS_HELP=1 lists them all"
    )
}

/// The values that a capture gives to switches.
#[derive(Default)]
pub(crate) struct Overrides(
    #[cfg_attr(not(feature = "record"), expect(dead_code))] Vec<(String, String)>,
);

impl Overrides {
    pub(crate) fn checked(settings: Vec<(String, String)>) -> Result<Self, CaptureError> {
        let switches = switches();
        for (variable, value) in &settings {
            let named: Vec<_> =
                switches.iter().filter(|switch| switch.about().variable == variable).collect();
            let Some(first) = named.first() else {
                return Err(CaptureError::BadSetting(format!(
                    "cannot set {variable}: {}",
                    unknown(variable, &switches)
                )));
            };
            if !named.iter().any(|switch| switch.is_compiled_in()) {
                return Err(CaptureError::CompiledOut(first.about().rebuild_hint()));
            }
            named
                .iter()
                .try_for_each(|switch| switch.peek(value.as_ref()).map(drop))
                .map_err(CaptureError::BadSetting)?;
            if variable == channel::SELECTION.variable()
                && let Ok(Some(patterns)) = Vec::from_variable(value.as_ref())
                && let Some(complaint) = channel::complaints(&patterns).pop()
            {
                return Err(CaptureError::BadSetting(complaint));
            }
        }
        Ok(Self(settings))
    }
}

#[cfg(feature = "record")]
pub(crate) use for_the_recorder::{any_was_found_on, asks_for_a_trace, settings, skip_init};

#[cfg(feature = "record")]
mod for_the_recorder {
    use super::{AnySwitch, HELP, Overrides, switches};
    use std::ffi::OsString;

    impl Overrides {
        pub(crate) fn apply(&self) {
            self.each(|switch, value| switch.set_for_capture(Some(value.as_ref())));
        }

        pub(crate) fn undo(&self) {
            self.each(|switch, _| switch.set_for_capture(None));
        }

        pub(crate) fn value_of(&self, variable: &str) -> Option<&str> {
            self.0.iter().rfind(|(name, _)| name == variable).map(|(_, value)| value.as_str())
        }

        fn each(&self, visit: impl Fn(&dyn AnySwitch, &str)) {
            for switch in switches().into_iter().filter(|switch| switch.is_compiled_in()) {
                self.value_of(switch.about().variable)
                    .into_iter()
                    .for_each(|value| visit(switch, value));
            }
            crate::channel::forget_selection();
        }
    }

    pub(crate) fn skip_init() {
        super::INIT_DONE.store(true, super::Relaxed);
    }

    /// Whether some call site has found its switch on, and no capture has changed that switch since.
    pub(crate) fn any_was_found_on() -> bool {
        inventory::iter::<super::Registration>().any(|registration| registration.0.was_found_on())
    }

    /// The variables that are set, with their values.
    pub(crate) fn settings(overrides: &Overrides) -> Vec<(&'static str, OsString)> {
        let value_of = |variable| {
            overrides.value_of(variable).map(OsString::from).or_else(|| std::env::var_os(variable))
        };
        let variables = switches().into_iter().map(|switch| switch.about().variable);
        variables.filter_map(|variable| Some((variable, value_of(variable)?))).collect()
    }

    /// Whether the environment turns on any switch, other than those `about_recording`.
    pub(crate) fn asks_for_a_trace(about_recording: &[&str]) -> bool {
        switches().into_iter().any(|switch| {
            let variable = switch.about().variable;
            let counts = switch.is_compiled_in()
                && ![HELP.variable(), crate::channel::SELECTION.variable()].contains(&variable)
                && !about_recording.contains(&variable);
            counts
                && std::env::var_os(variable)
                    .is_some_and(|text| matches!(switch.peek(&text), Ok((_, true))))
        })
    }
}
