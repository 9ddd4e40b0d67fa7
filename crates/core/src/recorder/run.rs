//! Facts about this process, and about the run that it is part of.

use super::rank::rank;
use crate::os::{
    self,
    lineage::{self, Relative},
};
use crate::switch::variables;
use debugcaps_trace::Value;
use debugcaps_trace::schema::run_key;
use std::fs::File;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// A launcher sets this to the Unix time, in nanoseconds, at which it started its program.
pub(super) const START: &str = "DCAPS_RUN_START";

/// By how much two processes may disagree on when their run began.
const MARGIN: Duration = Duration::from_millis(1);

/// The oldest ancestor that was started with our `DEBUGCAPS_TRACE`, and all its descendants. None
/// of them replaces another's trace.
#[derive(Clone, Copy)]
pub struct Run {
    /// The kernel gives it only to a hundredth of a second, so it can lie that far in the future.
    pub(super) start: SystemTime,
    /// Its launcher has gone, so it began at some unknown time before `start`.
    is_orphaned: bool,
}

impl Run {
    /// The one that this process is part of.
    pub fn current() -> Self {
        Self::told().or_else(Self::by_lineage).unwrap_or_else(|| Self::since(lineage::load_time()))
    }

    /// The run of a launcher that this process is under.
    pub fn told() -> Option<Self> {
        let nanos = os::variable(START)?.to_str()?.parse().ok()?;
        Some(Self::since(SystemTime::UNIX_EPOCH + Duration::from_nanos(nanos)))
    }

    /// Whether one of its processes may have written the file at `path`.
    pub fn has_written(&self, path: &Path) -> bool {
        let written = path.metadata().and_then(|found| found.modified());
        written.is_ok_and(|at| self.is_orphaned || (self.start..=SystemTime::now()).contains(&at))
    }

    /// Lets its later processes see that `file` was written after it began.
    pub fn stamp(&self, file: &File) {
        if let Ok(ahead) = (self.start + MARGIN).duration_since(SystemTime::now()) {
            std::thread::sleep(ahead.min(12 * MARGIN));
        }
        // File times otherwise come from a coarse clock, or from a server's.
        let _ = file.set_modified(SystemTime::now());
    }

    fn since(start: SystemTime) -> Self {
        Self { start, is_orphaned: false }
    }

    fn by_lineage() -> Option<Self> {
        let trace = os::variable(variables::TRACE)?;
        let this = Relative::this_process()?;
        let mut oldest = this;
        while let Some(parent) = oldest.parent() {
            if oldest.was_adopted_by(&parent) {
                let start = oldest.birth()?.start.min(lineage::load_time());
                return Some(Self { start, is_orphaned: !oldest.leads_a_session() });
            }
            if oldest.is_job_of(&parent) || !parent.was_given(variables::TRACE, &trace) {
                break;
            }
            oldest = parent;
        }
        // The later bound, so that a run which follows another at once is not taken for part of it.
        let born = oldest.birth()?.end;
        Some(Self::since(if oldest.pid == this.pid {
            born.min(lineage::load_time())
        } else {
            born
        }))
    }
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
    fact(run_key::COMMAND, Value::Text(&words.join(" ")));
    if let Some(rank) = rank() {
        fact(run_key::RANK, Value::Unsigned(rank));
        if let Some(size) = super::rank::world_size(rank) {
            fact(run_key::WORLD_SIZE, Value::Unsigned(size));
        }
    }
}

/// `word`, quoted if a shell would need it to be.
pub fn shell_word(word: &str) -> String {
    let is_plain =
        !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "+,-./:=@_%".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
