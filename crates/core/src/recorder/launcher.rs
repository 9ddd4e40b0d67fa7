//! For a program that starts others, and writes their trace. Not public API.

use super::run;
use crate::switch::variables;
use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

pub use super::destination::{beside, default_name, is_stream};
pub use super::run::Run;
pub use super::template::{Expanded, expand};
pub use crate::os::lineage::this_process;

/// Tells the recorders of `command` that they are part of `run`, or else of one that starts now, and
/// which library is its `guest`.
pub fn introduce(command: &mut Command, run: Option<Run>, guest: &Path) {
    let start = run.map_or_else(SystemTime::now, |run| run.start);
    let start = start.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    command.env(run::START, start.as_nanos().to_string()).env(variables::GUEST, guest);
}
