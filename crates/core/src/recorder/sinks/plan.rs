//! The choice among all sinks.

use super::sink::Sink;
use super::{nvtx, roctx, stderr, tracing, tracing_chrome};
use crate::recorder::destination::Destination;
use crate::recorder::role;
use crate::settings::{SINKS, SinkName};
use crate::switch::Overrides;

/// The sinks of a session that is about to start, with their vendor libraries loaded.
pub(in crate::recorder) struct Plan {
    names: Vec<SinkName>,
    vendors: Vec<Box<dyn Sink>>,
}

impl Plan {
    pub(in crate::recorder) fn of_environment() -> Self {
        if role::is_guest() {
            return Self { names: vec![SinkName::Chrome], vendors: Vec::new() };
        }
        Self::new(SINKS.get())
    }

    /// A capture always writes its own trace. `tracing-chrome` can serve only one file in a process.
    pub(in crate::recorder) fn of_capture(overrides: &Overrides) -> Self {
        let mut plan = Self::new(overrides.get(&SINKS));
        plan.names.retain(|name| *name != SinkName::TracingChrome);
        plan
    }

    fn new(mut names: Vec<SinkName>) -> Self {
        let is_default = names.is_empty();
        if is_default {
            names.push(SinkName::Chrome);
        }
        let mut vendors = Vec::new();
        // A launcher's guest leads these two to the journal as well, and one way there is enough.
        let mut is_in_journal = names.contains(&SinkName::Chrome);
        let mut is_repeat = |variable| {
            role::names_the_guest(variable) && std::mem::replace(&mut is_in_journal, true)
        };
        let wants = |name, is_attached: fn() -> bool| {
            names.contains(&name) || (is_default && is_attached())
        };
        if wants(SinkName::Nvtx, nvtx::profiler_is_attached) && !is_repeat("NVTX_INJECTION64_PATH")
        {
            vendors.extend(nvtx::load());
        }
        if wants(SinkName::Roctx, roctx::profiler_is_attached) {
            // Unlike NVTX, roctx may have a profiler behind the guest, which must lose nothing.
            vendors.extend(roctx::load(is_repeat("LD_PRELOAD")));
        }
        Self { names, vendors }
    }

    pub(in crate::recorder) fn has_chrome(&self) -> bool {
        self.names.contains(&SinkName::Chrome)
    }

    pub(in crate::recorder) fn into_sinks(self, trace: &Destination) -> Vec<Box<dyn Sink>> {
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
