//! Platforms with no `fork` and no signals.

use debugcaps_trace::journal::Process;
use std::fs::File;
use std::io::{self};
use std::path::Path;
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(crate) fn watch_exit() {
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| crate::os::call_at_exit(super::on_exit));
}

pub(crate) fn watch_forks() {}

pub(crate) fn watch_thread_end() {
    struct Watcher;
    impl Drop for Watcher {
        fn drop(&mut self) {
            crate::recorder::local::thread_ends();
        }
    }
    thread_local!(static WATCHER: Watcher = const { Watcher });
    let _ = WATCHER.try_with(|_| ());
}

pub(crate) fn process() -> Process {
    let started =
        super::load_time().duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_secs();
    Process {
        host: std::env::var("COMPUTERNAME").unwrap_or_default(),
        pid: std::process::id(),
        started,
    }
}

pub(crate) fn thread_id() -> u64 {
    static THREADS: AtomicU64 = AtomicU64::new(0);
    thread_local!(static ID: u64 = THREADS.fetch_add(1, Relaxed) + 1);
    ID.with(|id| *id)
}

pub(crate) fn thread_name(is_ending: bool) -> String {
    let name = (!is_ending).then(|| std::thread::current().name().map(String::from)).flatten();
    name.unwrap_or_else(|| "thread".into())
}

pub(crate) fn open_stream(path: &Path) -> io::Result<File> {
    File::options().append(true).open(path)
}
