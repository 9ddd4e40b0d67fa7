//! The one look over the whole environment.

use super::about::variables;
use super::parse::SwitchValue;
use super::{channels, help, idle, registry, spelling, unread};
use crate::message::warn;
use crate::os;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_DONE: AtomicBool = AtomicBool::new(false);

/// Answers `DEBUGCAPS_HELP`, and warns of variables that are misspelt, do not parse, or belong to a
/// feature that is off.
///
/// Any switch that is compiled in does this on first use. A library calls it where it creates its
/// handle, so that it also happens when everything is compiled out. Later calls do nothing.
#[inline]
pub fn init() {
    if !cfg!(target_family = "wasm") && !IS_DONE.load(Relaxed) && !IS_DONE.swap(true, Relaxed) {
        os::unnoticed(check_environment);
    }
}

/// For a copy of debugcaps that leaves the environment to another.
#[cfg(feature = "record")]
pub(crate) fn skip_init() {
    IS_DONE.store(true, Relaxed);
}

#[cold]
fn check_environment() {
    let selection: Vec<String> = value_of(variables::CHANNELS);
    help::answer(value_of(variables::HELP), &selection);
    for switch in registry::switches() {
        if !switch.about().is_lazy {
            switch.read();
        }
    }
    for complaint in channels::complaints(&selection) {
        warn(complaint);
    }
    spelling::warn_of_unknown_variables();
    idle::watch();
    unread::watch();
}

/// Its switch says what is wrong with a value that does not parse.
fn value_of<T: SwitchValue + Default>(variable: &str) -> T {
    let text = std::env::var_os(variable).unwrap_or_default();
    T::from_variable(&text).ok().flatten().unwrap_or_default()
}
