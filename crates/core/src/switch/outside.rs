//! The switches, as someone who has attached to the process sees them.

use super::about::variables;
use super::parse::SwitchValue;
use super::registry::{self, AnySwitch, Registration};
use serde_json::{Value, json};

/// An entry for each switch.
pub(crate) fn describe() -> Value {
    let switch = |switch: &dyn AnySwitch| {
        let about = switch.about();
        json!({
            "variable": about.variable,
            "value": switch.current_text(),
            "summary": about.summary(),
            "built_in": about.is_built_in(),
            "records": about.has_events && switch.syntax() == bool::syntax(),
            "compiled_in": switch.is_compiled_in(),
            "read_once": about.is_read_once,
        })
    };
    let switches: Vec<_> = registry::switches().into_iter().map(switch).collect();
    switches.into()
}

/// Whether this copy has a use for the value. Channels are selected by a variable that all have.
pub(crate) fn knows(variable: &str, value: &str) -> bool {
    if variable == variables::CHANNELS {
        let patterns = Vec::from_variable(value.as_ref()).ok().flatten().unwrap_or_default();
        return super::channels::complaints(&patterns).is_empty();
    }
    named(variable).any(|switch| switch.is_compiled_in())
}

pub(crate) fn intervenes(variable: &str, value: &str) -> bool {
    named(variable).any(|switch| switch.intervenes(value.as_ref()))
}

pub(crate) fn override_was_read(variable: &str) -> bool {
    named(variable).any(|switch| switch.override_was_read())
}

/// Has each call site take the slow way once more. This is safe in a fork handler.
pub(crate) fn reset_gates() {
    for registration in registry::registrations() {
        match registration {
            Registration::Switch(switch) => switch.gate().reset(),
            Registration::Channel(channel) => channel.gate.reset(),
            Registration::Forwarded { .. } => {}
        }
    }
}

fn named(variable: &str) -> impl Iterator<Item = &'static dyn AnySwitch> {
    registry::switches().into_iter().filter(move |switch| switch.about().variable == variable)
}
