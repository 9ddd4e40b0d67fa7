//! Events for the sinks that take only text.

use debugcaps_trace::Value;
use debugcaps_trace::journal::Event;
use std::ffi::CString;

/// An argument for a sink that takes only text, with a space before it.
pub(super) fn argument_text(key: &str, value: &Value<'_>) -> String {
    format!(" {key}={value}")
}

pub(super) fn arguments_text(event: &Event<'_>) -> String {
    event.arguments().map(|(key, value)| argument_text(key, value)).collect()
}

/// For the vendors' interfaces, which take one C string. A range has its name alone, so that their
/// tools can group by it.
pub(super) fn c_message(event: &Event<'_>, has_arguments: bool) -> CString {
    let arguments = if has_arguments { arguments_text(event) } else { String::new() };
    CString::new(format!("{}{arguments}", event.name()).replace('\0', "\\0")).unwrap_or_default()
}
