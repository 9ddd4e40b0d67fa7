//! `--collect triton`: each search of Triton's autotuner is one of the `tuning` backend.

use super::slices;
use crate::text::{Foreign, Narrow};
use debugcaps::Value;
use debugcaps::backend::{self, Site};
use debugcaps::tuning::{Search, Stage};
use debugcaps_trace::schema::{category, event};
use std::fmt;
use std::time::Duration;

/// A config, which is shown as Python described it.
struct Config<'a>(&'a str);

impl fmt::Debug for Config<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.0)
    }
}

/// The search for one kernel.
struct Tuning {
    search: Search,
    /// The kernel's file and line.
    source: (String, u32),
    /// They are counted at the end, when the range of their needs is known.
    refusals: Vec<Refusal>,
}

struct Refusal {
    config: String,
    resource: String,
    required: u64,
    limit: u64,
}

/// The unit in which Triton counts a resource, and what makes a config need less of it.
fn unit_and_advice(resource: &str) -> (Option<&'static str>, Option<&'static str>) {
    match resource {
        "shared memory" => (Some("bytes"), Some("Lower num_stages or the block sizes")),
        "tensor memory" => (Some("columns"), Some("Lower the block sizes")),
        "threads" => (None, Some("Lower num_warps")),
        _ => (None, None),
    }
}

impl Refusal {
    /// It holds for each of `all` that lacked the same resource, since those are counted as one.
    fn reason(&self, all: &[Self]) -> String {
        let Self { resource, required, limit, .. } = self;
        let alike = all.iter().filter(|other| other.resource == *resource);
        let needs = alike.map(|other| other.required);
        let least = needs.clone().fold(*required, u64::min);
        let most = needs.fold(*required, u64::max);
        let amount = if least == most { most.to_string() } else { format!("{least} to {most}") };
        let (unit, advice) = unit_and_advice(resource);
        let unit = unit.map(|unit| format!("{unit} of ")).unwrap_or_default();
        let advice = advice.map(|advice| format!(". {advice}")).unwrap_or_default();
        format!("needs {amount} {unit}{resource}, and the limit is {limit}{advice}")
    }
}

#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_begin_search(name: Narrow, file: Narrow, line: u64) -> Box<Tuning> {
    Box::new(Tuning {
        search: Search::when(true, name.name()),
        source: (file.name().into(), line as u32),
        refusals: Vec::new(),
    })
}

/// A search keeps one example of each refusal. This range has the outcome of every config.
#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_begin_config(search: Narrow, config: Narrow) -> u64 {
    static CONFIG: Site = Site::new(category::TRITON, event::TRY_CONFIG, &["kernel", "config"]);
    let search = search.name();
    let config = config.name();
    slices::keep(backend::range(&CONFIG, None, &[Value::Text(&search), Value::Text(&config)]))
}

#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_config_refused(
    tuning: &mut Tuning,
    token: u64,
    config: Narrow,
    resource: Narrow,
    required: u64,
    limit: u64,
) {
    slices::note(token, "resource", Value::Text(&resource.name()));
    slices::note(token, "required", Value::Unsigned(required));
    slices::note(token, "limit", Value::Unsigned(limit));
    let resource = resource.name().into_owned();
    let (unit, advice) = unit_and_advice(&resource);
    for (key, text) in [("unit", unit), ("advice", advice)] {
        if let Some(text) = text {
            slices::note(token, key, Value::Text(text));
        }
    }
    tuning.refusals.push(Refusal { config: config.name().into(), resource, required, limit });
}

#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_config_failed(
    tuning: &Tuning,
    config: Narrow,
    is_at_compile: bool,
    error: Narrow,
) {
    let stage = if is_at_compile { Stage::Compile } else { Stage::Launch };
    tuning.search.accept(&Config(&config.name())).failed(stage, error.name());
}

/// With NaN for its `seconds`, the config counts as not timed.
#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_config_timed(tuning: &Tuning, config: Narrow, seconds: f64) {
    let text = config.name();
    let config = Config(&text);
    let trial = tuning.search.accept(&config);
    if let Ok(time) = Duration::try_from_secs_f64(seconds) {
        trial.timed(time);
    }
}

/// `winner` is null if the search ended in an error.
#[unsafe(no_mangle)]
extern "C" fn debugcaps_python_end_search(tuning: Box<Tuning>, winner: Narrow) {
    let Tuning { search, source: (file, line), refusals } = *tuning;
    if !refusals.is_empty() {
        // A reason's file is static. One name for each search is little beside its kernels.
        let file: &str = file.leak();
        for refusal in &refusals {
            search.refuse_at((file, line), &Config(&refusal.config), &refusal.reason(&refusals));
        }
    }
    if let Some(winner) = winner.text() {
        search.choose(&Config(&winner));
    }
}
