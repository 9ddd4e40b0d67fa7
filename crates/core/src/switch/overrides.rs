//! Other values for switches, while a process runs. The environment is never changed.

use super::about::variables;
use super::parse::SwitchValue;
use super::registry::{self, Registration};
use super::typed::Switch;
use super::{channels, spelling};
use crate::capture_error::CaptureError;
use crate::os;
use std::ffi::OsString;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

/// The identity of the last process to apply any, this one or an ancestor. 0 is none.
static APPLIED_BY: AtomicU32 = AtomicU32::new(0);

/// Variables with their new values, each of which parses.
#[derive(Default)]
pub(crate) struct Overrides(Vec<(String, String)>);

impl Overrides {
    pub(crate) fn checked(settings: Vec<(String, String)>) -> Result<Self, CaptureError> {
        for (variable, value) in &settings {
            check(variable, value)?;
        }
        Ok(Self(settings))
    }

    /// One thread at a time may call this or [`undo_all`](Self::undo_all).
    pub(crate) fn apply(&self) {
        APPLIED_BY.store(os::process_identity(), SeqCst);
        set(|variable| self.value_of(variable));
    }

    pub(crate) fn undo_all() {
        set(|_| None);
    }

    /// A forked child has no part in what its parent applied. This is safe in a fork handler.
    pub(crate) fn undo_inherited() {
        if Self::have_been_applied() && APPLIED_BY.load(SeqCst) != os::process_identity() {
            Self::undo_all();
        }
    }

    pub(crate) fn have_been_applied() -> bool {
        APPLIED_BY.load(SeqCst) != 0
    }

    /// The value that `switch` will have once these are applied.
    pub(crate) fn get<T: SwitchValue>(&self, switch: &Switch<T, true>) -> T {
        let set =
            self.value_of(switch.variable()).and_then(|it| T::from_variable(it.as_ref()).ok()?);
        set.unwrap_or_else(|| switch.get())
    }

    fn value_of(&self, variable: &str) -> Option<&str> {
        self.0.iter().rfind(|(name, _)| name == variable).map(|(_, value)| value.as_str())
    }

    /// Each switch's variable that is set, here or in the environment, with its value.
    pub(crate) fn settings(&self) -> Vec<(&'static str, OsString)> {
        let value_of = |variable| {
            self.value_of(variable).map(OsString::from).or_else(|| os::variable(variable))
        };
        let variables = registry::switches().into_iter().map(|switch| switch.about().variable);
        variables.filter_map(|variable| Some((variable, value_of(variable)?))).collect()
    }
}

fn set<'a>(value_of: impl Fn(&str) -> Option<&'a str>) {
    for registration in registry::registrations() {
        match registration {
            Registration::Switch(switch) if switch.is_compiled_in() => {
                switch.set_for_capture(value_of(switch.about().variable).map(AsRef::as_ref));
            }
            _ => {}
        }
    }
    // After the switches, one of which selects them.
    for registration in registry::registrations() {
        if let Registration::Channel(channel) = registration {
            channel.gate.reset();
        }
    }
}

pub(crate) fn check(variable: &str, value: &str) -> Result<(), CaptureError> {
    let mut named = registry::switches();
    named.retain(|switch| switch.about().variable == variable);
    let Some(first) = named.first() else {
        let reason = spelling::no_such_switch(variable);
        return Err(CaptureError::BadSetting(format!("cannot set {variable}: {reason}")));
    };
    if !named.iter().any(|switch| switch.is_compiled_in()) {
        return Err(CaptureError::CompiledOut(first.about().rebuild_hint()));
    }
    for switch in named {
        switch.peek(value.as_ref()).map_err(CaptureError::BadSetting)?;
    }
    if variable == variables::CHANNELS {
        let patterns = Vec::from_variable(value.as_ref()).ok().flatten().unwrap_or_default();
        if let Some(complaint) = channels::complaints(&patterns).pop() {
            return Err(CaptureError::BadSetting(complaint));
        }
    }
    Ok(())
}
