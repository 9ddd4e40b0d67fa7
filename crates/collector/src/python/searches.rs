//! `--collect triton`: each search of Triton's autotuner is one of the `tuning` backend.

use super::slices;
use crate::text::{Foreign, Narrow};
use debugcaps::Value;
use debugcaps::backend::{self, Site};
use debugcaps::tuning::{Search, Stage};
use debugcaps_trace::schema::category;
use std::fmt;
use std::time::Duration;

/// A config, which is shown as Python described it.
struct Config(Narrow);

impl fmt::Debug for Config {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.name())
    }
}

#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_begin_search(name: Narrow) -> Box<Search> {
    Box::new(Search::when(true, name.name()))
}

/// A search keeps one example of each refusal. This range has the outcome of every config.
#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_begin_config(search: Narrow, config: Narrow) -> u64 {
    static CONFIG: Site = Site::new(category::TRITON, "try config", &["kernel", "config"]);
    let search = search.name();
    let config = config.name();
    slices::keep(backend::range(&CONFIG, None, &[Value::Text(&search), Value::Text(&config)]))
}

#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_config_refused(
    search: &Search,
    token: u64,
    config: Narrow,
    resource: Narrow,
    required: u64,
    limit: u64,
) {
    slices::note(token, "resource", Value::Text(&resource.name()));
    slices::note(token, "required", Value::Unsigned(required));
    slices::note(token, "limit", Value::Unsigned(limit));
    let resource = resource.name();
    let reason = format!("needs {required} of {resource}, and the limit is {limit}");
    search.refuse(&Config(config), reason);
}

#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_config_failed(
    search: &Search,
    config: Narrow,
    is_at_compile: bool,
    error: Narrow,
) {
    let stage = if is_at_compile { Stage::Compile } else { Stage::Launch };
    search.accept(&Config(config)).failed(stage, error.name());
}

/// With NaN for its `seconds`, the config counts as not timed.
#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_config_timed(search: &Search, config: Narrow, seconds: f64) {
    let config = Config(config);
    let trial = search.accept(&config);
    if let Ok(time) = Duration::try_from_secs_f64(seconds) {
        trial.timed(time);
    }
}

/// `winner` is null if the search ended in an error.
#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_end_search(search: Box<Search>, winner: Narrow) {
    if winner.text().is_some() {
        search.choose(&Config(winner));
    }
}
