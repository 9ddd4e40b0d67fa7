//! Without signals, Ctrl-C ends the tool at once.

pub(crate) fn catch() {}

pub(crate) fn release() {}

pub(crate) fn survive_file_size_limit() {}

pub(crate) fn received() -> Option<i32> {
    None
}

pub(crate) fn pass_on(_: &std::process::Child) {}

pub(super) fn raise_received() {}
