//! Level Zero's functions, structures and enumerations, as tables.

use {Access::*, Count::*, Type::*};

include!("generated.rs");

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Type {
    Bool,
    Char,
    U8,
    U32,
    F32,
    U64,
    I32,
    I64,
    /// A handle, or a pointer that is never followed.
    Address,
    /// A pointer to a C string.
    Text,
    /// These hold a place in `ENUMS`.
    Enum(u16),
    Flags(u16),
    /// A place in `STRUCTS`.
    Nested(u16),
}

impl Type {
    pub(super) fn size(self) -> usize {
        match self {
            Bool | Char | U8 => 1,
            U32 | I32 | F32 | Enum(_) | Flags(_) => 4,
            U64 | I64 | Address | Text => 8,
            Nested(place) => STRUCTS[usize::from(place)].size,
        }
    }
}

pub(super) struct Param {
    /// Its name after a star, which is the key of what it points to.
    pub(super) pointee: &'static str,
    /// Its own type if it is [`Direct`], and otherwise that of what it points to.
    pub(super) kind: Type,
    pub(super) access: Access,
}

impl Param {
    pub(super) fn name(&self) -> &'static str {
        &self.pointee[1..]
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Direct,
    /// Points to what the caller wrote.
    In(Count),
    /// Points to what the driver writes, if the call succeeds.
    Out(Count),
}

/// How many items a parameter points to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Count {
    One,
    /// As many as this parameter says.
    Argument(u8),
    /// As many as this parameter points to: the caller's room, and then the driver's count.
    Pointee(u8),
}

pub(super) struct Struct {
    pub(super) name: &'static str,
    pub(super) size: usize,
    /// The values of `stype` that stand for it.
    pub(super) stypes: &'static [u32],
    pub(super) members: &'static [Member],
}

pub(super) struct Member {
    pub(super) name: &'static str,
    pub(super) kind: Type,
    pub(super) offset: u16,
    /// 1, unless it is an array.
    pub(super) length: u16,
}

const fn p(pointee: &'static str, kind: Type, access: Access) -> Param {
    Param { pointee, kind, access }
}

const fn s(
    name: &'static str,
    size: usize,
    stypes: &'static [u32],
    members: &'static [Member],
) -> Struct {
    Struct { name, size, stypes, members }
}

const fn m(name: &'static str, kind: Type, offset: u16, length: u16) -> Member {
    Member { name, kind, offset, length }
}

#[inline]
pub(super) fn enumerator(place: u16, value: u32) -> Option<&'static str> {
    ENUMS[usize::from(place)].iter().find(|known| known.0 == value).map(|known| known.1)
}

/// A `ze_result_t`.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub(super) struct Status(pub(super) u32);

impl Status {
    pub(super) const SUCCESS: Self = Self(0);

    #[inline]
    pub(super) fn name(self) -> std::borrow::Cow<'static, str> {
        enumerator(RESULTS, self.0).map_or_else(|| format!("{:#x}", self.0).into(), Into::into)
    }

    /// One that is newer than our tables is taken for an error.
    pub(super) fn is_error(self) -> bool {
        enumerator(RESULTS, self.0).is_none_or(|name| name.contains("_ERROR_"))
    }

    pub(super) fn ok(self) -> Result<(), String> {
        if self == Self::SUCCESS { Ok(()) } else { Err(self.name().into()) }
    }
}
