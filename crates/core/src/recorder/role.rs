//! Whether this copy of the recorder is the program's own, or a guest that a launcher loaded.

use crate::os;
use crate::switch::{skip_init, variables};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_GUEST: AtomicBool = AtomicBool::new(false);

/// Makes this copy a guest in another program, from which it is never unloaded. It always writes
/// the journal, and leaves `DEBUGCAPS_SINK`, `DEBUGCAPS_HELP` and unknown variables to the
/// program's own copy.
pub fn become_guest() {
    IS_GUEST.store(true, Relaxed);
    skip_init();
}

pub(super) fn is_guest() -> bool {
    IS_GUEST.load(Relaxed)
}

/// Whether `variable`, a path or a list of them, names a launcher's guest.
pub(super) fn names_the_guest(variable: &str) -> bool {
    let Some(guest) = os::variable(variables::GUEST) else { return false };
    let paths = std::env::var_os(variable).unwrap_or_default();
    paths.to_string_lossy().split([':', ' ']).any(|path| guest == path)
}
