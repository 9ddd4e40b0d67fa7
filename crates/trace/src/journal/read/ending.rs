//! What a journal shows of how its recorder ended. `docs/trace-format.md` has the keys.

use super::source::{Ended, Source};
use crate::journal::format::Status;
use crate::journal::host::machine_name;
use serde_json::Value;
use std::time::SystemTime;

/// Ranges that are still open have lasted until then, if that is after the last event.
pub(super) fn last_known_time(Source { header, ended, .. }: &Source) -> u64 {
    match ended {
        Ended::Finished => header.finished_at,
        Ended::Crashed => header.seen_at,
        Ended::Running => header.time_of(SystemTime::now()),
    }
}

/// Adds the keys about its end to a recorder's description.
pub(super) fn describe(source: &Source, last_event: u64, run: &mut Value) {
    let header = &source.header;
    run["ended"] = match source.ended {
        Ended::Finished => "finished",
        Ended::Crashed => "crashed",
        Ended::Running => "running",
    }
    .into();
    match header.status {
        Some(Status::Exited(code)) => run["exit_status"] = code.into(),
        Some(Status::Killed(signal)) => run["signal"] = signal.into(),
        None => {}
    }
    let was_witnessed = header.seen_at != 0 || header.status.or(header.program_status).is_some();
    // Version 1 holds no evidence of its own.
    if source.ended != Ended::Crashed || (header.version == 1 && !was_witnessed) {
        return;
    }
    run["last_event_unix_ns"] = header.origin.saturating_add(last_event).into();
    // Nobody holds a copy, and a lock may not reach another machine.
    let lock_tells = source.is_original && header.process.host == machine_name();
    run["gone"] = (lock_tells || was_witnessed).into();
    if header.parent_pid != 0 {
        run["parent_pid"] = header.parent_pid.into();
    }
    match header.program_status {
        Some(Status::Exited(code)) => run["program_status"] = code.into(),
        Some(Status::Killed(signal)) => run["program_status"] = (128 + u32::from(signal)).into(),
        None => {}
    }
}
