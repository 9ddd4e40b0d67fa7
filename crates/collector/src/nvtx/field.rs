//! One member of a structured payload.

pub(crate) struct Field {
    pub(super) name: String,
    pub(super) kind: Kind,
    pub(super) size: usize,
    pub(super) offset: usize,
    pub(super) is_message: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Signed,
    Unsigned,
    Float,
    Address,
    CString,
    Registered,
}
