//! A thread's id, name and end.
#![allow(unsafe_code)]

use super::library::stay_loaded;
use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};

/// Calls a function as threads end: after the destructors of Rust's and C++'s thread-locals, and
/// again if another of its own kind has asked meanwhile.
pub struct ThreadEnd {
    /// One more than the key, or 0. Not a `OnceLock`, which a child could inherit half made.
    key: AtomicUsize,
    handler: extern "C" fn(*mut c_void),
}

impl ThreadEnd {
    /// The handler's argument means nothing.
    pub const fn new(handler: extern "C" fn(*mut c_void)) -> Self {
        Self { key: AtomicUsize::new(0), handler }
    }

    /// Asks for the calling thread's end.
    pub fn watch(&'static self) {
        if self.key.load(Ordering::Acquire) == 0 && stay_loaded() {
            let mut key = 0;
            // SAFETY: the handler stays loaded, and a key that lost the race was never used.
            unsafe {
                if libc::pthread_key_create(&mut key, Some(self.handler)) == 0
                    && (self.key.compare_exchange(
                        0,
                        key as usize + 1,
                        Ordering::AcqRel,
                        Ordering::Acquire,
                    ))
                    .is_err()
                {
                    libc::pthread_key_delete(key);
                }
            }
        }
        if let Some(key) = self.key.load(Ordering::Acquire).checked_sub(1) {
            // SAFETY: the key is live, and the value only has to be non-null.
            unsafe { libc::pthread_setspecific(key as _, std::ptr::dangling()) };
        }
    }
}

/// How a journal knows the calling thread.
pub fn thread_id() -> u64 {
    cfg_if::cfg_if! {
        if #[cfg(target_os = "linux")] {
            // SAFETY: the call takes no argument and cannot fail.
            unsafe { libc::syscall(libc::SYS_gettid) as u64 }
        } else {
            // SAFETY: the call takes no argument and cannot fail.
            let handle = unsafe { libc::pthread_self() } as u64;
            // Viewers keep 31 bits. The handle is an address, whose low bits say little.
            (handle >> 12) % 1_000_000_000 + 1
        }
    }
}

pub(crate) fn thread_name(is_ending: bool) -> String {
    const LINUX_KEEPS: usize = 15;
    if thread_id() == u64::from(std::process::id()) {
        return "main".into();
    }
    let mut buffer = [0_u8; 256];
    // SAFETY: the call writes no more than that length, so the last byte stays zero.
    unsafe {
        libc::pthread_getname_np(libc::pthread_self(), buffer.as_mut_ptr().cast(), buffer.len() - 1)
    };
    let name =
        CStr::from_bytes_until_nul(&buffer).unwrap_or_default().to_string_lossy().into_owned();
    // Rust has the whole name, but panics if asked very late in a thread's life.
    if name.len() >= LINUX_KEEPS && !is_ending {
        let whole = std::panic::catch_unwind(|| std::thread::current().name().map(String::from));
        return whole.ok().flatten().unwrap_or(name);
    }
    if name.is_empty() { "thread".into() } else { name }
}
