//! Holds what is known of device work from its launch until its times arrive.

use super::{Token, local, lock};
use crate::backend::Site;
use crate::value::OwnedValue;
use crate::{ToValue, Value};
use debugcaps_trace::journal::{Event, RangeId};
use std::fmt;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// The default is work that is not recorded.
#[derive(Default)]
pub(crate) struct Launched(Option<Box<Work>>);

struct Work {
    /// Names only the session.
    session: Token,
    site: &'static Site,
    name: Option<String>,
    values: Vec<OwnedValue>,
}

impl Launched {
    pub(crate) fn new(site: &'static Site, name: Option<&str>, values: &[Value<'_>]) -> Self {
        local::with(|local| {
            // No other sink can be told of something that happened earlier.
            let session = local.start().filter(|session| session.chrome.is_some())?;
            session.awaited.fetch_add(1, Relaxed);
            Some(Self(Some(Box::new(Work {
                session: Token { owner: super::Owner::new(session.id, 0), serial: 0 },
                site,
                name: name.map(Into::into),
                values: values.iter().map(|&value| value.into()).collect(),
            }))))
        })
        .unwrap_or_default()
    }

    #[inline(always)]
    pub(crate) fn is_on(&self) -> bool {
        self.0.is_some()
    }

    #[inline(always)]
    pub(crate) fn finish(self, track: &str, when: Range<Instant>, launch: Token) {
        if let Some(work) = self.0 {
            work.write(track, when, launch);
        }
    }
}

impl Work {
    fn write(&self, track: &str, when: Range<Instant>, launch: Token) {
        // Ranges are numbered afresh in each session, so an older link would name a stranger.
        let is_ours = launch.is_on() && launch.owner.session() == self.session.owner.session();
        let launch = if is_ours { launch.range_id() } else { RangeId::default() };
        let values: Vec<_> = self.values.iter().map(ToValue::to_value).collect();
        let event = Event { site: self.site, name: self.name.as_deref(), values: &values };
        local::with(|local| {
            let session = local.session_of(self.session)?;
            // The shared lane, so that a driver's callback threads get no tracks of their own.
            lock(&session.shared).stream.as_mut()?.device(&event, track, when, launch);
            Some(session.awaited.fetch_sub(1, Relaxed))
        });
    }
}

impl fmt::Debug for Launched {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Launched").field("is_on", &self.is_on()).finish()
    }
}
