//! Ranges that have begun and not ended.

use std::collections::BTreeMap;

/// The open ranges of one thread or id, by serial numbers that rise. They may end in any order.
pub struct OpenRanges<T> {
    /// Those that nest so far, the outermost first.
    nested: Vec<(u64, T)>,
    /// Those that outlived the range they began in.
    loose: BTreeMap<u64, T>,
}

impl<T> Default for OpenRanges<T> {
    fn default() -> Self {
        Self { nested: Vec::new(), loose: BTreeMap::new() }
    }
}

impl<T> OpenRanges<T> {
    /// Opens a range inside the others.
    #[inline(always)]
    pub fn begin(&mut self, serial: u64, range: T) {
        // With growth apart, the range is written straight to its place.
        if self.nested.len() < self.nested.capacity() {
            self.nested.push((serial, range));
        } else {
            self.begin_in_more_room((serial, range));
        }
    }

    #[cold]
    #[inline(never)]
    fn begin_in_more_room(&mut self, range: (u64, T)) {
        self.nested.push(range);
    }

    /// Takes a range out. `look` sees it in its place, and whether it nests in those around it.
    #[inline(always)]
    pub fn end<R>(&mut self, serial: u64, look: impl FnOnce(&T, bool) -> R) -> Option<R> {
        if let [outer @ .., (innermost, range)] = &self.nested[..] {
            if *innermost == serial {
                let seen = look(range, true);
                self.nested.truncate(outer.len());
                return Some(seen);
            }
        }
        self.end_out_of_turn(serial).map(|(range, nests)| look(&range, nests))
    }

    #[cold]
    fn end_out_of_turn(&mut self, serial: u64) -> Option<(T, bool)> {
        let Some(depth) = self.depth_of(serial) else {
            return self.loose.remove(&serial).map(|range| (range, false));
        };
        self.loose.extend(self.nested.drain(depth + 1..));
        self.nested.pop().map(|(_, range)| (range, true))
    }

    /// Takes all out, the nested ones first, each with whether it nests.
    pub fn end_all(&mut self) -> impl Iterator<Item = (T, bool)> + use<T> {
        let Self { nested, loose } = std::mem::take(self);
        let nested = nested.into_iter().map(|(_, range)| (range, true));
        nested.chain(loose.into_values().map(|range| (range, false)))
    }

    /// The range with that number.
    pub fn get_mut(&mut self, serial: u64) -> Option<&mut T> {
        match self.depth_of(serial) {
            Some(depth) => Some(&mut self.nested[depth].1),
            None => self.loose.get_mut(&serial),
        }
    }

    /// The number of the one that began last.
    #[inline]
    pub fn latest(&self) -> Option<u64> {
        let loose = if self.loose.is_empty() { None } else { self.loose.keys().next_back() };
        self.nested.last().map(|(serial, _)| serial).max(loose).copied()
    }

    /// Each with its number, from the one that began last.
    #[inline]
    pub fn latest_first(&self) -> impl Iterator<Item = (u64, &T)> {
        let mut nested = self.nested.iter().rev().map(|(serial, it)| (*serial, it)).peekable();
        let mut loose = self.loose.iter().rev().map(|(serial, it)| (*serial, it)).peekable();
        std::iter::from_fn(move || {
            let rival = nested.peek().map(|(serial, _)| *serial);
            loose.next_if(|(serial, _)| Some(*serial) > rival).or_else(|| nested.next())
        })
    }

    /// Whether none is open.
    pub fn is_empty(&self) -> bool {
        self.nested.is_empty() && self.loose.is_empty()
    }

    fn depth_of(&self, serial: u64) -> Option<usize> {
        self.nested.binary_search_by_key(&serial, |(serial, _)| *serial).ok()
    }
}
