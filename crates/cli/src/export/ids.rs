//! Ids for the output: small numbers that collide with nothing.

use super::Input;
use crate::read::{Id, member, unquoted};
use rustc_hash::FxHashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// Past any real pid or tid, which Linux keeps below 4,194,304.
const FIRST_NEW: u32 = 10_000_001;
/// JavaScript, and so every viewer, holds integers exactly up to twice this.
const HALF_OF_EXACT: u64 = 1 << 52;

/// Hands out pids or tids.
pub(super) struct Numbers {
    /// Those that the inputs use.
    reserved: FxHashSet<u32>,
    claimed: FxHashSet<u32>,
    next: u32,
}

impl Numbers {
    pub(super) fn avoiding<'a>(ids: impl Iterator<Item = &'a Id>) -> Self {
        let numbers = ids.filter_map(|id| if let Id::Number(n) = id { Some(*n) } else { None });
        Self { reserved: numbers.collect(), claimed: FxHashSet::default(), next: FIRST_NEW }
    }

    pub(super) fn for_processes(inputs: &[Input]) -> Self {
        Self::avoiding(inputs.iter().flat_map(|input| input.timeline.processes.keys()))
    }

    /// The id itself for the first to ask, if it is a number. Otherwise a new one.
    pub(super) fn claim(&mut self, id: &Id) -> u32 {
        match *id {
            Id::Number(number) if self.claimed.insert(number) => number,
            _ => self.fresh(),
        }
    }

    pub(super) fn fresh(&mut self) -> u32 {
        while self.reserved.contains(&self.next) {
            self.next += 1;
        }
        self.next += 1;
        self.next - 1
    }
}

/// An input's place among all, which keeps its arrows apart from those of the others.
#[derive(Clone, Copy)]
pub(super) struct Scope {
    pub(super) place: usize,
    pub(super) count: usize,
}

impl Scope {
    /// The new value of an event's member, if it is an id that must change. No table is kept: a
    /// trace can have as many arrows as slices.
    pub(super) fn rewrite(self, phase: u8, key: &[u8], value: &[u8]) -> Option<String> {
        let is_merge = self.count > 1;
        match key {
            b"id" | b"bind_id" if is_merge => Some(self.number(value).to_string()),
            b"id2" if is_merge => {
                let number = self.number(member(value, "global")?);
                Some(format!(r#"{{"global":"{number:#x}"}}"#))
            }
            // Perfetto drops an arrow whose id is not a 64-bit number, plain or in hexadecimal.
            b"id" if matches!(phase, b's' | b't' | b'f') && integer(value).is_none() => {
                Some(self.number(value).to_string())
            }
            _ => None,
        }
    }

    fn number(self, id: &[u8]) -> u64 {
        let (place, count) = (self.place as u64, self.count as u64);
        match integer(id) {
            Some(id) if id < HALF_OF_EXACT / count => id * count + place,
            large => {
                let id = (place, large.ok_or(id));
                let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(id);
                HALF_OF_EXACT + hash % HALF_OF_EXACT
            }
        }
    }
}

fn integer(id: &[u8]) -> Option<u64> {
    let text = str::from_utf8(unquoted(id)).ok()?;
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}
