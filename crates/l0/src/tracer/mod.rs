//! Our own log, slices and leak tracking, through the loader's tracing layer.

mod api;
mod call;
mod decode;
mod filter;
mod leaks;
mod loader;
mod log;
mod os;

use crate::AttachError;
use crate::environment::{LOADER_LOGGING, Request};
use crate::switches::{FILTER, MODES, Modes};
use api::Param;
use debugcaps_core::SwitchValue;
use debugcaps_core::backend::{Site, nearest, warn};
use loader::{Loader, Traceable, Tracer};
use std::sync::{Mutex, Once, OnceLock, PoisonError};

/// The category of our events.
const CATEGORY: &str = "debugcaps_l0";
/// The first loaders that log calls, and that count leaks.
const FIRST_TO_LOG: [i32; 3] = [1, 20, 5];
const FIRST_TO_COUNT_LEAKS: [i32; 3] = [1, 20, 3];

/// Set once, before any callback is registered.
static TRACING: OnceLock<Tracing> = OnceLock::new();

struct Tracing {
    functions: Vec<Function>,
    stand_in: StandIn,
}

struct Function {
    site: Site,
    /// Empty for a function that is newer than our tables.
    params: &'static [Param],
    /// Whether the filter lets it into the log and the trace.
    is_selected: bool,
    /// A few functions return a handle or a number instead.
    returns_status: bool,
    role: leaks::Role,
}

/// How our work and the loader's are shared out, so that each job is done once.
struct StandIn {
    /// What the loader was asked for and is too old to do.
    modes: Modes,
    loader_logs: bool,
    version: [i32; 3],
    explained: Once,
}

pub(crate) fn attach() -> Result<(), AttachError> {
    static OUTCOME: Mutex<Option<Result<(), AttachError>>> = Mutex::new(None);
    let request = Request::read(&|name| std::env::var_os(name));
    if !(MODES.is_on() || request.logging || request.leak_counts) {
        return Ok(());
    }
    let mut outcome = OUTCOME.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(outcome) = &*outcome {
        return outcome.clone();
    }
    let loader = Loader::open()?;
    let mut tracer = loader.create_tracer();
    // Only if need be, since the program may have asked for fewer kinds of driver than we do.
    if tracer.is_err() {
        loader.init().map_err(AttachError::NoDriver)?;
        tracer = loader.create_tracer();
    }
    let stand_in = StandIn::new(&request, loader.version());
    if os::is_claimed() || !(MODES.is_on() || stand_in.modes.is_on()) {
        tracer.into_iter().for_each(|unused| loader.destroy(unused));
        return Ok(());
    }
    let registered = tracer.and_then(|tracer| register(&loader, tracer, stand_in));
    outcome.insert(registered.map_err(AttachError::NoTracingLayer)).clone()
}

fn register(loader: &Loader, tracer: Tracer, stand_in: StandIn) -> Result<(), String> {
    let traceable = loader.traceable();
    let patterns = FILTER.get();
    warn_of_unmatched(&patterns, &traceable);
    let functions = traceable.iter().map(|it| Function::new(&it.name, &patterns)).collect();
    let tracing = TRACING.get_or_init(|| Tracing { functions, stand_in });
    for (place, (traceable, function)) in traceable.iter().zip(&tracing.functions).enumerate() {
        if function.is_selected || function.role != leaks::Role::None {
            call::register(tracer, traceable, place);
        }
    }
    os::claim();
    loader.enable(tracer)
}

fn warn_of_unmatched(patterns: &[String], traceable: &[Traceable]) {
    let names = || traceable.iter().map(|function| function.name.as_str());
    for pattern in patterns.iter().filter(|it| !names().any(|name| filter::matches(it, name))) {
        warn(format_args!(
            "{pattern:?} in {} matches no function that this loader traces. The nearest are {}",
            FILTER.variable(),
            nearest(pattern, names()).join(", ")
        ));
    }
}

impl Function {
    fn new(name: &str, patterns: &[String]) -> Self {
        let known = api::FUNCTIONS.iter().find(|known| known.0 == name);
        let (name, params) = known.copied().unwrap_or_else(|| (name.to_owned().leak(), &[]));
        let keys = params.iter().map(Param::name).collect::<Vec<_>>().leak();
        Self {
            site: Site::new(CATEGORY, name, keys),
            params,
            is_selected: filter::selects(patterns, name),
            returns_status: !name.ends_with("GetDefaultContext")
                && !name.starts_with("zerTranslate"),
            role: leaks::Role::of(name, params),
        }
    }

    fn name(&self) -> &'static str {
        self.site.name()
    }
}

impl StandIn {
    fn new(request: &Request, version: [i32; 3]) -> Self {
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
    fn modes(&self) -> Modes {
        let asked = if MODES.is_on() { MODES.get() } else { Modes::default() };
        self.explained.call_once(|| self.explain(asked));
        Modes {
            log: (asked.log || self.modes.log) && !self.loader_logs,
            trace: asked.trace,
            leaks: asked.leaks || self.modes.leaks,
        }
    }

    fn explain(&self, asked: Modes) {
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
