//! What the tracer needs of Linux.
#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr;

pub(super) fn thread_id() -> i64 {
    // SAFETY: the call takes no argument and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) }
}

/// Whether `length` bytes, from 8 to a page, can be read.
///
/// The kernel copies a new signal mask before it looks at what to do with it. So a request that
/// makes no sense changes nothing, and its error tells whether the mask was readable.
pub(super) fn is_readable(at: *const u8, length: usize) -> bool {
    [at, at.wrapping_add(length - 8)].into_iter().all(|mask| {
        // SAFETY: the call fails either way. `errno` is this thread's, and is put back.
        unsafe {
            let errno = libc::__errno_location();
            let before = *errno;
            libc::syscall(libc::SYS_rt_sigprocmask, -1, mask, ptr::null_mut::<c_void>(), 8_usize);
            errno.replace(before) == libc::EINVAL
        }
    })
}

/// The file of the library that `address` is in.
pub(super) fn library_of(address: *const c_void) -> Option<PathBuf> {
    let mut library = std::mem::MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: `dladdr` fills the structure when it succeeds, with a terminated name.
    unsafe {
        (libc::dladdr(address, library.as_mut_ptr()) != 0).then(|| {
            OsStr::from_bytes(CStr::from_ptr(library.assume_init().dli_fname).to_bytes()).into()
        })
    }
}

/// The name of a mapping by which copies of debugcaps in one process know that one of them traces.
/// Like a tracer, it is inherited by `fork` and ends at `exec`. Every release must use this name.
const CLAIM: &CStr = c"debugcaps-l0-tracer";

pub(super) fn is_claimed() -> bool {
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    String::from_utf8_lossy(&maps).contains(&format!("/memfd:{}", CLAIM.to_string_lossy()))
}

/// Also keeps this library loaded, since the loader now holds its callbacks.
pub(super) fn claim() {
    // SAFETY: the mapping is new and never touched, and the descriptor is our own.
    unsafe {
        let file = libc::memfd_create(CLAIM.as_ptr(), libc::MFD_CLOEXEC);
        if file >= 0 {
            libc::mmap(ptr::null_mut(), 1, libc::PROT_NONE, libc::MAP_PRIVATE, file, 0);
            libc::close(file);
        }
    }
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
    // SAFETY: `RTLD_NOLOAD` runs no code. In a program rather than a library, the call just fails.
    let _ = unsafe { libloading::os::unix::Library::open(library_of(claim as _), flags) };
}
