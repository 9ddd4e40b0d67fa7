//! The sinks that are told of each event as it happens, and the choice among all sinks.

mod callsite;
#[cfg(feature = "nvtx")]
mod nvtx;
mod roctx;
mod shield;
mod stderr;
mod tracing;
mod tracing_chrome;

pub(super) use shield::IS_FORKED_CHILD;

use super::destination::Destination;
use super::{Origin, launcher};
use crate::settings::{SINKS, SinkName};
use crate::switch::Overrides;
use crate::{SwitchValue, Value};
use debugcaps_trace::journal::Event;
use std::ffi::CString;

pub(super) trait Sink: Send + Sync {
    /// `None` if the sink has no use for the range.
    fn begin(&self, event: &Event<'_>, is_async: bool) -> Option<Box<dyn OpenRange>>;

    /// A mark, or a sample of a counter.
    fn instant(&self, event: &Event<'_>);

    fn accepts(&self, _: Origin) -> bool {
        true
    }

    fn finish(&self) {}
}

pub(super) trait OpenRange: Send {
    fn note(&mut self, _key: &str, _value: &Value<'_>) {}

    fn end(self: Box<Self>);
}

/// For a sink that only has to be told of the end.
impl<F: FnOnce() + Send> OpenRange for F {
    fn end(self: Box<Self>) {
        self();
    }
}

/// The sinks of a session that is about to start, with their vendor libraries loaded.
pub(super) struct Plan {
    names: Vec<SinkName>,
    vendors: Vec<Box<dyn Sink>>,
}

impl Plan {
    pub(super) fn of_environment() -> Self {
        if launcher::is_collector() {
            return Self { names: vec![SinkName::Chrome], vendors: Vec::new() };
        }
        Self::new(SINKS.get())
    }

    /// A capture always writes its own trace. `tracing-chrome` can serve only one file in a process.
    pub(super) fn of_capture(overrides: &Overrides) -> Self {
        let set = overrides
            .value_of(SINKS.variable())
            .and_then(|text| Vec::from_variable(text.as_ref()).ok()?);
        let mut plan = Self::new(set.unwrap_or_else(|| SINKS.get()));
        plan.names.retain(|name| *name != SinkName::TracingChrome);
        plan
    }

    fn new(mut names: Vec<SinkName>) -> Self {
        let is_default = names.is_empty();
        if is_default {
            names.push(SinkName::Chrome);
        }
        let mut vendors = Vec::new();
        // Under `debugcaps run` these two lead to the journal as well, and one way there is enough.
        let mut is_in_journal = names.contains(&SinkName::Chrome);
        let mut is_repeat = |variable| {
            launcher::is_named_by(variable) && std::mem::replace(&mut is_in_journal, true)
        };
        let wants = |name, is_attached: fn() -> bool| {
            names.contains(&name) || (is_default && is_attached())
        };
        if wants(SinkName::Nvtx, nvtx::profiler_is_attached) && !is_repeat("NVTX_INJECTION64_PATH")
        {
            vendors.extend(nvtx::load());
        }
        if wants(SinkName::Roctx, roctx::profiler_is_attached) && !is_repeat("LD_PRELOAD") {
            vendors.extend(roctx::load());
        }
        Self { names, vendors }
    }

    pub(super) fn has_chrome(&self) -> bool {
        self.names.contains(&SinkName::Chrome)
    }

    pub(super) fn into_sinks(self, trace: &Destination) -> Vec<Box<dyn Sink>> {
        let has_chrome = self.has_chrome();
        let mut sinks = self.vendors;
        if self.names.contains(&SinkName::Stderr) {
            sinks.push(Box::new(stderr::Log::new()));
        }
        if self.names.contains(&SinkName::Tracing) {
            sinks.push(Box::new(tracing::HostSubscriber::default()));
        }
        if self.names.contains(&SinkName::TracingChrome) {
            sinks.push(Box::new(tracing_chrome::TracingChrome::new(trace, has_chrome)));
        }
        sinks
    }
}

#[cfg(not(feature = "nvtx"))]
mod nvtx {
    pub(super) fn profiler_is_attached() -> bool {
        false
    }

    pub(super) fn load() -> Option<Box<dyn super::Sink>> {
        crate::message::warn(
            "DEBUGCAPS_SINK names nvtx, but `debugcaps` was built without its `nvtx` feature. \
             Rebuild with `--features debugcaps/nvtx`",
        );
        None
    }
}

/// An argument for a sink that takes only text, with a space before it.
fn argument_text(key: &str, value: &Value<'_>) -> String {
    format!(" {key}={value}")
}

fn arguments_text(event: &Event<'_>) -> String {
    event.arguments().map(|(key, value)| argument_text(key, value)).collect()
}

/// For the vendors' interfaces, which take one C string. A range has its name alone, so that their
/// tools can group by it.
fn c_message(event: &Event<'_>, has_arguments: bool) -> CString {
    let arguments = if has_arguments { arguments_text(event) } else { String::new() };
    CString::new(format!("{}{arguments}", event.name()).replace('\0', "\\0")).unwrap_or_default()
}
