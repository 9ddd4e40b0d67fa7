//! Runs the recorder's own `lifecycle.rs` in every order that threads and weak memory allow.

#[path = "../../crates/core/src/recorder/lifecycle.rs"]
mod lifecycle;

use lifecycle::{Lifecycle, Process};
use loom::sync::Mutex;
use loom::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::ops::DerefMut;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Session {
    WholeRun(u32),
    Capture(u32),
}

/// What `current.rs` and `start.rs` keep in statics, and a log of sessions.
#[derive(Default)]
struct Model {
    lifecycle: Mutex<Lifecycle<Session>>,
    last_id: AtomicU32,
    published: AtomicU32,
    /// The switch, as a capture has set it.
    is_overridden: AtomicBool,
    /// Not loom's: keeping the log must not order the threads.
    opened: std::sync::Mutex<Vec<Session>>,
    finished: std::sync::Mutex<Vec<Session>>,
}

impl Process for Model {
    type Session = Session;

    fn lock(&self) -> impl DerefMut<Target = Lifecycle<Session>> {
        self.lifecycle.lock().unwrap()
    }

    fn new_id(&self) -> u32 {
        self.last_id.fetch_add(1, Relaxed) + 1
    }

    fn publish(&self, id: u32) {
        self.published.store(id, Relaxed);
    }
}

impl Model {
    fn open(&self, session: Session) -> Session {
        self.opened.lock().unwrap().push(session);
        session
    }

    fn finish(&self, session: Option<Arc<Session>>) {
        self.finished.lock().unwrap().extend(session.as_deref());
    }

    /// An event of a switch that the environment has turned on, or not.
    fn event(&self, is_asked: bool) -> Option<Session> {
        // Loading a sink's library may reach a marker, which takes the lock.
        let prepare = || drop(self.lock());
        let open = |id, ()| self.open(Session::WholeRun(id));
        lifecycle::session_for_event(self, || is_asked, prepare, open).as_deref().copied()
    }

    fn start_capture(&self) -> Option<u32> {
        let open = |id| Ok::<_, ()>(self.open(Session::Capture(id)));
        lifecycle::start_capture(self, open, || self.is_overridden.store(true, Relaxed))?.ok()
    }

    fn end_capture(&self, id: u32) {
        self.finish(lifecycle::end_capture(self, id, || self.is_overridden.store(false, Relaxed)));
    }

    fn capture(&self) {
        self.start_capture().inspect(|&id| self.end_capture(id));
    }

    fn exit(&self) {
        let session = self.lock().exit(self);
        self.finish(session);
    }
}

/// Races `threads`. Whatever the order, the published id is then that of the running session, and
/// after the exit each session has been finished once.
fn race<const N: usize>(threads: [fn(&Model); N], check: fn(&Model)) {
    loom::model(move || {
        let model = Arc::new(Model::default());
        let spawn = |&thread: &fn(&Model)| {
            let model = Arc::clone(&model);
            loom::thread::spawn(move || thread(&model))
        };
        Vec::from_iter(threads.iter().map(spawn)).into_iter().for_each(|it| it.join().unwrap());
        let running = model.lock().session().map(|session| match **session {
            Session::WholeRun(id) | Session::Capture(id) => id,
        });
        assert_eq!(model.published.load(Relaxed), running.unwrap_or(0));
        check(&model);

        model.exit();
        let (opened, finished) = (model.opened.lock().unwrap(), model.finished.lock().unwrap());
        assert!(opened.len() == finished.len() && opened.iter().all(|it| finished.contains(it)));
    });
}

#[test]
fn first_events_share_one_session() {
    let event = |model: &Model| assert_eq!(model.event(true), Some(Session::WholeRun(1)));
    race([event; 3], |model| {
        assert_eq!(model.opened.lock().unwrap().len(), 1);
    });
}

#[test]
fn nothing_starts_after_the_exit() {
    race([|model| _ = model.event(true), Model::capture, Model::exit], |model| {
        assert!(model.lock().session().is_none() && model.start_capture().is_none());
    });
}

#[test]
fn a_thread_that_sees_a_captures_switch_finds_its_session() {
    let marker = |model: &Model| {
        if model.is_overridden.load(Relaxed) {
            assert_eq!(model.event(false), Some(Session::Capture(1)));
        }
    };
    race([marker, |model| _ = model.start_capture()], |_| {});
}

#[test]
fn rival_captures_and_late_events_leave_the_process_idle_and_its_switch_off() {
    race([Model::capture, Model::capture, |model| _ = model.event(false)], |model| {
        assert!(model.lock().session().is_none() && !model.is_overridden.load(Relaxed));
    });
}

#[test]
fn ending_a_capture_again_leaves_the_next_one_running() {
    let twice = |model: &Model| {
        model.capture();
        model.start_capture();
    };
    race([twice, |model| model.end_capture(1)], |model| {
        assert_eq!(model.lock().session().map(|it| **it), Some(Session::Capture(2)));
        assert!(model.is_overridden.load(Relaxed));
    });
}
