//! What the macros and guards call.
//!
//! Each first tries the calling thread's own stream, which is all there is to do where the journal
//! is the only sink. The rest is out of line.

use super::local::{self, Quick};
use super::token::{Origin, Token};
use super::{current, exit, hooks, metadata};
use debugcaps_trace::journal::{Event, Stream};
use debugcaps_trace::{Site, Value};

#[inline(always)]
pub(crate) fn begin(
    site: &'static Site,
    name: Option<&str>,
    values: &[Value<'_>],
    origin: Origin,
) -> Token {
    // Decided when the call site is compiled.
    match (name, values) {
        (None, []) => begin_plain(site, origin),
        (Some(name), []) => begin_named(site, name, origin),
        _ => begin_any(site, name, values, origin),
    }
}

#[inline(never)]
fn begin_plain(site: &'static Site, origin: Origin) -> Token {
    begin_here(|| Event { site, name: None, values: &[] }, origin)
}

#[inline(never)]
fn begin_named(site: &'static Site, name: &str, origin: Origin) -> Token {
    begin_here(|| Event { site, name: Some(name), values: &[] }, origin)
}

#[inline(never)]
fn begin_any(
    site: &'static Site,
    name: Option<&str>,
    values: &[Value<'_>],
    origin: Origin,
) -> Token {
    begin_here(|| Event { site, name, values }, origin)
}

/// The event is a closure so that each caller gets its own copy of the thread-local's access, in
/// which what it leaves out is a constant.
#[inline(always)]
fn begin_here<'a>(event: impl Fn() -> Event<'a>, origin: Origin) -> Token {
    let begun = local::quickly(
        #[inline(always)]
        |Quick { stream, owner, .. }| Some(Token { owner, serial: stream.try_begin(&event())? }),
    );
    let Event { site, name, values } = event();
    match begun {
        Some(token) => token,
        None if name.is_none() && values.is_empty() => begin_plain_slowly(site, origin),
        None => begin_slowly(site, name, values, origin),
    }
}

/// Its arguments fit in registers, so the quick path needs no frame.
#[cold]
#[inline(never)]
fn begin_plain_slowly(site: &'static Site, origin: Origin) -> Token {
    begin_slowly(site, None, &[], origin)
}

#[cold]
#[inline(never)]
fn begin_slowly(
    site: &'static Site,
    name: Option<&str>,
    values: &[Value<'_>],
    origin: Origin,
) -> Token {
    let event = Event { site, name, values };
    local::with(|local| {
        let (lane, session) = local.own_lane()?;
        Some(lane.begin(&event, session.open_in_sinks(&event, origin, false)))
    })
    .unwrap_or_default()
}

#[inline(never)]
pub(crate) fn end(token: Token) {
    #[cold]
    #[inline(never)]
    fn end_slowly(token: Token) {
        local::with(|local| local.lane_of(token).map(|lane| lane.end(token.serial)));
    }
    let ended = local::quickly(
        #[inline(always)]
        |quick| quick.stream_of(token)?.try_end(token.serial),
    );
    if ended.is_none() {
        end_slowly(token);
    }
}

pub(crate) fn begin_async(site: &'static Site, name: Option<&str>, values: &[Value<'_>]) -> Token {
    local::with(|local| Some(local.start()?.begin_async(&Event { site, name, values })))
        .unwrap_or_default()
}

pub(crate) fn end_async(token: Token) {
    local::with(|local| {
        local.session(token.owner.session()).map(|session| session.end_async(token))
    });
}

pub(crate) fn mark(site: &'static Site, name: Option<&str>, values: &[Value<'_>], origin: Origin) {
    instant(&Event { site, name, values }, origin, Stream::mark);
}

pub(crate) fn counter(site: &'static Site, name: Option<&str>, value: Value<'_>) {
    instant(&Event { site, name, values: &[value] }, Origin::Marker, Stream::counter);
}

fn instant(event: &Event<'_>, origin: Origin, write: fn(&mut Stream, &Event<'_>)) {
    let written = local::quickly(|quick| {
        write(quick.stream, event);
        Some(())
    });
    if written.is_none() {
        local::with(|local| {
            let Some((lane, session)) = local.own_lane() else { return };
            if let Some(stream) = &mut lane.stream {
                write(stream, event);
            }
            for sink in session.sinks(origin) {
                sink.instant(event);
            }
        });
    }
}

pub(crate) fn note(token: Token, key: &str, value: Value<'_>) {
    let note = |stream: &mut Stream| stream.note(token.serial, key, &value);
    if local::quickly(|quick| quick.stream_of(token).map(note)).is_none() {
        local::with_lane_of(token, |lane| lane.note(token.serial, key, &value));
    }
}

pub(crate) fn link(token: Token) {
    add_to_range(token, |stream| _ = stream.link(token.serial));
}

pub(crate) fn follow(token: Token, cause: Token) {
    if let Some(cause) = cause.range_in(token.owner.session()) {
        add_to_range(token, |stream| stream.follow(token.serial, cause));
    }
}

#[inline(always)]
fn add_to_range(token: Token, add: impl Fn(&mut Stream)) {
    if local::quickly(|quick| quick.stream_of(token).map(&add)).is_none() {
        local::with_lane_of(token, |lane| _ = lane.stream.as_mut().map(add));
    }
}

pub(crate) fn set_metadata(key: &str, value: Value<'_>) {
    local::with(|_| {
        // Held throughout, so that a session which is starting misses nothing.
        let lifecycle = current::lock();
        if let Some(chrome) = lifecycle.session().and_then(|session| session.chrome.as_ref()) {
            chrome.metadata(key, &value);
        }
        metadata::set(key, value);
    });
}

pub(crate) fn at_exit(hook: fn()) {
    local::with(|_| {
        hooks::watch_exit();
        exit::add_hook(hook);
    });
}
