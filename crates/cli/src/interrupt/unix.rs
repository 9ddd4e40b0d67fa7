//! The handler only notes the signal.
#![allow(unsafe_code)]

use libc::{SIG_DFL, SIG_IGN, SIGHUP, SIGINT, SIGTERM, c_int};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

static RECEIVED: AtomicI32 = AtomicI32::new(0);

/// From now on these signals are only noted.
pub(crate) fn catch() {
    extern "C" fn note(signal: c_int) {
        RECEIVED.store(signal, Relaxed);
    }
    handle(note as extern "C" fn(c_int) as libc::sighandler_t);
}

/// Lets them end the tool again.
pub(crate) fn release() {
    handle(SIG_DFL);
}

/// Makes a write past `ulimit -f` an error like any other.
pub(crate) fn survive_file_size_limit() {
    // Unlike ignoring the signal, a handler is not passed on to the programs that we start.
    extern "C" fn nothing(_: c_int) {}
    // SAFETY: the handler does nothing.
    unsafe {
        if libc::signal(libc::SIGXFSZ, SIG_IGN) != SIG_IGN {
            libc::signal(libc::SIGXFSZ, nothing as extern "C" fn(c_int) as libc::sighandler_t);
        }
    }
}

/// The latest signal since [`catch`].
pub(crate) fn received() -> Option<c_int> {
    Some(RECEIVED.load(Relaxed)).filter(|&signal| signal != 0)
}

/// Sends that signal to a child that has not been waited for.
pub(crate) fn pass_on(child: &std::process::Child) {
    // SAFETY: the child is not reaped yet, so its pid is its own.
    unsafe { libc::kill(child.id() as libc::pid_t, RECEIVED.load(Relaxed)) };
}

pub(super) fn raise_received() {
    if let Some(signal) = received() {
        // SAFETY: it takes no pointer.
        unsafe { libc::raise(signal) };
    }
}

fn handle(handler: libc::sighandler_t) {
    // SAFETY: the handler is the default, or only stores to an atomic.
    unsafe {
        libc::signal(SIGINT, handler);
        libc::signal(SIGTERM, handler);
        // What `nohup` ignored stays ignored.
        if libc::signal(SIGHUP, SIG_IGN) != SIG_IGN {
            libc::signal(SIGHUP, handler);
        }
    }
}
