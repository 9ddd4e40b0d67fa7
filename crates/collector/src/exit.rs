//! `_exit`, by which the workers of Python's `multiprocessing` leave. It runs no exit handler, so
//! their journals would look like those of a crash.

use debugcaps_core::__private::launcher;
use std::ffi::c_int;

#[unsafe(no_mangle)]
extern "C" fn _exit(status: c_int) -> ! {
    launcher::process_exits_at_once();
    unsafe extern "C" {
        /// The C library's other name for the function, which needs no look-up.
        safe fn _Exit(status: c_int) -> !;
    }
    _Exit(status)
}
