//! Which slice of a track is inside which, and whose each moment is.
//!
//! Clocks are not exact, so a child may start a little before its parent or end a little after it.
//! Of two slices that cross, the shorter is the other's child if most of it lies inside. If not,
//! they are siblings, and the time that they share is the later one's.

use crate::units::Nanos;

/// How many open slices are looked at. Thousands may overlap, and time must stay linear.
const SEARCHED: usize = 16;

/// The open slices of a track, each with a `T`. They must come by start, the longest first.
pub(crate) struct Nesting<T> {
    /// The last has the time, for as long as it lasts.
    open: Vec<Open<T>>,
    /// Slices that ended under others, and wait to be closed.
    buried: Vec<Open<T>>,
    /// Up to here, all time has been given to a slice.
    now: Nanos,
    /// The number of open slices at which the buried ones are looked for.
    dig_at: usize,
}

struct Open<T> {
    start: Nanos,
    end: Nanos,
    own: Nanos,
    /// It has no parent or child, and all its time is its own.
    is_flat: bool,
    value: T,
}

impl<T> Default for Nesting<T> {
    fn default() -> Self {
        Self { open: Vec::new(), buried: Vec::new(), now: Nanos::MIN, dig_at: 4 * SEARCHED }
    }
}

impl<T> Open<T> {
    #[inline]
    fn length(&self) -> Nanos {
        self.end.saturating_sub(self.start)
    }

    /// Whether this ends inside a longer slice that starts at `start`, and lies mostly in it.
    #[inline]
    fn is_mostly_in(&self, start: Nanos, end: Nanos) -> bool {
        self.end < end
            && self.end.saturating_sub(start) > self.length() / 2
            && self.length() < end.saturating_sub(start)
    }
}

impl<T> Nesting<T> {
    /// Takes out a slice that has ended by `time`, with its self time. Call it until none is left.
    #[inline]
    pub(crate) fn close_until(&mut self, time: Nanos) -> Option<(T, Nanos)> {
        let closed = match self.buried.pop() {
            Some(buried) => buried,
            None => {
                let top = self.open.last_mut()?;
                let until = top.end.min(time).max(self.now);
                top.own = top.own.saturating_add(until.saturating_sub(self.now));
                self.now = until;
                self.open.pop_if(|top| top.end <= time)?
            }
        };
        let own = if closed.is_flat { closed.length() } else { closed.own };
        Some((closed.value, own))
    }

    /// The parent of a slice that is about to be opened.
    #[inline]
    pub(crate) fn parent(&self, start: Nanos, end: Nanos) -> Option<&T> {
        let holds = |it: &&Open<T>| {
            let length = end.saturating_sub(start);
            let holds_most = it.end.saturating_sub(start) > length / 2 && it.length() >= length;
            !it.is_flat && it.end > start && (it.end >= end || holds_most)
        };
        self.open.iter().rev().take(SEARCHED).find(holds).map(|slice| &slice.value)
    }

    /// The open slice that started last, with its start.
    pub(crate) fn latest(&self) -> Option<(Nanos, &T)> {
        let recent = &self.open[self.open.len().saturating_sub(SEARCHED)..];
        let open = recent.iter().filter(|slice| slice.end >= self.now);
        open.max_by_key(|slice| slice.start).map(|slice| (slice.start, &slice.value))
    }

    /// Opens a slice, once all that end by its start are closed.
    #[inline(always)]
    pub(crate) fn open(&mut self, start: Nanos, end: Nanos, is_flat: bool, value: T) {
        self.now = start;
        if self.open.len() >= self.dig_at {
            self.buried.extend(self.open.extract_if(.., |slice| slice.end <= start));
            self.dig_at = 2 * self.open.len() + 4 * SEARCHED;
        }
        let mut place = self.open.len();
        let lowest = place.saturating_sub(SEARCHED);
        self.open.push(Open { start, end, own: 0, is_flat, value });
        while place > lowest && self.open[place - 1].is_mostly_in(start, end) {
            self.open.swap(place - 1, place);
            place -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn self_times_add_up_to_the_time_that_any_slice_covers() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let longest = random.i64(1..400);
            let slice = |_| (random.i64(0..1000), -random.i64(0..longest));
            let mut slices: Vec<_> = (0..200).map(slice).collect();
            slices.sort_unstable();
            let (mut nesting, mut closed, mut covered) =
                (Nesting::default(), Vec::new(), [0; 1400]);
            for (start, end) in slices.into_iter().map(|(start, minus)| (start, start - minus)) {
                closed.extend(std::iter::from_fn(|| nesting.close_until(start)));
                nesting.open(start, end, false, end - start);
                covered[start as usize..end as usize].fill(1);
            }
            closed.extend(std::iter::from_fn(|| nesting.close_until(Nanos::MAX)));
            assert!(
                closed.len() == 200
                    && closed.iter().all(|(length, own)| (0..=*length).contains(own))
            );
            assert_eq!(closed.iter().map(|(_, own)| own).sum::<i64>(), covered.iter().sum::<i64>());
        }
    }
}
