//! What hosts do that Rust has no safe call for.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(crate) fn raise(signal: c_int) {
    // SAFETY: the call takes no pointer.
    unsafe { libc::raise(signal) };
}

pub(crate) fn on_signal(signal: c_int, handler: Option<extern "C" fn(c_int)>) {
    // SAFETY: the handler is a plain function, or the default action.
    unsafe {
        libc::signal(signal, handler.map_or(libc::SIG_DFL, |handler| handler as libc::sighandler_t))
    };
}

pub(crate) fn segfault() {
    // SAFETY: it is not: the fault is the point.
    unsafe { std::ptr::without_provenance_mut::<u8>(8).write_volatile(1) };
}

/// Runs `child` in a forked process, and returns its pid.
pub(crate) fn fork(child: impl FnOnce()) -> c_int {
    // SAFETY: the child only records, which is what is being tested, and exits.
    let pid = unsafe { libc::fork() };
    if pid == 0 {
        child();
        std::process::exit(0);
    }
    pid
}

/// A thread that may start or end beside a fork. One of `std` holds a lock at those moments, which
/// the child would wait for at its exit.
pub(crate) struct Thread(libc::pthread_t);

impl Thread {
    pub(crate) fn start<F: FnOnce() + Send + 'static>(work: F) -> Self {
        extern "C" fn run<F: FnOnce()>(work: *mut c_void) -> *mut c_void {
            // SAFETY: it is the box that `start` gave up.
            unsafe { Box::from_raw(work.cast::<F>())() };
            null_mut()
        }
        let (mut thread, work) = (0, Box::into_raw(Box::new(work)));
        // SAFETY: `run` is given the type that it expects.
        assert_eq!(unsafe { libc::pthread_create(&mut thread, null(), run::<F>, work.cast()) }, 0);
        Self(thread)
    }

    pub(crate) fn join(self) {
        // SAFETY: the thread is joined only here.
        assert_eq!(unsafe { libc::pthread_join(self.0, null_mut()) }, 0);
    }
}

pub(crate) fn wait_for_success(pid: c_int) {
    wait_for(pid, 0);
}

pub(crate) fn wait_for(pid: c_int, expected: c_int) {
    let mut status = -1;
    // SAFETY: the pointer is to a live integer.
    unsafe { libc::waitpid(pid, &mut status, 0) };
    assert_eq!(status, expected, "the child's status");
}

pub(crate) fn close_descriptors_from(first: c_int) {
    // SAFETY: nothing of this program's uses them again. Daemons do this.
    (first..256).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
}

pub(crate) fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the handler is a plain function.
    unsafe { libc::atexit(handler) };
}

/// Has `SIGALRM` sent every 50 microseconds, or no longer.
pub(crate) fn rapid_alarms(is_on: bool) {
    // SAFETY: the call takes no pointer.
    unsafe { ualarm(if is_on { 50 } else { 0 }, 50) };
}

unsafe extern "C" {
    fn ualarm(first: u32, interval: u32) -> u32;
}

pub(crate) static MARKS_ALLOCATIONS: AtomicBool = AtomicBool::new(false);

#[global_allocator]
static ALLOCATOR: Marking = Marking;

struct Marking;

// SAFETY: it only forwards to the system's allocator.
unsafe impl GlobalAlloc for Marking {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if MARKS_ALLOCATIONS.load(Relaxed) {
            debugcaps::mark!(crate::MARKERS, "allocation", bytes = layout.size());
        }
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}
