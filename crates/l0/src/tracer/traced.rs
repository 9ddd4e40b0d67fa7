//! The functions that are traced, and how.

use super::api::{self, Param};
use super::filter;
use super::roles::Role;
use crate::environment::{LOADER_LOGGING, Request};
use crate::switches::{MODES, Modes};
use debugcaps_core::backend::schema::category;
use debugcaps_core::backend::{Site, warn};
use std::sync::{Once, OnceLock};

/// The category of our events.
pub(super) const CATEGORY: &str = category::LEVEL_ZERO;

/// The first loaders that log calls, and that count leaks.
pub(super) const FIRST_TO_LOG: [i32; 3] = [1, 20, 5];

pub(super) const FIRST_TO_COUNT_LEAKS: [i32; 3] = [1, 20, 3];

/// Set once, before any callback is registered.
pub(super) static TRACING: OnceLock<Tracing> = OnceLock::new();

pub(super) struct Tracing {
    pub(super) functions: Vec<Function>,
    pub(super) stand_in: StandIn,
}

pub(super) struct Function {
    pub(super) site: Site,
    /// Empty for a function that is newer than our tables.
    pub(super) params: &'static [Param],
    /// Whether the filter lets it into the log and the trace.
    pub(super) is_selected: bool,
    /// A few functions return a handle or a number instead.
    pub(super) returns_status: bool,
    pub(super) role: Role,
}

/// How our work and the loader's are shared out, so that each job is done once.
pub(super) struct StandIn {
    /// What the loader was asked for and is too old to do.
    pub(super) modes: Modes,
    pub(super) loader_logs: bool,
    pub(super) version: [i32; 3],
    pub(super) explained: Once,
}

impl Function {
    pub(super) fn new(name: &str, patterns: &[String]) -> Self {
        let known = api::FUNCTIONS.iter().find(|known| known.0 == name);
        let (name, params) = known.copied().unwrap_or_else(|| (name.to_owned().leak(), &[]));
        let keys = params.iter().map(Param::name).collect::<Vec<_>>().leak();
        Self {
            site: Site::new(CATEGORY, name, keys),
            params,
            is_selected: filter::selects(patterns, name),
            returns_status: !name.ends_with("GetDefaultContext")
                && !name.starts_with("zerTranslate"),
            role: Role::of(name, params),
        }
    }

    pub(super) fn name(&self) -> &'static str {
        self.site.name()
    }
}

impl StandIn {
    pub(super) fn new(request: &Request, version: [i32; 3]) -> Self {
        let is_set =
            |&(name, value): &(&str, &str)| std::env::var(name).is_ok_and(|it| it == value);
        let log = request.logging && version < FIRST_TO_LOG;
        let leaks = request.leak_counts && version < FIRST_TO_COUNT_LEAKS;
        Self {
            modes: Modes { log, trace: false, leaks },
            loader_logs: version >= FIRST_TO_LOG && LOADER_LOGGING.iter().all(is_set),
            version,
            explained: Once::new(),
        }
    }

    /// What to do for a call that starts now.
    #[inline]
    pub(super) fn modes(&self) -> Modes {
        let asked = if MODES.is_on() { MODES.get() } else { Modes::default() };
        self.explained.call_once(|| self.explain(asked));
        Modes {
            log: (asked.log || self.modes.log) && !self.loader_logs,
            trace: asked.trace,
            leaks: asked.leaks || self.modes.leaks,
        }
    }

    pub(super) fn explain(&self, asked: Modes) {
        let jobs = [(self.modes.log && !asked.log, "log calls"), (self.modes.leaks, "count leaks")];
        let jobs: Vec<_> = jobs.into_iter().filter_map(|(ours, job)| ours.then_some(job)).collect();
        if !jobs.is_empty() {
            let [found, needed] =
                [self.version, FIRST_TO_LOG].map(|it| it.map(|n| n.to_string()).join("."));
            warn(format_args!(
                "the Level Zero loader is {found}, too old to {}, so debugcaps does that instead. \
                 The loader can from {needed} on",
                jobs.join(" or ")
            ));
        }
        if asked.log && self.loader_logs {
            warn(
                "the Level Zero loader is set to log each call, so DEBUGCAPS_L0=log is left off. \
                 Unset ZEL_ENABLE_LOADER_LOGGING to get ours instead",
            );
        }
    }
}
