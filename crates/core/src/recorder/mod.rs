//! The recorder: takes events from call sites to the sinks.
//!
//! A process has at most one [`Session`] at a time, which `lifecycle` starts and ends. Each thread
//! keeps its own view of it in `local`, so that an event takes no lock.

mod chrome;
mod destination;
mod device;
pub mod launcher;
mod lifecycle;
mod local;
mod os;
mod run;
mod session;
mod sinks;

pub(crate) use device::Launched;
pub(crate) use lifecycle::{
    at_exit, finish_capture, is_recording, is_wanted, metadata, start_capture,
};

use crate::Value;
use crate::backend::Site;
use debugcaps_trace::journal::{Event, RangeId};
use std::sync::Once;

/// Names an open range. The default names none.
///
/// Two words, so that it is returned in registers.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Token {
    owner: Owner,
    serial: u64,
}

/// A session's id in the high half, and one of its streams in the low half.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Owner(u64);

impl Owner {
    const NONE: Self = Self(0);

    fn new(session: u32, stream: u32) -> Self {
        Self(u64::from(session) << 32 | u64::from(stream))
    }

    #[inline(always)]
    fn session(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

impl Token {
    #[inline(always)]
    pub(crate) fn is_on(self) -> bool {
        self.serial != 0
    }

    fn range_id(self) -> RangeId {
        RangeId { stream: self.owner.0 as u32, serial: self.serial }
    }
}

/// Where an event came from, so that it is never sent back there.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Marker,
    Tracing,
}

#[inline(always)]
pub(crate) fn begin(
    site: &'static Site,
    name: Option<&str>,
    values: &[Value<'_>],
    origin: Origin,
) -> Token {
    // Decided when the call site is compiled.
    if name.is_none() && values.is_empty() {
        begin_plain(site, origin)
    } else {
        begin_any(site, name, values, origin)
    }
}

#[inline(never)]
fn begin_plain(site: &'static Site, origin: Origin) -> Token {
    local::with_hot(
        #[inline(always)]
        |local| local.begin(&Event { site, name: None, values: &[] }, origin),
    )
}

#[inline(never)]
fn begin_any(
    site: &'static Site,
    name: Option<&str>,
    values: &[Value<'_>],
    origin: Origin,
) -> Token {
    local::with_hot(
        #[inline(always)]
        |local| local.begin(&Event { site, name, values }, origin),
    )
}

#[inline(never)]
pub(crate) fn end(token: Token) {
    local::with_hot(
        #[inline(always)]
        |local| local.end(token),
    );
}

pub(crate) fn begin_async(site: &'static Site, name: Option<&str>, values: &[Value<'_>]) -> Token {
    local::with(|local| {
        local.start().map(|session| session.begin_async(&Event { site, name, values }))
    })
    .unwrap_or_default()
}

pub(crate) fn end_async(token: Token) {
    local::with(|local| local.session_of(token).map(|session| session.end_async(token)));
}

pub(crate) fn mark(site: &'static Site, name: Option<&str>, values: &[Value<'_>], origin: Origin) {
    local::with(|local| local.mark(&Event { site, name, values }, origin));
}

pub(crate) fn counter(site: &'static Site, name: Option<&str>, value: Value<'_>) {
    local::with(|local| local.counter(&Event { site, name, values: &[value] }));
}

pub(crate) fn note(token: Token, key: &str, value: Value<'_>) {
    local::with(|local| {
        local.with_lane_of(token, |lane| lane.note(token.serial, key, &value));
    });
}

pub(crate) fn link(token: Token) {
    local::with(|local| {
        local.with_lane_of(token, |lane| {
            lane.stream.as_mut().map(|stream| stream.link(token.serial))
        });
    });
}

pub(crate) fn follow(token: Token, cause: Token) {
    if cause.is_on() && cause.owner.session() == token.owner.session() {
        local::with(|local| {
            local.with_lane_of(token, |lane| {
                lane.stream.as_mut().map(|it| it.follow(token.serial, cause.range_id()))
            });
        });
    }
}

pub(crate) fn record_panics() {
    static PANIC: Site = Site::new("debugcaps", "panic", &["message", "location"]);
    static HOOKED: Once = Once::new();
    // Changing the hook during a panic would itself panic.
    if std::thread::panicking() {
        return;
    }
    HOOKED.call_once(|| {
        let earlier = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if is_wanted() {
                let payload = panic.payload();
                let message = payload
                    .downcast_ref::<&str>()
                    .copied()
                    .or_else(|| payload.downcast_ref::<String>().map(String::as_str))
                    .unwrap_or("(a payload that is not text)");
                let location = panic.location().map(ToString::to_string).unwrap_or_default();
                mark(&PANIC, None, &[Value::Text(message), Value::Text(&location)], Origin::Marker);
            }
            earlier(panic);
        }));
    });
}

/// A poisoned lock is still usable: the recorder must not pass on another thread's panic.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
