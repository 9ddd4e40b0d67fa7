//! What the core needs from the operating system. It knows nothing of the modules above it.

cfg_if::cfg_if! {
    if #[cfg(all(feature = "record", unix, not(target_family = "wasm")))] {
        mod unix;
        pub use unix::*;
    } else if #[cfg(all(feature = "record", not(target_family = "wasm")))] {
        mod portable;
        pub use portable::*;
    } else {
        mod compiled_out;
        pub(crate) use compiled_out::*;
    }
}

#[cfg(all(feature = "record", not(target_family = "wasm")))]
pub(crate) mod lineage;

/// Has the C library call `handler` when the process exits, or when this library is unloaded.
#[allow(unsafe_code)]
pub(crate) fn call_at_exit(handler: extern "C" fn()) {
    cfg_if::cfg_if! {
        if #[cfg(any(unix, windows))] {
            unsafe extern "C" {
                safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
            }
            atexit(handler);
        } else {
            let _ = handler;
        }
    }
}

/// Tells the compiler that the branch which calls this is seldom taken.
#[cold]
#[inline(always)]
pub(crate) fn seldom() {}
