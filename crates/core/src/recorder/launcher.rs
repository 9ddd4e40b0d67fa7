//! For a program that starts others, and writes their trace. Not public API.

use super::run;
use crate::switch::variables;
use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

pub use super::destination::{beside, default_name, is_stream};
pub use super::template::{Expanded, expand};
pub use crate::os::lineage::this_process;

/// Tells the recorders of `command` that their run starts now, and which library is its `guest`.
pub fn introduce(command: &mut Command, guest: &Path) {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    command.env(run::START, now.as_nanos().to_string()).env(variables::GUEST, guest);
}
