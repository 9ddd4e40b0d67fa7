//! Stretches of time, and sets of them.

use crate::units::Nanos;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Interval {
    pub(crate) start: Nanos,
    pub(crate) end: Nanos,
}

impl Interval {
    pub(crate) const ALWAYS: Self = Self { start: Nanos::MIN, end: Nanos::MAX };

    #[inline]
    pub(crate) fn new(start: Nanos, end: Nanos) -> Self {
        Self { start, end }
    }

    /// Zero if it ends before it starts.
    #[inline]
    pub(crate) fn length(self) -> Nanos {
        self.end.saturating_sub(self.start).max(0)
    }

    /// The part of it that lies in `window`.
    #[inline]
    pub(crate) fn within(self, window: Self) -> Self {
        Self::new(self.start.max(window.start), self.end.min(window.end))
    }

    /// How long the two have in common.
    #[inline]
    pub(crate) fn shared(self, other: Self) -> Nanos {
        self.within(other).length()
    }

    /// From the first moment of either to the last.
    pub(crate) fn hull(self, other: Self) -> Self {
        Self::new(self.start.min(other.start), self.end.max(other.end))
    }
}

/// The moments that any of some intervals covers.
#[derive(Default)]
pub(crate) struct Union {
    /// Sorted, and no two touch.
    parts: Vec<Interval>,
    /// For each part, the length of those before it.
    before: Vec<Nanos>,
}

impl FromIterator<Interval> for Union {
    fn from_iter<I: IntoIterator<Item = Interval>>(intervals: I) -> Self {
        let mut parts: Vec<_> = intervals.into_iter().filter(|one| one.start <= one.end).collect();
        parts.sort();
        parts.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        let add =
            |sum: &mut Nanos, part: &Interval| Some(std::mem::replace(sum, *sum + part.length()));
        Self { before: parts.iter().scan(0, add).collect(), parts }
    }
}

impl Union {
    pub(crate) fn parts(&self) -> &[Interval] {
        &self.parts
    }

    /// How much of it lies before a time.
    pub(crate) fn until(&self, time: Nanos) -> Nanos {
        let Some(last) = self.parts.partition_point(|part| part.start < time).checked_sub(1) else {
            return 0;
        };
        self.before[last] + self.parts[last].end.min(time) - self.parts[last].start
    }

    /// How much of it lies in a window.
    pub(crate) fn within(&self, window: Interval) -> Nanos {
        (self.until(window.end) - self.until(window.start)).max(0)
    }

    /// Its parts that touch a window, cut to that.
    pub(crate) fn parts_in(&self, window: Interval) -> impl Iterator<Item = Interval> {
        let later = &self.parts[self.parts.partition_point(|part| part.end < window.start)..];
        later.iter().take_while(move |part| part.start <= window.end).map(move |p| p.within(window))
    }

    /// What it leaves uncovered of a window.
    pub(crate) fn gaps_in(&self, window: Interval) -> impl Iterator<Item = Interval> {
        let covered = self.parts_in(window).chain([Interval::new(window.end, window.end)]);
        let gaps = covered.scan(window.start, |from, part| {
            Some(Interval::new(std::mem::replace(from, part.end), part.start))
        });
        gaps.filter(|gap| gap.length() > 0)
    }
}

/// The middle one, or the lower of the middle two.
pub(crate) fn median(values: impl IntoIterator<Item = Nanos>) -> Option<Nanos> {
    let mut values: Vec<_> = values.into_iter().collect();
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable(middle).1)
}

/// A sum of times, which a damaged file cannot make overflow.
pub(crate) fn total(times: impl IntoIterator<Item = Nanos>) -> Nanos {
    times.into_iter().fold(0, Nanos::saturating_add)
}
