//! `_exit`, by which the workers of Python's `multiprocessing` leave. It runs no exit handler, so
//! their journals would look like those of a crash.

use crate::cuda;
use crate::system::{Address, Next};
use debugcaps_core::__private::guest;
use std::ffi::c_int;

/// A sanitizer or a profiler may have its own, in which it writes its report and calls the other.
pub(crate) static NEXT: [Next; 2] = [Next::new(c"_exit"), Next::new(c"_Exit")];

#[unsafe(no_mangle)]
extern "C" fn _exit(status: c_int) -> ! {
    leave(&NEXT[0], status)
}

#[unsafe(no_mangle)]
extern "C" fn _Exit(status: c_int) -> ! {
    leave(&NEXT[1], status)
}

fn leave(next: &Next, status: c_int) -> ! {
    cuda::process_exits_at_once();
    guest::process_exits_at_once();
    // SAFETY: both functions have this type.
    unsafe { std::mem::transmute::<Address, extern "C" fn(c_int) -> !>(next.get())(status) }
}
