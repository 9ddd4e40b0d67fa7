//! Ranges whose name and arguments the journal states once. Other sinks are told all, each time.

use super::events::{begin, end, note};
use super::local::{self, Quick};
use super::token::{Origin, Token};
use crate::os;
use debugcaps_trace::journal::Event;
use debugcaps_trace::{Site, Value};

pub(crate) use debugcaps_trace::journal::Prepared;

pub(crate) fn prepare(site: &'static Site, name: Option<&str>, values: &[Value<'_>]) -> Prepared {
    Prepared::new(&Event { site, name, values })
}

#[inline(always)]
pub(crate) fn begin_prepared(prepared: &mut Prepared, values: &[Value<'_>]) -> Token {
    // Decided when the caller is compiled.
    match *values {
        [Value::Unsigned(count)] => begin_counted(prepared, count),
        _ => begin_any(prepared, values),
    }
}

/// The usual range differs from the last only in its iteration. It may find the cache cold, so its
/// code is kept to a few lines.
#[inline(never)]
fn begin_counted(prepared: &mut Prepared, count: u64) -> Token {
    let begun = local::quickly(
        #[inline(always)]
        |Quick { stream, owner }| {
            let serial = stream.try_begin_prepared(prepared, &[Value::Unsigned(count)])?;
            Some(Token { owner: *owner, serial })
        },
    );
    begun.unwrap_or_else(|| begin_any(prepared, &[Value::Unsigned(count)]))
}

#[inline(never)]
fn begin_any(prepared: &mut Prepared, values: &[Value<'_>]) -> Token {
    let begun = local::quickly(|Quick { stream, owner }| {
        // A range that found no room has been counted, so it is not tried again.
        let serial = stream.begin_prepared(prepared, values);
        Some(serial.map_or(Token::default(), |serial| Token { owner: *owner, serial }))
    });
    begun.unwrap_or_else(|| begin_in_full(prepared, values))
}

#[cold]
#[inline(never)]
fn begin_in_full(prepared: &Prepared, values: &[Value<'_>]) -> Token {
    let begin = |event: &Event<'_>| begin(event.site, event.name, event.values, Origin::Marker);
    os::unnoticed(|| prepared.with_event(values, begin))
}

pub(crate) fn end_prepared(token: Token, prepared: &mut Prepared) {
    let ended = local::quickly(
        #[inline(always)]
        |quick| quick.stream_of(token)?.try_end_prepared(token.serial, prepared),
    );
    if ended.is_none() {
        end_any(token, prepared);
    }
}

#[inline(never)]
fn end_any(token: Token, prepared: &mut Prepared) {
    let ended = local::quickly(|quick| {
        quick.stream_of(token).map(|stream| stream.end_prepared(token.serial, prepared))
    });
    if ended.is_none() {
        end_in_full(token, prepared);
    }
}

#[cold]
#[inline(never)]
fn end_in_full(token: Token, prepared: &Prepared) {
    let note_all = |event: &Event<'_>| {
        for (key, value) in event.arguments() {
            note(token, key, *value);
        }
    };
    os::unnoticed(|| prepared.with_event(&[], note_all));
    end(token);
}
