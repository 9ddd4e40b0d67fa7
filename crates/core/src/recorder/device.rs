//! Holds what is known of device work from its launch until its times arrive.
//!
//! It is written to the stream of whichever thread brings the times, so it takes no shared lock.

use super::local::{self, Quick};
use super::token::Token;
use debugcaps_trace::journal::{Deferred, Event};
use debugcaps_trace::{Site, Value};
use std::fmt;
use std::num::NonZero;
use std::ops::Range;
use std::time::Instant;

/// The default is work that is not recorded.
#[derive(Default)]
pub(crate) struct Launched(Option<Work>);

struct Work {
    session: NonZero<u32>,
    event: Deferred,
}

impl Launched {
    #[inline(always)]
    pub(crate) fn new(site: &'static Site, name: Option<&str>, values: &[Value<'_>]) -> Self {
        // Decided when the call site is compiled.
        match (name, values) {
            (None, []) => {
                Self(await_work().map(|session| Work { session, event: Deferred::plain(site) }))
            }
            _ => Self::any(site, name, values),
        }
    }

    #[inline(never)]
    fn any(site: &'static Site, name: Option<&str>, values: &[Value<'_>]) -> Self {
        let event = Event { site, name, values };
        Self(await_work().map(|session| Work { session, event: Deferred::new(&event) }))
    }

    #[inline(always)]
    pub(crate) fn is_on(&self) -> bool {
        self.0.is_some()
    }

    #[inline(always)]
    pub(crate) fn finish(&self, track: &str, when: Range<Instant>, launch: Token) {
        if let Some(work) = &self.0 {
            work.write(track, when, launch);
        }
    }
}

/// Counts one more launch, and returns the id of the session that waits for it.
#[inline(never)]
fn await_work() -> Option<NonZero<u32>> {
    #[cold]
    fn slowly() -> Option<u32> {
        local::with(|local| {
            let id = local.start()?.id;
            // A session with no journal has no stream. No other sink can be told of the past.
            local.stream_in(id)?.await_device();
            Some(id)
        })
    }
    let id = local::quickly(|Quick { stream, owner }| {
        stream.await_device();
        Some(owner.session())
    });
    NonZero::new(id.or_else(slowly)?)
}

impl Work {
    fn write(&self, track: &str, when: Range<Instant>, launch: Token) {
        let id = self.session.get();
        let launch = launch.range_in(id).unwrap_or_default();
        let written = local::quickly(|Quick { stream, owner }| {
            (owner.session() == id).then(|| stream.device(&self.event, track, &when, launch))
        });
        if written.is_none() {
            local::with(|local| {
                local.stream_in(id).map(|stream| stream.device(&self.event, track, &when, launch))
            });
        }
    }
}

impl fmt::Debug for Launched {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Launched").field("is_on", &self.is_on()).finish()
    }
}
