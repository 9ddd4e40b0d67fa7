//! A slice in 24 bytes.

use crate::units::Nanos;
use debugcaps_trace::model::Role;
use string_interner::symbol::SymbolU32;

/// Tells a slice from all others, in any timeline of its trace.
pub(crate) type Key = (Nanos, Nanos, u32);

/// A name's place in [`Timeline::names`].
pub(crate) type Name = SymbolU32;

#[derive(Clone, Copy)]
pub(crate) struct Slice {
    pub(crate) start: Nanos,
    pub(crate) end: Nanos,
    pub(crate) name: Name,
    /// Its role in the top 4 bits. Below, its place in the file, or an async slice's group.
    pub(super) tag: u32,
}

impl Slice {
    pub(super) const RANKS: u32 = 1 << 28;

    #[inline]
    pub(crate) fn duration(&self) -> Nanos {
        self.end.saturating_sub(self.start)
    }

    #[inline]
    pub(crate) fn role(&self) -> Role {
        Role::ALL[(self.tag / Self::RANKS) as usize]
    }

    #[inline]
    pub(crate) fn key(&self) -> Key {
        (self.start, self.end, self.rank())
    }

    #[inline]
    pub(super) fn rank(&self) -> u32 {
        self.tag % Self::RANKS
    }

    #[inline]
    pub(super) fn tag(role: Role, rank: u64) -> u32 {
        role as u32 * Self::RANKS + rank as u32 % Self::RANKS
    }
}
