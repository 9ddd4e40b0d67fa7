//! Whether the process is exiting with a failure. Only glibc tells an exit handler.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_FAILURE: AtomicBool = AtomicBool::new(false);

pub(crate) fn watch_exit_status() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use std::ffi::{c_int, c_void};
        unsafe extern "C" {
            fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
        }
        extern "C" fn note(status: c_int, _: *mut c_void) {
            IS_FAILURE.store(status != 0, Relaxed);
        }
        if super::library::stay_loaded() {
            // SAFETY: the handler stays loaded, and does not read its argument.
            unsafe { on_exit(note, std::ptr::null_mut()) };
        }
    }
}

pub(crate) fn exit_is_a_failure() -> bool {
    IS_FAILURE.load(Relaxed)
}
