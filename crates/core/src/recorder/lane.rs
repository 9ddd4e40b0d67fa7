//! The ranges that are open on one stream, with what the live sinks keep for each.

use super::sinks::OpenRange;
use super::token::{Owner, Token};
use debugcaps_trace::Value;
use debugcaps_trace::journal::{Event, Stream};
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::collections::BTreeMap;

/// How much of a range's number is its serial.
const SERIAL_BITS: u32 = 48;

/// What each live sink keeps for one range.
#[derive(Default)]
pub(super) struct Opened(pub(super) Vec<Box<dyn OpenRange>>);

impl Opened {
    pub(super) fn end(self) {
        for open in self.0 {
            open.end();
        }
    }
}

/// The open ranges of one thread, or the async ones.
#[repr(C)] // What every event reads comes first.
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
    pub(super) const NONE: Self = Self::new(Owner::NONE, None);

    pub(super) const fn new(owner: Owner, stream: Option<Stream>) -> Self {
        let numbered = FxHashSet::with_hasher(FxBuildHasher);
        Self { owner, stream, live: BTreeMap::new(), last_serial: 0, numbered }
    }

    /// The live sinks have been told already, so that their time is not charged to the range.
    pub(super) fn begin(&mut self, event: &Event<'_>, open: Opened) -> Token {
        self.last_serial += 1;
        let Some(serial) =
            self.stream.as_mut().map_or(Some(self.last_serial), |stream| stream.begin(event))
        else {
            open.end();
            return Token::default();
        };
        if !open.0.is_empty() {
            self.live.insert(serial, open);
        }
        Token { owner: self.owner, serial }
    }

    pub(super) fn end(&mut self, serial: u64) {
        self.take(serial).end();
    }

    /// Ends a range in the journal, and leaves it to the caller to end it in the live sinks.
    pub(super) fn take(&mut self, serial: u64) -> Opened {
        if let Some(stream) = &mut self.stream {
            stream.end(serial);
        }
        self.live.remove(&serial).unwrap_or_default()
    }

    pub(super) fn note(&mut self, serial: u64, key: &str, value: &Value<'_>) {
        if let Some(stream) = &mut self.stream {
            stream.note(serial, key, value);
        }
        for open in self.live.get_mut(&serial).into_iter().flat_map(|opened| &mut opened.0) {
            open.note(key, value);
        }
    }

    /// Begins a range in the journal alone, and returns a number for it that is not 0.
    pub(super) fn begin_numbered(&mut self, event: &Event<'_>) -> Option<u64> {
        // With the session in it, so that a forked child cannot mistake its parent's for its own.
        let number =
            u64::from(self.owner.session()) << SERIAL_BITS | self.stream.as_mut()?.begin(event)?;
        self.numbered.insert(number);
        Some(number)
    }

    /// A number that names no open range is ignored.
    pub(super) fn end_numbered(&mut self, number: u64) {
        if let (true, Some(stream)) = (self.numbered.remove(&number), &mut self.stream) {
            stream.end(number % (1 << SERIAL_BITS));
        }
    }

    /// Ends the thread's turn, and gives up its stream.
    pub(super) fn close(mut self) -> Option<Stream> {
        // Innermost first, so that a profiler's stack stays balanced.
        while let Some((_, open)) = self.live.pop_last() {
            open.end();
        }
        let mut stream = self.stream?;
        stream.end_thread();
        Some(stream)
    }
}
