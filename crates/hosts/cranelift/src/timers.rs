//! Cranelift's own pass timers as slices. They reach inside code generation, where no pass is public.

use cranelift_codegen::timing::{DefaultProfiler, Pass, Profiler, set_thread_profiler};
use debugcaps::backend::{self, Site};
use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

/// Records this thread's timers until it is dropped. The profiler that was set before still gets
/// every pass, and is put back.
pub(crate) struct Timers {
    previous: Rc<RefCell<Box<dyn Profiler>>>,
}

struct Recorder {
    previous: Rc<RefCell<Box<dyn Profiler>>>,
}

impl Timers {
    pub(crate) fn install() -> Self {
        let previous = Rc::new(RefCell::new(set_thread_profiler(Box::new(DefaultProfiler))));
        set_thread_profiler(Box::new(Recorder { previous: previous.clone() }));
        Self { previous }
    }
}

impl Drop for Timers {
    fn drop(&mut self) {
        set_thread_profiler(self.previous.replace(Box::new(DefaultProfiler)));
    }
}

impl Profiler for Recorder {
    fn start_pass(&self, pass: Pass) -> Box<dyn Any> {
        static TIMER: Site = Site::new("debugcaps_cranelift", "timer", &[]);
        let slice = backend::range(&TIMER, Some(pass.description()), &[]);
        Box::new((self.previous.borrow().start_pass(pass), slice))
    }
}
