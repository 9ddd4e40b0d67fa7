//! How a forked child learns that it is one.
//!
//! Fork handlers cannot tell it: `_Fork` and raw system calls run none, and the host's own may run
//! before ours. So Linux is asked to wipe one page in every child. Elsewhere [`notice_fork`] wipes it.
//!
//! Nothing here takes a lock or allocates.
#![allow(unsafe_code)]

use debugcaps_trace::journal::host::keeping_errno;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64};

/// Words that are zero in a new process, forked or not.
pub(crate) struct Wiped {
    /// The id of the running session.
    pub(crate) session: AtomicU32,
    /// Events that arrived while their thread was inside the recorder.
    pub(crate) reentered: AtomicU64,
    identity: AtomicU32,
    pid: AtomicU32,
}

static PAGE: AtomicPtr<Wiped> = AtomicPtr::new(ptr::null_mut());

/// A number that no forked ancestor of this process had. Never 0.
#[inline]
pub(crate) fn process_identity() -> u32 {
    wiped().identity.load(Relaxed)
}

/// Whether an ancestor had used the recorder before it forked.
pub(crate) fn is_forked_child() -> bool {
    process_identity() > 1
}

#[inline]
pub(crate) fn wiped() -> &'static Wiped {
    wiped_if_any().filter(|page| page.identity.load(Acquire) != 0).unwrap_or_else(claim)
}

/// `None` if this process has not used the recorder, or only borrows its memory as after `vfork`.
pub(crate) fn wiped_if_ours() -> Option<&'static Wiped> {
    wiped_if_any().filter(|page| page.pid.load(Relaxed) == std::process::id())
}

/// For a fork handler in the child.
pub(crate) fn notice_fork() {
    if let (Some(page), None) = (wiped_if_any(), wiped_if_ours()) {
        page.session.store(0, Relaxed);
        page.reentered.store(0, Relaxed);
        page.identity.store(0, Release);
    }
}

/// As [`wiped`], but this is no use of the recorder.
#[inline]
pub(crate) fn wiped_if_any() -> Option<&'static Wiped> {
    // SAFETY: it is null, or points to a page that is never unmapped.
    unsafe { PAGE.load(Acquire).as_ref() }
}

#[cold]
fn claim() -> &'static Wiped {
    /// The identity of the nearest ancestor that had one, until this process has its own.
    static LATEST: AtomicU32 = AtomicU32::new(0);
    let page = wiped_if_any().unwrap_or_else(|| keeping_errno(map));
    let identity = LATEST.load(Acquire) + 1;
    page.pid.store(std::process::id(), Relaxed);
    let identity =
        page.identity.compare_exchange(0, identity, AcqRel, Acquire).err().unwrap_or(identity);
    LATEST.store(identity, Release);
    page
}

fn map() -> &'static Wiped {
    /// For when no page can be had. Only the fork handler wipes it.
    static SPARE: Wiped = Wiped {
        session: AtomicU32::new(0),
        reentered: AtomicU64::new(0),
        identity: AtomicU32::new(0),
        pid: AtomicU32::new(0),
    };
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
    // SAFETY: a new mapping is zeros, which are a `Wiped`. One that lost the race was never shared.
    unsafe {
        let fresh = libc::mmap(ptr::null_mut(), size_of::<Wiped>(), access, kind, -1, 0);
        #[cfg(target_os = "linux")]
        libc::madvise(fresh, size_of::<Wiped>(), libc::MADV_WIPEONFORK);
        let page =
            if fresh == libc::MAP_FAILED { (&raw const SPARE).cast_mut() } else { fresh.cast() };
        let winner = PAGE.compare_exchange(ptr::null_mut(), page, AcqRel, Acquire).err();
        if winner.is_some() {
            libc::munmap(fresh, size_of::<Wiped>());
        }
        &*winner.unwrap_or(page)
    }
}
