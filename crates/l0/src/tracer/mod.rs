//! Our own log, slices and leak tracking, through the loader's tracing layer.

mod api;
mod call;
mod decode;
mod filter;
mod leaks;
mod loader;
mod log;
mod os;
mod roles;
mod traced;

use crate::environment::Request;
use crate::error::AttachError;
use crate::switches::{FILTER, MODES};
use debugcaps_core::SwitchValue;
use debugcaps_core::backend::{nearest, warn};
use loader::{Loader, Traceable, Tracer};
use roles::Role;
use std::sync::{Mutex, PoisonError};
use traced::{Function, StandIn, TRACING, Tracing};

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
        if function.is_selected || function.role != Role::None {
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
