//! Ids for the output: numbers that every viewer takes, and that collide with nothing.

use crate::model::track::Id;
use rustc_hash::{FxHashMap, FxHashSet};

/// No pid or thread id of Linux is this large.
const STRIDE: u64 = 10_000_000;
/// Far above those, and within the 31 bits that viewers keep.
const FIRST_FRESH: u64 = 2_000_000_001;

/// Hands out pids, or the tids of one process.
#[derive(Clone, Default)]
pub struct Numbers {
    /// Those that somebody has, or will ask for.
    taken: FxHashSet<u64>,
    /// How often each has been claimed.
    claims: FxHashMap<u64, u64>,
    fresh: u64,
}

impl Numbers {
    /// Keeps `id` for the first who claims it.
    pub fn reserve(&mut self, id: &Id) {
        self.taken.extend(id.number());
    }

    /// The id itself for the first to ask. Later ones get a number that ends in the same digits,
    /// while there are any.
    pub fn claim(&mut self, id: &Id) -> u64 {
        let Some(number) = id.number() else { return self.fresh() };
        let claims = self.claims.entry(number).or_default();
        let shifted = number + std::mem::replace(claims, *claims + 1) * STRIDE;
        let is_free = shifted < FIRST_FRESH && self.taken.insert(shifted);
        if is_free || shifted == number { shifted } else { self.fresh() }
    }

    /// A number for what has none of its own.
    pub fn fresh(&mut self) -> u64 {
        loop {
            let number = FIRST_FRESH + self.fresh;
            self.fresh += 1;
            if self.taken.insert(number) {
                return number;
            }
        }
    }
}
