//! What the macros and guards call.
//!
//! Each first tries the calling thread's own stream, which is all there is to do where the journal
//! is the only sink. The rest is out of line.

use super::local::{self, Quick};
use super::token::{Origin, Token};
use super::{current, exit, hooks, metadata};
use debugcaps_trace::journal::{Arguments, Event, Stream};
use debugcaps_trace::{Layout, Point, Site, Split, Value};

const NO_VALUES: &[Value<'_>] = &[];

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
    /// Its arguments fit in registers, so the quick path needs no frame.
    #[cold]
    #[inline(never)]
    fn slowly(site: &'static Site, origin: Origin) -> Token {
        begin_slowly(site, None, &[], origin)
    }
    match try_begin(site, || None, NO_VALUES) {
        Some(token) => token,
        None => slowly(site, origin),
    }
}

#[inline(never)]
fn begin_named(site: &'static Site, name: &str, origin: Origin) -> Token {
    match try_begin(site, || Some(name), NO_VALUES) {
        Some(token) => token,
        None => begin_slowly(site, Some(name), &[], origin),
    }
}

#[inline(never)]
fn begin_any(
    site: &'static Site,
    name: Option<&str>,
    values: &[Value<'_>],
    origin: Origin,
) -> Token {
    match try_begin(site, move || name, values) {
        Some(token) => token,
        None => begin_slowly(site, name, values, origin),
    }
}

/// All sites with this many arguments share one copy of the code, whatever their types.
#[inline(always)]
pub(crate) fn begin_split<const N: usize>(
    site: &'static Site,
    name: Option<&str>,
    split: Split<'_, N>,
) -> Token {
    // They take the parts of a `Split`, which then travel in registers.
    #[inline(never)]
    fn numbers<const N: usize>(site: &'static Site, words: [u64; N], layout: Layout) -> Token {
        match try_begin(site, || None, Split { layout, words, text: None }) {
            Some(token) => token,
            None => begin_joined(site, &words, layout, None, None),
        }
    }
    #[inline(never)]
    fn with_text<const N: usize>(
        site: &'static Site,
        words: [u64; N],
        layout: Layout,
        text: &str,
    ) -> Token {
        match try_begin(site, || None, Split { layout, words, text: Some(text) }) {
            Some(token) => token,
            None => begin_joined(site, &words, layout, Some(text), None),
        }
    }
    #[inline(never)]
    fn named<const N: usize>(
        site: &'static Site,
        words: [u64; N],
        layout: Layout,
        name: &str,
        text: Option<&str>,
    ) -> Token {
        match try_begin(site, || Some(name), Split { layout, words, text }) {
            Some(token) => token,
            None => begin_joined(site, &words, layout, text, Some(name)),
        }
    }
    let Split { layout, words, text } = split;
    match (name, text) {
        (None, None) => numbers(site, words, layout),
        (None, Some(text)) => with_text(site, words, layout, text),
        (Some(name), _) => named(site, words, layout, name, text),
    }
}

#[cold]
#[inline(never)]
fn begin_joined(
    site: &'static Site,
    words: &[u64],
    layout: Layout,
    text: Option<&str>,
    name: Option<&str>,
) -> Token {
    // Before the site's first label is written, which states it.
    site.settle_layout(layout);
    begin_any(site, name, &layout.join(words, text)[..words.len()], Origin::Marker)
}

/// The name is a closure so that each caller gets its own copy of the thread-local's access. The
/// compiler inlines that only where it has one caller.
#[inline(always)]
fn try_begin<'a>(
    site: &'static Site,
    name: impl FnOnce() -> Option<&'a str>,
    arguments: impl Arguments,
) -> Option<Token> {
    local::quickly(
        #[inline(always)]
        |Quick { stream, owner, .. }| {
            let serial = stream.try_begin(site, name(), arguments)?;
            Some(Token { owner: *owner, serial })
        },
    )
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

pub(crate) fn point(
    point: Point,
    site: &'static Site,
    name: Option<&str>,
    values: &[Value<'_>],
    origin: Origin,
) {
    if local::quickly(|quick| quick.stream.try_point(point, site, name, values)).is_none() {
        point_slowly(point, &Event { site, name, values }, origin);
    }
}

/// For a point that has its site's name.
#[inline(never)]
pub(crate) fn point_split<const N: usize>(
    sort: Point,
    site: &'static Site,
    words: [u64; N],
    layout: Layout,
    text: Option<&str>,
) {
    let split = Split { layout, words, text };
    if local::quickly(move |quick| quick.stream.try_point(sort, site, None, split)).is_none() {
        point_joined(sort, site, &words, layout, text);
    }
}

#[cold]
#[inline(never)]
fn point_joined(
    sort: Point,
    site: &'static Site,
    words: &[u64],
    layout: Layout,
    text: Option<&str>,
) {
    site.settle_layout(layout);
    point(sort, site, None, &layout.join(words, text)[..words.len()], Origin::Marker);
}

#[cold]
#[inline(never)]
fn point_slowly(point: Point, event: &Event<'_>, origin: Origin) {
    local::with(|local| {
        let Some((lane, session)) = local.own_lane() else { return };
        if let Some(stream) = &mut lane.stream {
            stream.point(point, event);
        }
        for sink in session.sinks(origin) {
            sink.instant(event);
        }
    });
}

pub(crate) fn note(token: Token, key: &str, value: Value<'_>) {
    let note = |stream: &mut Stream| stream.note(token.serial, key, &value);
    if local::quickly(|quick| quick.stream_of(token).map(note)).is_none() {
        local::with_lane_of(token, |lane| lane.note(token.serial, key, &value));
    }
}

pub(crate) fn link(token: Token) {
    #[inline(never)]
    fn link_any(token: Token) {
        add_to_range(token, |stream| _ = stream.link(token.serial));
    }
    if local::quickly(|quick| quick.stream_of(token)?.try_link(token.serial)).is_none() {
        link_any(token);
    }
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
