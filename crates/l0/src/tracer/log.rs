//! The two lines that a call leaves on stderr.

use super::decode::Arguments;
use super::os;
use super::traced::Function;
use debugcaps_core::Value;
use debugcaps_core::backend::{printable, say};
use std::time::Duration;

/// `[4211] > zeMemFree(hContext=0x5a10, ptr=0x7f30)`
pub(super) struct Entry {
    function: &'static Function,
    arguments: Vec<(&'static str, String)>,
}

impl Entry {
    pub(super) fn new(function: &'static Function, arguments: Arguments) -> Self {
        let params = function.params.iter().enumerate();
        let shown = params.map(|(index, param)| (param.name(), shown(arguments.value(index))));
        Self { function, arguments: shown.collect() }
    }

    /// What a pointer points to takes the place of its address.
    pub(super) fn add(&mut self, key: &'static str, value: Value<'_>) {
        let name = key.trim_start_matches('*');
        if let Some(argument) = self.arguments.iter_mut().find(|argument| argument.0 == name) {
            *argument = (key, shown(value));
        }
    }

    pub(super) fn print(self) {
        let arguments = self.arguments.iter().map(|(key, value)| format!("{key}={value}"));
        let arguments = arguments.collect::<Vec<_>>().join(", ");
        let arguments = if self.function.params.is_empty() { "…" } else { &arguments };
        say(format_args!("[{}] > {}({arguments})", os::thread_id(), self.function.name()));
    }
}

/// `[4211] < zeMemAllocHost = ZE_RESULT_SUCCESS in 3.1µs, *pptr=0x7f30`
pub(super) struct Exit {
    function: &'static Function,
    duration: Duration,
    outputs: String,
}

impl Exit {
    pub(super) fn new(function: &'static Function, duration: Duration) -> Self {
        Self { function, duration, outputs: String::new() }
    }

    pub(super) fn add(&mut self, key: &str, value: Value<'_>) {
        self.outputs += &format!(", {key}={}", shown(value));
    }

    pub(super) fn print(self, result: Value<'_>, is_error: bool) {
        let Self { function, duration, outputs } = self;
        let (name, result) = (function.name(), shown(result));
        let decimals = usize::from(duration >= Duration::from_micros(1));
        let verb = if is_error { "FAILED with" } else { "=" };
        say(format_args!(
            "[{}] < {name} {verb} {result} in {duration:.decimals$?}{outputs}",
            os::thread_id()
        ));
    }
}

fn shown(value: Value<'_>) -> String {
    match value {
        Value::Text(text) => printable(text).into_owned(),
        _ => value.to_string(),
    }
}
