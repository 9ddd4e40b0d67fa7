//! Our use of CUPTI in this process, which starts at most once and ends for good.

use super::cupti::{Cupti, Subscriber};
use debugcaps_core::__private::guest::PerProcess;
use debugcaps_trace::schema::category;
use std::cell::Cell;
use std::sync::OnceLock;

pub(super) const CATEGORY: &str = category::CUDA;

pub(super) static CUPTI: OnceLock<Cupti> = OnceLock::new();

#[derive(Clone, Copy, Default)]
pub(super) enum Stage {
    #[default]
    NotStarted,
    Running(Subscriber),
    /// It is another profiler's, or the process is exiting.
    Over,
}

/// A forked child has none of CUPTI's threads, and cannot use CUDA if its parent has.
static STAGE: PerProcess<Stage> = PerProcess::new(|parents| match parents {
    Stage::NotStarted => Stage::NotStarted,
    _ => Stage::Over,
});

/// Runs `action` while no other thread starts, flushes or ends. `None` inside another such action,
/// as when CUPTI calls one of its own functions that we stand in front of.
pub(super) fn with_stage<T>(action: impl FnOnce(&mut Stage) -> T) -> Option<T> {
    thread_local!(static IS_INSIDE: Cell<bool> = const { Cell::new(false) });
    if IS_INSIDE.replace(true) {
        return None;
    }
    let result = action(&mut STAGE.lock());
    IS_INSIDE.set(false);
    Some(result)
}

/// Runs `action` if CUPTI is ours, and says whether it did.
pub(super) fn while_running(action: impl FnOnce(&Cupti)) -> bool {
    let attempt = |stage: &mut Stage| match stage {
        Stage::Running(_) => CUPTI.get().map(action),
        _ => None,
    };
    with_stage(attempt).flatten().is_some()
}
