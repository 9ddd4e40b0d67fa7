//! A backend that nothing calls. It has also renamed debugcaps, and forbids unsafe code.
#![forbid(unsafe_code)]

#[derive(Clone, Default, caps::Options)]
#[options(crate = caps)]
pub struct Dump {
    passes: Vec<String>,
}

caps::switch! {
    /// What to dump.
    static DUMP: Dump = env("UNUSED_DUMP"), feature("dump");
}

#[caps::marker(DUMP, crate = caps)]
pub fn compile() {}
