//! Advisory locks on whole files, which the standard library has only from Rust 1.89.
//!
//! A lock belongs to the open file, and goes when the last descriptor or mapping of that does.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;

/// What came of asking for a lock.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Attempt {
    /// The caller has it.
    Taken,
    /// Somebody else has it.
    Busy,
    /// The file system has no locks for this file.
    Unsupported,
}

/// Asks for the only lock on `file`, without waiting.
pub fn try_exclusive(file: &File) -> Attempt {
    attempt(system::lock(file, true))
}

/// Asks for a lock that other readers may have too, without waiting.
pub(super) fn try_shared(file: &File) -> Attempt {
    attempt(system::lock(file, false))
}

pub(super) use system::unlock;

fn attempt(result: io::Result<()>) -> Attempt {
    match result {
        Ok(()) => Attempt::Taken,
        Err(error) if error.raw_os_error() == Some(system::BUSY) => Attempt::Busy,
        Err(_) => Attempt::Unsupported,
    }
}

#[cfg(unix)]
mod system {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;

    pub(super) const BUSY: i32 = libc::EWOULDBLOCK;

    pub(super) fn lock(file: &File, is_exclusive: bool) -> io::Result<()> {
        flock(file, libc::LOCK_NB | if is_exclusive { libc::LOCK_EX } else { libc::LOCK_SH })
    }

    pub(in crate::journal) fn unlock(file: &File) {
        let _ = flock(file, libc::LOCK_UN);
    }

    fn flock(file: &File, operation: libc::c_int) -> io::Result<()> {
        // SAFETY: the call takes no pointer, and the descriptor is open.
        match unsafe { libc::flock(file.as_raw_fd(), operation) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

#[cfg(windows)]
mod system {
    use std::fs::File;
    use std::io;
    use std::os::windows::io::{AsRawHandle, RawHandle};

    /// `ERROR_LOCK_VIOLATION`.
    pub(super) const BUSY: i32 = 33;
    const FAIL_IMMEDIATELY: u32 = 1;
    const EXCLUSIVE: u32 = 2;

    /// `OVERLAPPED`, which here only says that the locked bytes start at 0.
    #[derive(Default)]
    #[repr(C)]
    struct Overlapped([usize; 2], [u32; 2], usize);

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn LockFileEx(
            file: RawHandle,
            flags: u32,
            _: u32,
            low: u32,
            high: u32,
            from: &mut Overlapped,
        ) -> i32;
        fn UnlockFile(file: RawHandle, from_low: u32, from_high: u32, low: u32, high: u32) -> i32;
    }

    pub(super) fn lock(file: &File, is_exclusive: bool) -> io::Result<()> {
        let flags = FAIL_IMMEDIATELY | if is_exclusive { EXCLUSIVE } else { 0 };
        let from = &mut Overlapped::default();
        // SAFETY: the handle is open and synchronous, so the call is done with `from` on return.
        match unsafe { LockFileEx(file.as_raw_handle(), flags, 0, u32::MAX, u32::MAX, from) } {
            0 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }

    pub(in crate::journal) fn unlock(file: &File) {
        // SAFETY: the call takes no pointer, and the handle is open.
        unsafe { UnlockFile(file.as_raw_handle(), 0, 0, u32::MAX, u32::MAX) };
    }
}
