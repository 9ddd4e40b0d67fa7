//! Facts about this process, and about the run that it is part of.

use super::rank::rank;
use crate::os::{
    self,
    lineage::{self, Relative},
};
use crate::switch::variables;
use debugcaps_trace::Value;
use std::time::{Duration, SystemTime};

/// A launcher sets this to the Unix time, in nanoseconds, at which it started its program.
pub(super) const START: &str = "DCAPS_RUN_START";

/// When the run began. What was written since then is another of its processes', and is kept.
///
/// The run is the oldest ancestor that was started with our `DEBUGCAPS_TRACE`. The kernel gives its
/// start only to a hundredth of a second, so this can lie that far in the future.
pub(super) fn start() -> SystemTime {
    let told = os::variable(START).and_then(|nanos| nanos.to_str()?.parse().ok());
    let told = told.map(|nanos| SystemTime::UNIX_EPOCH + Duration::from_nanos(nanos));
    told.or_else(start_by_lineage).unwrap_or_else(lineage::load_time)
}

fn start_by_lineage() -> Option<SystemTime> {
    let trace = os::variable(variables::TRACE)?;
    let this = Relative::this_process()?;
    let mut oldest = this;
    while let Some(parent) = oldest.parent() {
        if oldest.was_adopted_by(&parent) {
            // Its launcher has gone, and may have written the trace in the same hundredth.
            return Some(oldest.birth()?.start.min(lineage::load_time()));
        }
        if oldest.is_job_of(&parent) || !parent.was_given(variables::TRACE, &trace) {
            break;
        }
        oldest = parent;
    }
    // The later bound, so that a run which follows another at once is not taken for part of it.
    let born = oldest.birth()?.end;
    Some(if oldest.pid == this.pid { born.min(lineage::load_time()) } else { born })
}

pub(super) fn program() -> String {
    let path = std::env::args_os().next().map(Into::into).or_else(|| std::env::current_exe().ok());
    let name =
        path.as_deref().and_then(std::path::Path::file_name).map(|name| name.to_string_lossy());
    name.map_or("program".into(), |name| name.trim_end_matches(".exe").into())
}

pub(super) fn describe(fact: impl Fn(&str, Value<'_>)) {
    let words: Vec<_> =
        std::env::args_os().map(|word| shell_word(&word.to_string_lossy())).collect();
    fact("program", Value::Text(&program()));
    fact("version", Value::Text(env!("CARGO_PKG_VERSION")));
    fact("command", Value::Text(&words.join(" ")));
    if let Some(rank) = rank() {
        fact("rank", Value::Unsigned(rank));
    }
}

/// `word`, quoted if a shell would need it to be.
pub(super) fn shell_word(word: &str) -> String {
    let is_plain =
        !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "+,-./:=@_%".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
