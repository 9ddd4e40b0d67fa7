//! Doing our work so that the program around us cannot tell.
#![allow(unsafe_code)]

use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::Duration;

/// Runs `action` and puts `errno` back, since a marker may stand between a call and its check.
#[inline]
pub fn keeping_errno<T>(action: impl FnOnce() -> T) -> T {
    let before = errno::errno();
    let result = action();
    errno::set_errno(before);
    result
}

/// As [`keeping_errno`], for an action that may call the system. A request to cancel the thread
/// waits until the program's own next cancellation point.
#[inline]
pub fn unnoticed<T>(action: impl FnOnce() -> T) -> T {
    let _uncancellable = system::Uncancellable::new();
    keeping_errno(action)
}

/// Adds to a list. Even an allocation that succeeds may set `errno`.
#[inline(always)]
pub fn push<T>(list: &mut Vec<T>, item: T) {
    #[cold]
    fn grow<T>(list: &mut Vec<T>) {
        keeping_errno(|| list.reserve(1));
    }
    if list.len() == list.capacity() {
        grow(list);
    }
    list.push(item);
}

/// A poisoned lock is still usable: a recorder must not pass on another thread's panic.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// As [`lock`], but gives up at once if it is held.
pub fn try_lock<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    match mutex.try_lock() {
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        locked => locked.ok(),
    }
}

/// As [`lock`], but gives up after a second: `exit` may be called by a signal handler that has
/// interrupted the lock's holder.
pub fn lock_at_exit<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    (0..10_000).find_map(|_| {
        try_lock(mutex).or_else(|| {
            std::thread::sleep(Duration::from_micros(50));
            None
        })
    })
}

pub use system::machine_name;
pub(super) use system::parent_pid;

#[cfg(unix)]
mod system {
    use std::ffi::CStr;

    pub(in super::super) use std::os::unix::process::parent_id as parent_pid;

    /// The name by which journals know this machine.
    pub fn machine_name() -> String {
        let mut name = [0_u8; 256];
        // SAFETY: the call writes no more than that length, so the last byte stays zero.
        unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
        CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into()
    }

    /// Holds the thread's earlier state.
    pub(super) struct Uncancellable(libc::c_int);

    impl Uncancellable {
        #[inline]
        pub(super) fn new() -> Self {
            Self(set_cancel_state(if cfg!(target_vendor = "apple") { 0 } else { 1 }))
        }
    }

    impl Drop for Uncancellable {
        #[inline]
        fn drop(&mut self) {
            set_cancel_state(self.0);
        }
    }

    #[inline]
    fn set_cancel_state(state: libc::c_int) -> libc::c_int {
        cfg_if::cfg_if! {
            if #[cfg(target_os = "android")] {
                // It cannot cancel a thread.
                state
            } else {
                unsafe extern "C" {
                    safe fn pthread_setcancelstate(state: libc::c_int, earlier: &mut libc::c_int) -> libc::c_int;
                }
                let mut earlier = state;
                pthread_setcancelstate(state, &mut earlier);
                earlier
            }
        }
    }
}

#[cfg(not(unix))]
mod system {
    /// The name by which journals know this machine.
    pub fn machine_name() -> String {
        std::env::var("COMPUTERNAME").unwrap_or_default()
    }

    pub(in super::super) fn parent_pid() -> u32 {
        0
    }

    pub(super) struct Uncancellable;

    impl Uncancellable {
        pub(super) fn new() -> Self {
            Self
        }
    }
}
