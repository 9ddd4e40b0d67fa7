//! One sort for all the lists that an answer is made of.
//!
//! The standard library compiles a copy of its sort for each call, and a hundred of those copies are a
//! sixth of this crate's build. These methods share one. Lists of all slices are still sorted directly.

use std::cmp::Ordering;

/// Stable sorts, as `sort_by` and `sort_by_cached_key` are.
pub(crate) trait Arrange<T> {
    fn arrange_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    fn arrange_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K);
}

impl<T> Arrange<T> for [T] {
    fn arrange_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        let order = sorted_places(self.len(), &|a, b| compare(&self[a], &self[b]));
        put_in_order(order, &mut |a, b| self.swap(a, b));
    }

    fn arrange_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        let mut keys = Vec::with_capacity(self.len());
        for item in &*self {
            keys.push(key(item));
        }
        let order = sorted_places(keys.len(), &|a, b| keys[a].cmp(&keys[b]));
        put_in_order(order, &mut |a, b| self.swap(a, b));
    }
}

#[inline(never)]
fn sorted_places(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut places = Vec::from_iter(0..count);
    places.sort_by(|a, b| compare(*a, *b));
    places
}

/// Moves the item at `sources[place]` to each place, by following each cycle once.
#[inline(never)]
fn put_in_order(mut sources: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for first in 0..sources.len() {
        let mut place = first;
        while let source = std::mem::replace(&mut sources[place], place)
            && source != first
            && source != place
        {
            swap(place, source);
            place = source;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_is_that_of_the_standard_stable_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..200 {
            let mut expected: Vec<_> = (0..length).map(|place| (random.u8(..20), place)).collect();
            let mut by_key = expected.clone();
            let mut by_comparison = expected.clone();
            expected.sort_by_key(|(key, _)| *key);
            by_key.arrange_by_key(|(key, _)| *key);
            by_comparison.arrange_by(|a, b| a.0.cmp(&b.0));
            assert_eq!(by_key, expected);
            assert_eq!(by_comparison, expected);
        }
    }
}
