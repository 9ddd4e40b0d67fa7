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
    #[inline]
    pub fn begin(&mut self, serial: u64, range: T) {
        self.nested.push((serial, range));
    }

    /// Takes a range out, and says whether it nests in those around it.
    #[inline]
    pub fn end(&mut self, serial: u64) -> Option<(T, bool)> {
        let Some(depth) = self.depth_of(serial) else {
            return self.loose.remove(&serial).map(|range| (range, false));
        };
        if depth + 1 < self.nested.len() {
            self.loose.extend(self.nested.drain(depth + 1..));
        }
        self.nested.pop().map(|(_, range)| (range, true))
    }

    /// Takes all out, the nested ones first, each as [`end`](Self::end) gives it.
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

    #[inline]
    fn depth_of(&self, serial: u64) -> Option<usize> {
        match self.nested.last()? {
            (innermost, _) if *innermost == serial => Some(self.nested.len() - 1),
            _ => self.nested.binary_search_by_key(&serial, |(serial, _)| *serial).ok(),
        }
    }
}
