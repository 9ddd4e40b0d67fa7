//! For a program that starts others, and writes their trace. Not public API.

use super::{role, run};
use crate::switch::{ByteSize, ParseError, SwitchValue, variables};
use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

pub use super::destination::{beside, default_name, is_stream};
pub use super::rank::rank_of;
pub use super::role::PAUSED;
pub use super::run::{Run, shell_word};
pub use super::template::{Expanded, expand};
pub use crate::os::lineage::this_process;
pub use crate::settings::AtExit;

/// Tells the recorders of `command` that they are part of `run`, or else of one that starts now, and
/// which library is its `guest`.
pub fn introduce(command: &mut Command, run: Option<Run>, guest: &Path) {
    let start = run.map_or_else(SystemTime::now, |run| run.start);
    let start = start.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    command.env(run::START, start.as_nanos().to_string()).env(variables::GUEST, guest);
}

/// Whether the recorders of `command` do nothing until someone attaches.
pub fn pause(command: &mut Command, is_paused: bool) {
    if is_paused {
        command.env(role::PAUSED, "1").env(variables::ATTACH, "1");
    } else {
        command.env_remove(role::PAUSED);
    }
}

/// How many bytes each recorder's file may take.
pub fn max_size() -> u64 {
    let text = std::env::var_os(crate::settings::MAX_SIZE.variable()).unwrap_or_default();
    let given = ByteSize::from_variable(&text).ok().flatten();
    given.map_or(crate::settings::DEFAULT_MAX_SIZE, |ByteSize(size)| size)
}

/// What the user wants done with the journal.
pub fn at_exit() -> Result<AtExit, ParseError> {
    let text = std::env::var_os(crate::settings::AT_EXIT.variable()).unwrap_or_default();
    Ok(AtExit::from_variable(&text)?.unwrap_or_default())
}
