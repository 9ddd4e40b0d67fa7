//! `_exit`, by which the workers of Python's `multiprocessing` leave. It runs no exit handler, so
//! their journals would look like those of a crash.

use crate::loader::{Address, Next};
use debugcaps_core::__private::launcher;
use std::ffi::c_int;

/// A sanitizer or a profiler may have its own, in which it writes its report.
pub(crate) static NEXT: Next = Next::new(c"_exit");

#[unsafe(no_mangle)]
extern "C" fn _exit(status: c_int) -> ! {
    launcher::process_exits_at_once();
    // SAFETY: the function of that name has this type.
    unsafe { std::mem::transmute::<Address, extern "C" fn(c_int) -> !>(NEXT.get())(status) }
}
