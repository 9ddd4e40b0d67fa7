//! The facts that a declaration gives about a switch or a channel.

/// The names that [`init`](crate::init) must know.
pub(crate) mod variables {
    pub(crate) const PREFIX: &str = "DEBUGCAPS_";
    pub(crate) const HELP: &str = "DEBUGCAPS_HELP";
    pub(crate) const CHANNELS: &str = "DEBUGCAPS_DEBUG";
    pub(crate) const ATTACH: &str = "DEBUGCAPS_ATTACH";
    pub(crate) const TRACE: &str = "DEBUGCAPS_TRACE";
    pub(crate) const PASS_LIMIT: &str = "DEBUGCAPS_PASS_LIMIT";
    pub(crate) const FILTER: &str = "DEBUGCAPS_FILTER";
    /// A launcher sets this to the path of a library that it loads into the program, and that
    /// records into the same journal.
    pub(crate) const GUEST: &str = "DCAPS_GUEST";
}

/// The package through which users turn our own features on.
pub(super) const FACADE: &str = "debugcaps";

/// What `switch!` knows about a switch. Not public API.
#[derive(Clone, Copy, Debug)]
pub struct About {
    pub(super) variable: &'static str,
    pub(super) docs: &'static str,
    pub(super) package: &'static str,
    /// Empty for a switch that is in every build.
    pub(super) feature: &'static str,
    pub(super) is_lazy: bool,
    /// Whether turning it on could record anything.
    pub(super) has_events: bool,
    /// Whether another value comes too late once the program has started.
    #[allow(dead_code, reason = "only `attach` asks, which some builds lack")]
    pub(super) is_read_once: bool,
}

impl About {
    /// `package` is Cargo's, which a crate built another way lacks.
    pub const fn new(
        variable: &'static str,
        docs: &'static str,
        feature: &'static str,
        package: Option<&'static str>,
        module: &'static str,
    ) -> Self {
        let package =
            if let Some(package) = package { package } else { crate::names::crate_name(module) };
        let (is_lazy, has_events, is_read_once) = (false, true, false);
        Self { variable, docs, package, feature, is_lazy, has_events, is_read_once }
    }

    /// The option `package(..)`.
    pub const fn package(self, package: &'static str) -> Self {
        Self { package, ..self }
    }

    /// The option `lazy()`.
    pub const fn lazy(self) -> Self {
        Self { is_lazy: true, ..self }
    }

    /// The option `no_events()`.
    pub const fn no_events(self) -> Self {
        Self { has_events: false, ..self }
    }

    /// The option `read_once()`.
    pub const fn read_once(self) -> Self {
        Self { is_read_once: true, ..self }
    }

    /// Whether debugcaps declares it, and not the program or one of its libraries.
    pub(super) fn is_built_in(&self) -> bool {
        self.package == FACADE || self.variable.starts_with(variables::PREFIX)
    }

    /// The first paragraph of the doc comment, on one line.
    pub(super) fn summary(&self) -> String {
        let mut summary = String::new();
        for line in self.docs.split('\n').map(str::trim).take_while(|line| !line.is_empty()) {
            summary += if summary.is_empty() { "" } else { " " };
            summary += line;
        }
        summary
    }
}
