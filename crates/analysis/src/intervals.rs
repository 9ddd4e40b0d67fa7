//! Sets of moments, as sorted intervals that do not touch.

use crate::units::Nanos;

pub(crate) type Interval = (Nanos, Nanos);

/// The moments that any of some intervals covers.
#[derive(Default)]
pub(crate) struct Union(Vec<Interval>);

impl FromIterator<Interval> for Union {
    fn from_iter<I: IntoIterator<Item = Interval>>(intervals: I) -> Self {
        let mut all: Vec<_> = intervals.into_iter().filter(|(start, end)| start <= end).collect();
        all.sort();
        all.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1;
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        Self(all)
    }
}

impl Union {
    pub(crate) fn length(&self) -> Nanos {
        self.0.iter().map(|(start, end)| end - start).sum()
    }

    /// From its first moment to its last.
    pub(crate) fn span(&self) -> Option<Interval> {
        Some((self.0.first()?.0, self.0.last()?.1))
    }

    /// How much of it lies in an interval.
    pub(crate) fn within(&self, window: Interval) -> Nanos {
        let later = &self.0[self.0.partition_point(|it| it.1 <= window.0)..];
        later.iter().take_while(|it| it.0 < window.1).map(|it| shared(*it, window)).sum()
    }

    /// How much the two have in common.
    pub(crate) fn overlap(&self, other: &Self) -> Nanos {
        self.0.iter().map(|it| other.within(*it)).sum()
    }

    /// What lies between its parts.
    pub(crate) fn gaps(&self) -> impl Iterator<Item = Interval> {
        self.0.windows(2).map(|pair| (pair[0].1, pair[1].0))
    }
}

/// How long two intervals have in common.
pub(crate) fn shared(a: Interval, b: Interval) -> Nanos {
    a.1.min(b.1).saturating_sub(a.0.max(b.0)).max(0)
}

/// The middle one, or the lower of the middle two.
pub(crate) fn median(values: impl IntoIterator<Item = Nanos>) -> Option<Nanos> {
    let mut values: Vec<_> = values.into_iter().collect();
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable(middle).1)
}
