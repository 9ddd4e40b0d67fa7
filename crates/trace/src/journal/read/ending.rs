//! What a journal shows of how its recorder ended.

use super::source::Source;
use crate::journal::format::Status;
use crate::journal::host::machine_name;
use crate::schema::{Ended, Ending};
use std::time::SystemTime;

/// Ranges that are still open have lasted until then, if that is after the last event.
pub(super) fn last_known_time(Source { header, ended, .. }: &Source) -> u64 {
    match ended {
        Ended::Finished => header.finished_at,
        Ended::Crashed => header.seen_at,
        Ended::Running => header.time_of(SystemTime::now()),
    }
}

/// What is known of a recorder's end.
pub(super) fn of(source: &Source, last_event: u64) -> Ending {
    let header = &source.header;
    let mut ending = Ending { ended: Some(source.ended), ..Ending::default() };
    match header.status {
        Some(Status::Exited(code)) => ending.exit_status = Some(code.into()),
        Some(Status::Killed(signal)) => ending.signal = Some(signal.into()),
        None => {}
    }
    let was_witnessed = header.seen_at != 0 || header.status.or(header.program_status).is_some();
    // Version 1 holds no evidence of its own.
    if source.ended != Ended::Crashed || (header.version == 1 && !was_witnessed) {
        return ending;
    }
    // Nobody holds a copy, and a lock may not reach another machine.
    let lock_tells = source.is_original && header.process.host == machine_name();
    let as_a_shell_says = |status| match status {
        Status::Exited(code) => u64::from(code),
        Status::Killed(signal) => 128 + u64::from(signal),
    };
    Ending {
        last_event_unix_ns: Some(header.origin.saturating_add(last_event)),
        gone: Some(lock_tells || was_witnessed),
        parent_pid: (header.parent_pid != 0).then_some(header.parent_pid.into()),
        program_status: header.program_status.map(as_a_shell_says),
        ..ending
    }
}
