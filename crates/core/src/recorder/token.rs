//! What a guard holds, and what an event says of itself.

use debugcaps_trace::journal::RangeId;

/// Names an open range. The default names none.
///
/// Two words, so that it is returned in registers.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Token {
    pub(super) owner: Owner,
    pub(super) serial: u64,
}

/// A session's id in the low half, which every event compares, and one of its streams in the high half.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Owner(u64);

impl Owner {
    pub(super) const NONE: Self = Self(0);

    pub(super) fn new(session: u32, stream: u32) -> Self {
        Self(u64::from(stream) << 32 | u64::from(session))
    }

    #[inline(always)]
    pub(super) fn session(self) -> u32 {
        self.0 as u32
    }
}

impl Token {
    #[inline(always)]
    pub(crate) fn is_on(self) -> bool {
        self.serial != 0
    }

    /// How the journal of `session` knows it. Ranges are numbered afresh in each session, so one of
    /// another would name a stranger.
    #[inline]
    pub(super) fn range_in(self, session: u32) -> Option<RangeId> {
        let range = RangeId { stream: (self.owner.0 >> 32) as u32, serial: self.serial };
        (self.is_on() && self.owner.session() == session).then_some(range)
    }
}

/// Where an event came from, so that it is never sent back there.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Marker,
    Tracing,
}
