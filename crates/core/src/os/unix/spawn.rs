//! A thread of ours in someone else's program.
#![allow(unsafe_code)]

use std::ffi::{CString, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

/// What Rust gives its own threads. musl's default is far less.
const LEAST_STACK: usize = 2 << 20;

type Work = Box<dyn FnOnce() + Send>;

/// Starts a thread that no signal is ever given to.
///
/// It is not one of `std`, which holds a lock as it starts. A program that forked at that moment
/// would have a child that hangs at its exit.
pub fn spawn_deaf(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let work: Work = Box::new(work);
    let start = Box::into_raw(Box::new((CString::new(name)?, work)));
    let (mut all, mut earlier) = (MaybeUninit::zeroed(), MaybeUninit::zeroed());
    let (mut attributes, mut thread, mut stack) = (MaybeUninit::zeroed(), MaybeUninit::zeroed(), 0);
    // SAFETY: each structure is filled before it is read, and `start` is freed by `run` or else here.
    unsafe {
        let attributes = attributes.as_mut_ptr();
        libc::pthread_attr_init(attributes);
        libc::pthread_attr_setdetachstate(attributes, libc::PTHREAD_CREATE_DETACHED);
        libc::pthread_attr_getstacksize(attributes, &mut stack);
        libc::pthread_attr_setstacksize(attributes, stack.max(LEAST_STACK));
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), earlier.as_mut_ptr());
        let error = libc::pthread_create(thread.as_mut_ptr(), attributes, run, start.cast());
        libc::pthread_sigmask(libc::SIG_SETMASK, earlier.as_ptr(), null_mut());
        libc::pthread_attr_destroy(attributes);
        if error != 0 {
            drop(Box::from_raw(start));
            return Err(io::Error::from_raw_os_error(error));
        }
    }
    Ok(())
}

extern "C" fn run(start: *mut c_void) -> *mut c_void {
    // SAFETY: it is the box that `spawn_deaf` gave up.
    let (name, work) = *unsafe { Box::from_raw(start.cast::<(CString, Work)>()) };
    // SAFETY: the name ends in a zero.
    unsafe { libc::pthread_setname_np(libc::pthread_self(), name.as_ptr()) };
    // A panic of ours must not abort the program.
    let _ = catch_unwind(AssertUnwindSafe(work));
    null_mut()
}
