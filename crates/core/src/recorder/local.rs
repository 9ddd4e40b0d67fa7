//! Each thread's view of the current session.

use super::lifecycle::{self, Start};
use super::session::{Lane, Session, open_in};
use super::{Origin, Owner, Token, lock, os};
use debugcaps_trace::journal::{Event, keeping_errno};
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering, compiler_fence};

thread_local! {
    /// It has no destructor, so markers still work in the destructors of other thread-locals.
    /// [`thread_ends`] empties it after those.
    static LOCAL: RefCell<ManuallyDrop<Local>> = const { RefCell::new(ManuallyDrop::new(Local::EMPTY)) };
}

/// Events that arrived while their thread was inside the recorder: from a signal handler, an
/// allocator or a subscriber.
pub(super) static REENTERED: AtomicU64 = AtomicU64::new(0);

/// Runs `action`, unless this thread is already inside the recorder.
#[inline]
pub(super) fn with<T: Default>(action: impl FnOnce(&mut Local) -> T) -> T {
    keeping_errno(|| with_hot(action))
}

/// As [`with`], for an action that keeps `errno` itself when it leaves its fast path.
#[inline(always)]
pub(super) fn with_hot<T: Default>(action: impl FnOnce(&mut Local) -> T) -> T {
    let attempt = LOCAL.try_with(
        #[inline(always)]
        |local| {
            let mut local = local.try_borrow_mut().ok()?;
            // A signal handler must see the borrow for as long as we use it.
            compiler_fence(Ordering::SeqCst);
            let result = action(&mut local);
            compiler_fence(Ordering::SeqCst);
            Some(result)
        },
    );
    attempt.ok().flatten().unwrap_or_else(|| {
        crate::os::seldom();
        REENTERED.fetch_add(1, Ordering::Relaxed);
        T::default()
    })
}

/// Passes the thread's stream on, so that the journal grows with events and not with threads.
pub(super) fn thread_ends() {
    with(|local| {
        local.leave();
        local.is_ending = true;
    });
}

/// For a forked child, which has none of the parent's mappings to unmap.
pub(super) fn forget() {
    with(|local| std::mem::forget(std::mem::replace(local, Local::EMPTY)));
}

pub(super) struct Local {
    /// The owner of `lane`, if the journal is its only sink. The hot path checks nothing else.
    journal_only: Owner,
    lane: Lane,
    session: Option<Arc<Session>>,
    /// The value of `lifecycle::generation` when `session` was looked up.
    generation: u32,
    is_ending: bool,
}

impl Local {
    const EMPTY: Self = Self {
        journal_only: Owner::NONE,
        lane: Lane::NONE,
        session: None,
        generation: 0,
        is_ending: false,
    };

    #[inline(always)]
    pub(super) fn begin(&mut self, event: &Event<'_>, origin: Origin) -> Token {
        match &mut self.lane.stream {
            Some(stream) if self.journal_only.session() == lifecycle::generation() => {
                Token { owner: self.journal_only, serial: stream.begin(event).unwrap_or(0) }
            }
            _ => self.begin_slowly(*event, origin),
        }
    }

    #[cold]
    fn begin_slowly(&mut self, event: Event<'_>, origin: Origin) -> Token {
        keeping_errno(|| {
            let Some((lane, session)) = self.own_lane() else { return Token::default() };
            lane.begin(&event, open_in(session.sinks(origin), &event, false))
        })
    }

    /// Writing to the journal of a session that has just ended is harmless, so that is not checked.
    #[inline(always)]
    pub(super) fn end(&mut self, token: Token) {
        match &mut self.lane.stream {
            Some(stream) if token.owner == self.journal_only => stream.end(token.serial),
            _ => self.end_slowly(token),
        }
    }

    #[cold]
    fn end_slowly(&mut self, token: Token) {
        if token.owner == self.lane.owner {
            keeping_errno(|| self.lane.end(token.serial));
        }
    }

    pub(super) fn mark(&mut self, event: &Event<'_>, origin: Origin) {
        if let Some((lane, session)) = self.own_lane() {
            lane.stream.iter_mut().for_each(|stream| stream.mark(event));
            session.sinks(origin).for_each(|sink| sink.instant(event));
        }
    }

    pub(super) fn counter(&mut self, event: &Event<'_>) {
        if let Some((lane, session)) = self.own_lane() {
            lane.stream.iter_mut().for_each(|stream| stream.counter(event));
            session.sinks(Origin::Marker).for_each(|sink| sink.instant(event));
        }
    }

    /// Runs `action` on the lane that the range of `token` is open on, if that is still recording.
    pub(super) fn with_lane_of<T>(&mut self, token: Token, action: impl FnOnce(&mut Lane) -> T) {
        if token.owner == self.lane.owner {
            action(&mut self.lane);
        } else if let Some(session) = self.session_of(token) {
            let mut shared = lock(&session.shared);
            if token.owner == shared.owner {
                action(&mut shared);
            }
        }
    }

    /// The current session, which this starts if there is none.
    pub(super) fn start(&mut self) -> Option<&Session> {
        self.refresh(Start::IfNeeded);
        self.session.as_deref()
    }

    /// The session of `token`, if it is the current one.
    pub(super) fn session_of(&mut self, token: Token) -> Option<&Session> {
        if token.owner.session() != lifecycle::generation() {
            return None;
        }
        self.refresh(Start::Never);
        self.session.as_deref().filter(|session| session.id == token.owner.session())
    }

    /// The thread takes a lane at its first event in a session.
    #[inline]
    pub(super) fn own_lane(&mut self) -> Option<(&mut Lane, &Session)> {
        self.refresh(Start::IfNeeded);
        let session = self.session.as_deref()?;
        if self.lane.owner == Owner::NONE {
            self.lane = session.take_lane(os::thread_id(), &os::thread_name(self.is_ending));
            if session.sinks(Origin::Marker).next().is_none() {
                self.journal_only = self.lane.owner;
            }
        }
        Some((&mut self.lane, session))
    }

    #[inline]
    fn refresh(&mut self, start: Start) {
        if self.generation != lifecycle::generation() {
            self.leave();
            (self.generation, self.session) = lifecycle::current(start);
            os::watch_thread_end();
        }
    }

    #[cold]
    pub(super) fn leave(&mut self) {
        let left = std::mem::replace(self, Self { is_ending: self.is_ending, ..Self::EMPTY });
        if let Some(session) = left.session {
            session.give_back(left.lane);
        }
    }
}
