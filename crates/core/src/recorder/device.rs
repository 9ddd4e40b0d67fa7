//! Holds what is known of device work from its launch until its times arrive.
//!
//! It is written to the stream of whichever thread brings the times, so it takes no shared lock.

use super::local::{self, Quick};
use super::session::Session;
use super::token::Token;
use debugcaps_trace::journal::{Deferred, Event, Stream};
use debugcaps_trace::{Site, Value};
use std::fmt;
use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// The default is work that is not recorded.
#[derive(Default)]
pub(crate) struct Launched(Option<Work>);

struct Work {
    session: NonZero<u32>,
    event: Deferred,
}

impl Launched {
    pub(crate) fn new(site: &'static Site, name: Option<&str>, values: &[Value<'_>]) -> Self {
        let awaiting = |session: &Session| {
            // No other sink can be told of something that happened earlier.
            session.chrome.as_ref()?;
            session.awaited.fetch_add(1, Relaxed);
            NonZero::new(session.id)
        };
        let session = local::quickly(|quick| awaiting(quick.session.as_deref()?))
            .or_else(|| local::with(|local| awaiting(local.start()?)));
        Self(
            session.map(|session| Work {
                session,
                event: Deferred::new(&Event { site, name, values }),
            }),
        )
    }

    #[inline(always)]
    pub(crate) fn is_on(&self) -> bool {
        self.0.is_some()
    }

    #[inline(always)]
    pub(crate) fn finish(self, track: &str, when: Range<Instant>, launch: Token) {
        if let Some(work) = &self.0 {
            work.write(track, when, launch);
        }
    }
}

impl Work {
    fn write(&self, track: &str, when: Range<Instant>, launch: Token) {
        let id = self.session.get();
        let write = |stream: &mut Stream, session: &Session| {
            stream.device(
                &self.event,
                track,
                when.clone(),
                launch.range_in(id).unwrap_or_default(),
            );
            session.awaited.fetch_sub(1, Relaxed)
        };
        let written = local::quickly(|Quick { stream, session, .. }| {
            Some(write(stream, session.as_deref().filter(|session| session.id == id)?))
        });
        if written.is_none() {
            local::with(|local| {
                local.stream_in(id).map(|(stream, session)| write(stream, session))
            });
        }
    }
}

impl fmt::Debug for Launched {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Launched").field("is_on", &self.is_on()).finish()
    }
}
