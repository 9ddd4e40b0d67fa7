//! Nobody can attach to a build that does not record, or outside Linux.

/// What a switch's declaration refers to.
#[cfg(feature = "record")]
pub static LISTEN_AT_LOAD: extern "C" fn() = {
    extern "C" fn nothing() {}
    nothing
};

#[inline(always)]
pub(crate) fn allow() {}
