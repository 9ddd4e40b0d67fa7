//! What one child process used.
#![allow(unsafe_code)]

use std::process::Child;

pub(crate) struct Usage {
    pub(crate) succeeded: bool,
    /// User and system time of all its threads.
    pub(crate) cpu_ms: f64,
    pub(crate) peak_mb: f64,
}

pub(crate) fn wait(child: &Child) -> Usage {
    let mut status = -1;
    // SAFETY: all zeroes is a valid `rusage`, and both pointers are to live values.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage);
        usage
    };
    let millis = |time: libc::timeval| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3;
    let bytes = usage.ru_maxrss as f64 * if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    Usage {
        succeeded: status == 0,
        cpu_ms: millis(usage.ru_utime) + millis(usage.ru_stime),
        peak_mb: bytes / 1e6,
    }
}

/// The CPU time of the calling thread so far, the kernel's share included. Other programs hardly move it.
pub fn thread_cpu_time() -> std::time::Duration {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is a valid place for the answer.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut now) };
    std::time::Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}
