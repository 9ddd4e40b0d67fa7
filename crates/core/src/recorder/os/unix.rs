//! Process hooks, identities and signals on Unix.
#![allow(unsafe_code)]

use crate::recorder::{lifecycle, local};
use debugcaps_trace::journal::Process;
use std::ffi::{CStr, c_void};
use std::fs::File;
use std::io::{self};
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

cfg_if::cfg_if! {
    if #[cfg(target_os = "linux")] {
        extern "C" fn on_load() {
            super::load_time();
        }

        #[used]
        #[unsafe(link_section = ".init_array")]
        static ON_LOAD: extern "C" fn() = on_load;

        /// An `atexit` handler would run before those that the host registered earlier, and before
        /// its destructors, and miss their events. The low number puts this after ordinary ones.
        #[used]
        #[unsafe(link_section = ".fini_array.00101")]
        static ON_EXIT: extern "C" fn() = on_unload;

        /// A preloaded library is unloaded before the program's own, whose destructors still make
        /// calls. A handler that is registered now runs after all of them.
        extern "C" fn on_unload() {
            let is_collector = crate::recorder::launcher::is_collector();
            // SAFETY: the handler is a plain function, and the collector is never unmapped.
            if !is_collector || unsafe { libc::atexit(super::on_exit) } != 0 {
                super::on_exit();
            }
        }

        fn register_exit() {
            // A reference, so that a static library's object with these in it is linked.
            std::hint::black_box((&ON_LOAD, &ON_EXIT));
        }

        pub(crate) fn thread_id() -> u64 {
            // SAFETY: the call takes no argument and cannot fail.
            unsafe { libc::syscall(libc::SYS_gettid) as u64 }
        }

        fn start_time() -> Option<u64> {
            // The 22nd field, counted from after the program's name, which can hold anything.
            let stat = std::fs::read("/proc/self/stat").ok()?;
            String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(19)?.parse().ok()
        }
    } else {
        fn register_exit() {
            // SAFETY: the handler is a plain function of a library that is never unloaded.
            unsafe { libc::atexit(super::on_exit) };
        }

        pub(crate) fn thread_id() -> u64 {
            // SAFETY: the call takes no argument and cannot fail.
            let handle = unsafe { libc::pthread_self() } as u64;
            // Viewers keep 31 bits. The handle is an address, whose low bits say little.
            (handle >> 12) % 1_000_000_000 + 1
        }

        fn start_time() -> Option<u64> {
            None
        }
    }
}

/// Has the trace written at exit, and keeps this library loaded until then.
pub(crate) fn watch_exit() {
    static WATCHING: AtomicBool = AtomicBool::new(false);
    if WATCHING.swap(true, Relaxed) {
        return;
    }
    register_exit();
    let mut library = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: `dladdr` fills the structure when it succeeds, with a name that lives as long as we
    // do. `RTLD_NOLOAD` runs no code; in a program rather than a library, the call just fails.
    unsafe {
        if libc::dladdr(watch_exit as *const c_void, library.as_mut_ptr()) != 0 {
            let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
            if libc::dlopen(library.assume_init().dli_fname, flags).is_null() {
                libc::dlerror();
            }
        }
    }
}

pub(crate) fn watch_forks() {
    extern "C" fn before() {
        lifecycle::before_fork();
    }
    extern "C" fn in_parent() {
        lifecycle::after_fork(false);
    }
    extern "C" fn in_child() {
        lifecycle::after_fork(true);
    }
    static WATCHING: AtomicBool = AtomicBool::new(false);
    if !WATCHING.swap(true, Relaxed) {
        // SAFETY: the handlers are plain functions, which the C library forgets if we are unloaded.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    }
}

/// A key's destructor runs after those of Rust's and C++'s thread-locals, and again if one of its
/// own kind records more.
pub(crate) fn watch_thread_end() {
    extern "C" fn on_thread_end(_: *mut c_void) {
        local::thread_ends();
    }
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    let key = KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: the destructor is in a library that `watch_exit` has pinned.
        (unsafe { libc::pthread_key_create(&mut key, Some(on_thread_end)) } == 0).then_some(key)
    });
    if let Some(key) = *key {
        // SAFETY: the key is live, and the value only has to be non-null.
        unsafe { libc::pthread_setspecific(key, ptr::dangling()) };
    }
}

pub(crate) fn process() -> Process {
    // SAFETY: `c_text` gives a buffer of that length.
    let host = c_text(|buffer, length| unsafe { libc::gethostname(buffer, length) });
    Process { host, pid: std::process::id(), started: start_time().unwrap_or(0) }
}

pub(crate) fn thread_name(is_ending: bool) -> String {
    const LINUX_KEEPS: usize = 15;
    if thread_id() == u64::from(std::process::id()) {
        return "main".into();
    }
    // SAFETY: `c_text` gives a buffer of that length.
    let name = c_text(|buffer, length| unsafe {
        libc::pthread_getname_np(libc::pthread_self(), buffer, length)
    });
    // Rust has the whole name, but panics if asked very late in a thread's life.
    if name.len() >= LINUX_KEEPS && !is_ending {
        let whole = std::panic::catch_unwind(|| std::thread::current().name().map(String::from));
        return whole.ok().flatten().unwrap_or(name);
    }
    if name.is_empty() { "thread".into() } else { name }
}

fn c_text(fill: impl FnOnce(*mut libc::c_char, usize) -> libc::c_int) -> String {
    let mut buffer = [0_u8; 256];
    fill(buffer.as_mut_ptr().cast(), buffer.len() - 1);
    CStr::from_bytes_until_nul(&buffer).unwrap_or_default().to_string_lossy().into()
}

/// Opens a pipe or device for writing. A pipe that nobody reads is an error, not a hang.
pub(crate) fn open_stream(path: &Path) -> io::Result<File> {
    let opened = File::options().append(true).custom_flags(libc::O_NONBLOCK).open(path);
    let file = opened.map_err(|error| match error.raw_os_error() {
        Some(libc::ENXIO) => {
            io::Error::new(io::ErrorKind::BrokenPipe, "nothing is reading from it")
        }
        _ => error,
    })?;
    // SAFETY: the descriptor is open, and the call takes no pointer.
    unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETFL, libc::O_APPEND) };
    Ok(file)
}
