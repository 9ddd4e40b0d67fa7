//! One recording: its sinks, and the lanes that no thread holds.

use super::chrome::ChromeSink;
use super::lane::{Lane, Opened};
use super::sinks::Sink;
use super::token::{Origin, Owner, Token};
use crate::os::{self, PerProcess};
use debugcaps_trace::journal::host::lock;
use debugcaps_trace::journal::{Event, Stream};
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

pub(super) struct Session {
    pub(super) id: u32,
    pub(super) chrome: Option<ChromeSink>,
    /// The sinks that are told of each event as it happens.
    live: Vec<Box<dyn Sink>>,
    /// The lane of async ranges, which any thread may end.
    pub(super) shared: Mutex<Lane>,
    /// The streams of threads that have ended.
    idle: Mutex<Vec<Stream>>,
    /// Numbers lanes when there is no journal to.
    lanes: AtomicU32,
}

impl Session {
    pub(super) fn new(id: u32, chrome: Option<ChromeSink>, live: Vec<Box<dyn Sink>>) -> Self {
        let session = Self {
            id,
            chrome,
            live,
            shared: Lane::NONE.into(),
            idle: Mutex::default(),
            lanes: 0.into(),
        };
        *lock(&session.shared) = session.new_lane();
        session
    }

    pub(super) fn sinks(&self, origin: Origin) -> impl Iterator<Item = &dyn Sink> {
        self.live.iter().map(Box::as_ref).filter(move |sink| sink.accepts(origin))
    }

    pub(super) fn open_in_sinks(
        &self,
        event: &Event<'_>,
        origin: Origin,
        is_async: bool,
    ) -> Opened {
        Opened(self.sinks(origin).filter_map(|sink| sink.begin(event, is_async)).collect())
    }

    pub(super) fn new_lane(&self) -> Lane {
        let stream = self.chrome.as_ref().map(|chrome| {
            let reused = lock(&self.idle).pop();
            reused.unwrap_or_else(|| chrome.journal.stream())
        });
        let number =
            stream.as_ref().map_or_else(|| self.lanes.fetch_add(1, Relaxed) + 1, Stream::id);
        Lane::new(Owner::new(self.id, number), stream)
    }

    pub(super) fn give_back(&self, lane: Lane) {
        if let Some(stream) = lane.close() {
            lock(&self.idle).push(stream);
        }
    }

    /// Keeps a forked parent's session and lane from ever being used or dropped.
    pub(super) fn abandon(self: Arc<Self>, lane: Lane) {
        static ABANDONED: PerProcess<Vec<(Arc<Session>, Lane)>> = PerProcess::new(|_| Vec::new());
        ABANDONED.lock().push((self, lane));
    }

    pub(super) fn begin_async(&self, event: &Event<'_>) -> Token {
        // Sinks run other people's code, so the lock is not held over them.
        let open = self.open_in_sinks(event, Origin::Marker, true);
        lock(&self.shared).begin(event, open)
    }

    pub(super) fn end_async(&self, token: Token) {
        let open = lock(&self.shared).take(token.serial);
        open.end();
    }

    /// Returns the trace's path, if the session has a journal.
    pub(super) fn finish(&self, is_exit: bool) -> Option<io::Result<PathBuf>> {
        os::writing(|| {
            for sink in &self.live {
                sink.finish();
            }
            let chrome = self.chrome.as_ref()?;
            chrome.journal.count_dropped(os::wiped().reentered.swap(0, Relaxed));
            chrome.journal.count_dropped(chrome.journal.awaited());
            Some(chrome.finish(is_exit))
        })
    }
}
