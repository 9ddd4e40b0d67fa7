//! Whether this copy of the recorder is the program's own, or a guest that a launcher loaded.

use crate::os;
use crate::switch::{skip_init, variables};
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

static IS_GUEST: AtomicBool = AtomicBool::new(false);

/// Makes this copy a guest in another program, from which it is never unloaded. It always writes
/// the journal, and leaves `DEBUGCAPS_SINK`, `DEBUGCAPS_HELP` and unknown variables to the
/// program's own copy.
pub fn become_guest() {
    IS_GUEST.store(true, Relaxed);
    skip_init();
}

pub(crate) fn is_guest() -> bool {
    IS_GUEST.load(Relaxed)
}

/// A launcher sets this to have nothing recorded but captures.
pub const PAUSED: &str = "DCAPS_PAUSED";

pub(super) fn is_paused() -> bool {
    const UNREAD: u8 = 2;
    static ANSWER: AtomicU8 = AtomicU8::new(UNREAD);
    if ANSWER.load(Relaxed) == UNREAD {
        ANSWER.store(os::variable(PAUSED).is_some().into(), Relaxed);
    }
    ANSWER.load(Relaxed) == 1
}

/// Whether `variable`, a path or a list of them, names a launcher's guest.
pub(super) fn names_the_guest(variable: &str) -> bool {
    let Some(guest) = os::variable(variables::GUEST) else { return false };
    let paths = std::env::var_os(variable).unwrap_or_default();
    paths.to_string_lossy().split([':', ' ']).any(|path| guest == path)
}
