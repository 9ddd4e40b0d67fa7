//! Ctrl-C and its like, for a command that has something to finish first.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "elsewhere.rs")]
mod os;

pub(crate) use os::{catch, pass_on, received, release, survive_file_size_limit};

/// Runs `work`, which should end soon once a signal is [`received`]. The tool then ends by that signal.
pub(crate) fn deferred<T>(work: impl FnOnce() -> T) -> T {
    catch();
    let value = work();
    release();
    os::raise_received();
    value
}
