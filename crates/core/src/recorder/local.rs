//! Each thread's view of the current session.

use super::lane::Lane;
use super::session::Session;
use super::token::{Origin, Owner, Token};
use super::{current, start};
use crate::os::{self, ThreadEnd};
use debugcaps_trace::journal::Stream;
use debugcaps_trace::journal::host::lock;
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering, compiler_fence};

thread_local! {
    /// It has no destructor, so markers still work in the destructors of other thread-locals.
    /// [`THREAD_END`] empties it after those.
    static LOCAL: RefCell<ManuallyDrop<Local>> = const { RefCell::new(ManuallyDrop::new(Local::empty())) };
}

/// Passes the thread's stream on, so that the journal grows with events and not with threads.
static THREAD_END: ThreadEnd = ThreadEnd::new({
    extern "C" fn thread_ends(_: *mut std::ffi::c_void) {
        with(|local| {
            local.leave();
            local.is_ending = true;
        });
    }
    thread_ends
});

/// The calling thread's stream, in a running session that has no other sink.
pub(super) struct Quick<'a> {
    pub(super) stream: &'a mut Stream,
    /// A reference, so that it takes no register until it is wanted.
    pub(super) owner: &'a Owner,
}

impl<'a> Quick<'a> {
    #[inline(always)]
    pub(super) fn stream_of(self, token: Token) -> Option<&'a mut Stream> {
        (token.owner == *self.owner).then_some(self.stream)
    }
}

/// Runs `action` if the thread has such a stream. After `None`, the caller goes by [`with`].
#[inline(always)]
pub(super) fn quickly<T>(action: impl FnOnce(Quick<'_>) -> Option<T>) -> Option<T> {
    borrowing(
        #[inline(always)]
        |Local { watched, lane, .. }| {
            // One load says that the session still runs, and that this is no forked child.
            if (*watched)?.load(Ordering::Relaxed) != lane.owner.session() {
                return None;
            }
            action(Quick { stream: lane.stream.as_mut()?, owner: &lane.owner })
        },
    )?
}

/// Runs `action`, unless this thread is already inside the recorder: then the event comes from a
/// signal handler, an allocator or a subscriber, and is counted as dropped.
#[inline(never)]
pub(super) fn with<T: Default>(action: impl FnOnce(&mut Local) -> T) -> T {
    let attempt = borrowing(|local| {
        os::unnoticed(|| {
            if local.process != os::process_identity() {
                local.start_over();
            }
            action(local)
        })
    });
    attempt.unwrap_or_else(|| {
        current::count_dropped();
        T::default()
    })
}

/// Runs `action` on the lane that the range of `token` is open on, if that is still recording.
pub(super) fn with_lane_of(token: Token, action: impl FnOnce(&mut Lane)) {
    with(|local| {
        if let Some(lane) = local.lane_of(token) {
            action(lane);
        } else if let Some(session) = local.session(token.owner.session()) {
            let mut shared = lock(&session.shared);
            if token.owner == shared.owner {
                action(&mut shared);
            }
        }
    });
}

#[inline(always)]
fn borrowing<T>(action: impl FnOnce(&mut Local) -> T) -> Option<T> {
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
    attempt.ok()?
}

#[repr(C)] // What every event reads comes first.
pub(super) struct Local {
    /// The published id of the session, once `lane` is fit for [`quickly`].
    watched: Option<&'static AtomicU32>,
    lane: Lane,
    session: Option<Arc<Session>>,
    /// The identity of the process that all this belongs to.
    process: u32,
    /// Whether `lane` knows the thread's name. A thread that only reports device work gets no track.
    has_track: bool,
    is_ending: bool,
}

impl Local {
    const fn empty() -> Self {
        Self {
            watched: None,
            lane: Lane::NONE,
            session: None,
            process: 0,
            has_track: false,
            is_ending: false,
        }
    }

    /// The thread's own lane, if the range of `token` is open on it. Its session may have ended:
    /// the range must still end in a profiler that keeps a stack.
    pub(super) fn lane_of(&mut self, token: Token) -> Option<&mut Lane> {
        Some(&mut self.lane).filter(|lane| lane.owner == token.owner)
    }

    /// The current session, which this starts if there is none.
    pub(super) fn start(&mut self) -> Option<&Session> {
        if !self.is_in(current::published().load(Ordering::Relaxed)) {
            self.leave();
            self.join(start::session_for_event());
        }
        self.session.as_deref()
    }

    /// The session `id`, if it is the current one.
    pub(super) fn session(&mut self, id: u32) -> Option<&Session> {
        if id != current::published().load(Ordering::Relaxed) {
            return None;
        }
        if !self.is_in(id) {
            self.leave();
            let session = current::lock().session().cloned();
            self.join(session);
        }
        self.session.as_deref().filter(|session| session.id == id)
    }

    /// The thread takes a lane, and gets a track, at its first event in a session.
    pub(super) fn own_lane(&mut self) -> Option<(&mut Lane, &Session)> {
        self.start()?;
        self.take_lane();
        let session = self.session.as_deref()?;
        if !std::mem::replace(&mut self.has_track, true) {
            if let Some(stream) = &mut self.lane.stream {
                stream.start_thread(os::thread_id(), &os::thread_name(self.is_ending));
            }
            if session.sinks(Origin::Marker).next().is_none() {
                self.watched = Some(current::published());
            }
        }
        Some((&mut self.lane, session))
    }

    /// A stream of the session `id` for what belongs to no thread.
    pub(super) fn stream_in(&mut self, id: u32) -> Option<&mut Stream> {
        self.session(id)?;
        self.take_lane();
        self.lane.stream.as_mut()
    }

    #[cold]
    pub(super) fn leave(&mut self) {
        let (process, is_ending) = (self.process, self.is_ending);
        let left = std::mem::replace(self, Self { process, is_ending, ..Self::empty() });
        if let Some(session) = left.session {
            session.give_back(left.lane);
        }
    }

    fn is_in(&self, id: u32) -> bool {
        self.session.as_ref().is_some_and(|session| session.id == id)
    }

    fn join(&mut self, session: Option<Arc<Session>>) {
        if session.is_some() {
            THREAD_END.watch();
        }
        self.session = session;
    }

    fn take_lane(&mut self) {
        if let (Some(session), Owner::NONE) = (&self.session, self.lane.owner) {
            self.lane = session.new_lane();
        }
    }

    /// A forked child has none of the parent's mappings to unmap, and none of its ranges to end.
    #[cold]
    fn start_over(&mut self) {
        let fresh =
            Self { process: os::process_identity(), is_ending: self.is_ending, ..Self::empty() };
        let inherited = std::mem::replace(self, fresh);
        if let Some(session) = inherited.session {
            session.abandon(inherited.lane);
        }
    }
}
