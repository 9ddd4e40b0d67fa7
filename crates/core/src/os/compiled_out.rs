//! A build that does not record has no `libc`, and does little that its host could notice.

use std::fs::File;
use std::io::Write;

#[inline(always)]
pub(crate) fn unnoticed<T>(action: impl FnOnce() -> T) -> T {
    action()
}

pub(crate) use unnoticed as writing;

pub(crate) fn write_stderr(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

pub(crate) fn is_held_elsewhere(_: &File) -> bool {
    false
}

pub(crate) fn variable(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name)
}
