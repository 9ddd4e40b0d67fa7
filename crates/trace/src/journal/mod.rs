//! The journal: binary records in a memory-mapped file, which the kernel keeps when the process
//! dies. `docs/journal.md` specifies the format.
//!
//! A recorder [joins](Folder::join) a folder and gets a [`Journal`]. Each of its threads appends
//! through a [`Stream`]. A [`Recording`] reads a folder back as Chrome JSON.

pub mod file_lock;
mod folder;
mod format;
mod read;
mod record;
mod write;

pub use folder::{Folder, FolderLock, Joined, Leaving};
pub use format::{Process, Section};
pub use read::{Recording, SharedThreads, Summary};
pub use write::{Event, Journal, RangeId, Settings, Stream};

/// A poisoned lock is still usable: a recorder must not pass on another thread's panic.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Runs `action` and puts `errno` back, since a marker may stand between a call and its check.
#[inline]
pub fn keeping_errno<T>(action: impl FnOnce() -> T) -> T {
    let before = errno::errno();
    let result = action();
    errno::set_errno(before);
    result
}
