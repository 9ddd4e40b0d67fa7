//! Writing without signals or locks, on Unix.
#![allow(unsafe_code)]

use debugcaps_trace::journal::file_lock;
use debugcaps_trace::journal::host::unnoticed;
use std::fs::File;
use std::io::{self, Write};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::ptr;

pub(crate) fn writing<T>(write: impl FnOnce() -> T) -> T {
    unnoticed(|| {
        let _signals = WriteSignalsBlocked::new();
        write()
    })
}

/// Locks `file` for as long as it is open, unless another process has.
pub(crate) fn is_held_elsewhere(file: &File) -> bool {
    file_lock::try_exclusive(file) == file_lock::Attempt::Busy
}

/// Without the standard library's lock, which a forked child can inherit shut.
pub(crate) fn write_stderr(text: &str) {
    // SAFETY: the descriptor is borrowed for one write and never closed; if it is not open, that fails.
    let mut stderr = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
    let _ = writing(|| stderr.write_all(text.as_bytes()));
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

/// While this lives, a write to a closed pipe or past `ulimit -f` fails, and does not kill the host.
struct WriteSignalsBlocked {
    earlier_mask: libc::sigset_t,
}

impl WriteSignalsBlocked {
    const SIGNALS: [libc::c_int; 2] = [libc::SIGPIPE, libc::SIGXFSZ];

    fn new() -> Self {
        let mut earlier_mask = signal_set(&[]);
        // SAFETY: both sets are initialised.
        unsafe {
            libc::pthread_sigmask(libc::SIG_BLOCK, &signal_set(&Self::SIGNALS), &mut earlier_mask)
        };
        Self { earlier_mask }
    }
}

impl Drop for WriteSignalsBlocked {
    fn drop(&mut self) {
        let mut pending = signal_set(&[]);
        // SAFETY: every set is initialised, and `sigwait` is only asked for a signal that is there.
        unsafe {
            libc::sigpending(&mut pending);
            for signal in Self::SIGNALS {
                // One that the host itself had blocked is the host's to take.
                if libc::sigismember(&pending, signal) == 1
                    && libc::sigismember(&self.earlier_mask, signal) == 0
                {
                    libc::sigwait(&signal_set(&[signal]), &mut 0);
                }
            }
            libc::pthread_sigmask(libc::SIG_SETMASK, &self.earlier_mask, ptr::null_mut());
        }
    }
}

fn signal_set(signals: &[libc::c_int]) -> libc::sigset_t {
    let mut set = MaybeUninit::zeroed();
    // SAFETY: `sigemptyset` initialises the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        signals.iter().for_each(|&signal| _ = libc::sigaddset(set.as_mut_ptr(), signal));
        set.assume_init()
    }
}
