//! Under `debugcaps bisect --compiler`, turns a compiler's process into the tool, which then starts
//! the compiler with a pass limit. A build may name its compiler by any path, so `PATH` cannot do this.

use debugcaps_interfaces::compilers::{FAMILY, STAND_IN, TOOL, is_of_family};
use std::env::{args_os, current_exe, var, var_os};
use std::os::unix::process::{CommandExt, parent_id};
use std::process::Command;

/// Returns only in a process that is to go on as it is.
pub(crate) fn hand_over() {
    let (Ok(family), Some(tool)) = (var(FAMILY), var_os(TOOL)) else { return };
    let is_started_by_the_tool = var(STAND_IN).is_ok_and(|pid| pid.parse() == Ok(parent_id()));
    if let Ok(program) = current_exe()
        && is_of_family(&program, &family)
        && !is_started_by_the_tool
    {
        // If this fails, the bisection says that the compiler never ran.
        let _ = Command::new(tool)
            .args(["bisect", "--in-place-of"])
            .arg(program)
            .arg("--")
            .args(args_os())
            .exec();
    }
}
