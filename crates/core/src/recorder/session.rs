//! One recording: its sinks, and the lanes on which ranges are open.

use super::chrome::ChromeSink;
use super::sinks::{OpenRange, Sink};
use super::{Origin, Owner, Token, lock};
use crate::Value;
use debugcaps_trace::journal::{Event, Stream};
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

/// How much of a range's number is its serial.
const SERIAL_BITS: u32 = 48;

pub(super) struct Session {
    pub(super) id: u32,
    pub(super) chrome: Option<ChromeSink>,
    /// The sinks that are told of each event as it happens.
    live: Vec<Box<dyn Sink>>,
    /// The lane of async ranges, which any thread may end.
    pub(super) shared: Mutex<Lane>,
    /// Device work whose times have not arrived.
    pub(super) awaited: AtomicU64,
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
            awaited: 0.into(),
            idle: Mutex::default(),
            lanes: 0.into(),
        };
        *lock(&session.shared) = session.new_lane();
        session
    }

    pub(super) fn sinks(&self, origin: Origin) -> impl Iterator<Item = &dyn Sink> {
        self.live.iter().map(Box::as_ref).filter(move |sink| sink.accepts(origin))
    }

    pub(super) fn take_lane(&self, tid: u64, name: &str) -> Lane {
        let mut lane = self.new_lane();
        lane.stream.iter_mut().for_each(|stream| stream.start_thread(tid, name));
        lane
    }

    pub(super) fn give_back(&self, mut lane: Lane) {
        // Innermost first, so that a profiler's stack stays balanced.
        while let Some((_, open)) = lane.live.pop_last() {
            open.into_iter().for_each(OpenRange::end);
        }
        if let Some(mut stream) = lane.stream {
            stream.end_thread();
            lock(&self.idle).push(stream);
        }
    }

    pub(super) fn begin_async(&self, event: &Event<'_>) -> Token {
        // Sinks run other people's code, so the lock is not held over them.
        let open = open_in(self.sinks(Origin::Marker), event, true);
        lock(&self.shared).begin(event, open)
    }

    pub(super) fn end_async(&self, token: Token) {
        let open = lock(&self.shared).take(token.serial);
        open.into_iter().for_each(OpenRange::end);
    }

    /// Begins an async range in the journal alone, and returns a number for it that is not 0.
    #[inline]
    pub(super) fn begin_numbered(&self, event: &Event<'_>) -> Option<u64> {
        let mut lane = lock(&self.shared);
        // With the session in it, so that a forked child cannot mistake its parent's for its own.
        let number = u64::from(self.id) << SERIAL_BITS | lane.stream.as_mut()?.begin(event)?;
        lane.numbered.insert(number);
        Some(number)
    }

    /// A number that names no open range is ignored.
    #[inline]
    pub(super) fn end_numbered(&self, number: u64) {
        let mut lane = lock(&self.shared);
        if lane.numbered.remove(&number) {
            lane.stream.iter_mut().for_each(|stream| stream.end(number % (1 << SERIAL_BITS)));
        }
    }

    fn new_lane(&self) -> Lane {
        let stream = self.chrome.as_ref().map(|chrome| {
            let reused = lock(&self.idle).pop();
            reused.unwrap_or_else(|| chrome.journal.stream())
        });
        let number =
            stream.as_ref().map_or_else(|| self.lanes.fetch_add(1, Relaxed) + 1, Stream::id);
        Lane { owner: Owner::new(self.id, number), stream, ..Lane::NONE }
    }
}

/// What each live sink keeps for one range.
type Opened = Vec<Box<dyn OpenRange>>;

pub(super) fn open_in<'a>(
    sinks: impl Iterator<Item = &'a dyn Sink>,
    event: &Event<'_>,
    is_async: bool,
) -> Opened {
    sinks.filter_map(|sink| sink.begin(event, is_async)).collect()
}

/// The open ranges of one thread, or the async ones.
pub(super) struct Lane {
    pub(super) owner: Owner,
    pub(super) stream: Option<Stream>,
    live: BTreeMap<u64, Opened>,
    /// Numbers ranges when there is no stream to.
    last_serial: u64,
    /// The open ranges that have a number in place of a guard.
    numbered: FxHashSet<u64>,
}

impl Lane {
    pub(super) const NONE: Self = Self {
        owner: Owner::NONE,
        stream: None,
        live: BTreeMap::new(),
        last_serial: 0,
        numbered: FxHashSet::with_hasher(FxBuildHasher),
    };

    /// The live sinks have been told already, so that their time is not charged to the range.
    pub(super) fn begin(&mut self, event: &Event<'_>, open: Opened) -> Token {
        self.last_serial += 1;
        let Some(serial) =
            self.stream.as_mut().map_or(Some(self.last_serial), |stream| stream.begin(event))
        else {
            open.into_iter().for_each(OpenRange::end);
            return Token::default();
        };
        if !open.is_empty() {
            self.live.insert(serial, open);
        }
        Token { owner: self.owner, serial }
    }

    pub(super) fn end(&mut self, serial: u64) {
        self.take(serial).into_iter().for_each(OpenRange::end);
    }

    pub(super) fn note(&mut self, serial: u64, key: &str, value: &Value<'_>) {
        self.stream.iter_mut().for_each(|stream| stream.note(serial, key, value));
        self.live.get_mut(&serial).into_iter().flatten().for_each(|open| open.note(key, value));
    }

    /// Ends a range in the journal, and leaves it to the caller to end it in the live sinks.
    fn take(&mut self, serial: u64) -> Opened {
        self.stream.iter_mut().for_each(|stream| stream.end(serial));
        self.live.remove(&serial).unwrap_or_default()
    }
}
