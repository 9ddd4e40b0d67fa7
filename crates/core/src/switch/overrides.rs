//! Other values for switches, while a process runs. The environment is never changed.

use super::about::variables;
use super::parse::SwitchValue;
use super::{channels, registry, spelling};
use crate::capture_error::CaptureError;
use std::ffi::OsString;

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

    /// One thread at a time may call this or `undo`.
    pub(crate) fn apply(&self) {
        self.set(true);
    }

    pub(crate) fn undo(&self) {
        self.set(false);
    }

    pub(crate) fn value_of(&self, variable: &str) -> Option<&str> {
        self.0.iter().rfind(|(name, _)| name == variable).map(|(_, value)| value.as_str())
    }

    /// Each switch's variable that is set, here or in the environment, with its value.
    pub(crate) fn settings(&self) -> Vec<(&'static str, OsString)> {
        let value_of = |variable| {
            self.value_of(variable).map(OsString::from).or_else(|| std::env::var_os(variable))
        };
        let variables = registry::switches().into_iter().map(|switch| switch.about().variable);
        variables.filter_map(|variable| Some((variable, value_of(variable)?))).collect()
    }

    fn set(&self, is_applied: bool) {
        for switch in registry::switches().into_iter().filter(|switch| switch.is_compiled_in()) {
            if let Some(value) = self.value_of(switch.about().variable) {
                switch.set_for_capture(is_applied.then_some(value.as_ref()));
            }
        }
        for channel in registry::channels() {
            channel.gate.reset();
        }
    }
}

fn check(variable: &str, value: &str) -> Result<(), CaptureError> {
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
