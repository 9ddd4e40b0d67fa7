//! Platforms with no `fork` and no signals.

use debugcaps_trace::journal::{file_lock, host};
use std::cell::Cell;
use std::ffi::{OsString, c_void};
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock};

pub(crate) use debugcaps_trace::journal::host::{unnoticed, unnoticed as writing};

pub(crate) fn write_stderr(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// Locks `file` for as long as it is open, unless another process has.
pub(crate) fn is_held_elsewhere(file: &File) -> bool {
    file_lock::try_exclusive(file) == file_lock::Attempt::Busy
}

pub(crate) fn open_stream(path: &Path) -> io::Result<File> {
    File::options().append(true).open(path)
}

pub(crate) fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name)
}

pub(crate) struct Wiped {
    pub(crate) session: AtomicU32,
    pub(crate) reentered: AtomicU64,
}

pub(crate) fn wiped() -> &'static Wiped {
    static WORDS: Wiped = Wiped { session: AtomicU32::new(0), reentered: AtomicU64::new(0) };
    &WORDS
}

pub(crate) fn wiped_if_ours() -> Option<&'static Wiped> {
    Some(wiped())
}

pub(crate) use wiped_if_ours as wiped_if_any;

pub(crate) fn watch_exit_status() {}

pub(crate) fn exit_is_a_failure() -> bool {
    false
}

pub(crate) fn process_identity() -> u32 {
    1
}

pub(crate) fn is_forked_child() -> bool {
    false
}

/// A value under a lock.
pub struct PerProcess<T>(OnceLock<Mutex<T>>);

impl<T: Default> PerProcess<T> {
    /// It starts as the default.
    pub const fn new(_inherit: fn(&mut T) -> T) -> Self {
        Self(OnceLock::new())
    }

    /// Waits for other threads.
    pub fn lock(&self) -> MutexGuard<'_, T> {
        host::lock(self.0.get_or_init(Mutex::default))
    }

    /// The lock, if it has been used.
    pub fn if_used(&self) -> Option<&Mutex<T>> {
        self.0.get()
    }
}

/// Calls a function as threads end.
pub struct ThreadEnd(extern "C" fn(*mut c_void));

impl ThreadEnd {
    /// The handler's argument means nothing.
    pub const fn new(handler: extern "C" fn(*mut c_void)) -> Self {
        Self(handler)
    }

    /// Asks for the calling thread's end.
    pub fn watch(&'static self) {
        struct Watcher(Cell<Option<&'static ThreadEnd>>);
        impl Drop for Watcher {
            fn drop(&mut self) {
                if let Some(ThreadEnd(handler)) = self.0.get() {
                    handler(std::ptr::null_mut());
                }
            }
        }
        thread_local!(static WATCHER: Watcher = const { Watcher(Cell::new(None)) });
        let _ = WATCHER.try_with(|watcher| watcher.0.set(Some(self)));
    }
}

/// How a journal knows the calling thread.
pub fn thread_id() -> u64 {
    static THREADS: AtomicU64 = AtomicU64::new(0);
    thread_local!(static ID: u64 = THREADS.fetch_add(1, Relaxed) + 1);
    ID.with(|id| *id)
}

pub(crate) fn thread_name(is_ending: bool) -> String {
    let name = (!is_ending).then(|| std::thread::current().name().map(String::from)).flatten();
    name.unwrap_or_else(|| "thread".into())
}
