//! Async ranges that are known for what they are only after they began, and so go to the journal alone.

use super::lane::Opened;
use super::local;
use super::token::Token;
use debugcaps_trace::journal::Event;
use debugcaps_trace::journal::host::lock;
use debugcaps_trace::{Site, Value};
use std::time::Instant;

/// Begins a range now, or as of `since`.
pub(crate) fn begin_life(
    site: &'static Site,
    values: &[Value<'_>],
    since: Option<Instant>,
) -> Token {
    let begun = local::with(|local| {
        let mut lane = lock(&local.start()?.shared);
        let token = lane.begin(&Event { site, name: None, values }, Opened::default());
        if let (Some(stream), Some(since)) = (&mut lane.stream, since) {
            stream.retime(token.serial, since, None);
        }
        Some(token)
    });
    begun.unwrap_or_default()
}

pub(crate) fn end_life(token: Token, when: std::ops::Range<Instant>) {
    local::with_lane_of(token, |lane| {
        if let Some(stream) = &mut lane.stream {
            stream.retime(token.serial, when.start, Some(when.end));
        }
        lane.end(token.serial);
    });
}

/// Ends a range so that no trace has it.
pub(crate) fn withdraw_life(token: Token) {
    local::with_lane_of(token, |lane| {
        if let Some(stream) = &mut lane.stream {
            stream.withdraw(token.serial);
        }
        lane.end(token.serial);
    });
}
