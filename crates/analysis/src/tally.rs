//! The figures of a set of slices, which may lie in many files.

use crate::units::Nanos;
use serde::Serialize;
use std::collections::BTreeMap;

/// Durations that agree in this many leading bits are counted together, which is within 1%.
const SIGNIFICANT_BITS: u32 = 8;

/// The columns of a table of times.
#[derive(Clone, Copy, Default, Serialize)]
#[expect(missing_docs, reason = "the fields are the keys of docs/reference/report-json.md")]
pub struct Figures {
    pub count: u64,
    pub total_ns: Nanos,
    pub self_ns: Nanos,
    pub mean_ns: Nanos,
    pub p50_ns: Nanos,
    pub p99_ns: Nanos,
    pub max_ns: Nanos,
}

impl Figures {
    /// `durations` must not be empty.
    pub(crate) fn of(durations: &mut [Nanos], self_ns: Nanos) -> Self {
        let (count, max_ns) =
            (durations.len() as u64, durations.iter().copied().fold(0, Nanos::max));
        let total_ns = durations.iter().copied().fold(0, Nanos::saturating_add);
        let [median, tail] = nearest_ranks(count).map(|rank| rank as usize);
        let p50_ns = *durations.select_nth_unstable(median).1;
        let p99_ns = *durations[median..].select_nth_unstable(tail - median).1;
        Self {
            count,
            total_ns,
            self_ns,
            mean_ns: total_ns / count as Nanos,
            p50_ns,
            p99_ns,
            max_ns,
        }
    }
}

/// One of the [`Figures`].
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the variants are the columns of docs/reference/report.md")]
pub enum Measure {
    Total,
    #[serde(rename = "self")]
    SelfTime,
    Count,
    Mean,
    P50,
    P99,
    Max,
}

impl Measure {
    /// Each, with its name.
    pub const ALL: [(Self, &str); 7] = [
        (Self::Total, "total"),
        (Self::SelfTime, "self"),
        (Self::Count, "count"),
        (Self::Mean, "mean"),
        (Self::P50, "p50"),
        (Self::P99, "p99"),
        (Self::Max, "max"),
    ];

    /// Its value in `figures`.
    pub fn of(self, figures: &Figures) -> i64 {
        match self {
            Self::Total => figures.total_ns,
            Self::SelfTime => figures.self_ns,
            Self::Count => figures.count as i64,
            Self::Mean => figures.mean_ns,
            Self::P50 => figures.p50_ns,
            Self::P99 => figures.p99_ns,
            Self::Max => figures.max_ns,
        }
    }
}

/// The places of the median and the 99th percentile, so that each is the duration of a real slice.
fn nearest_ranks(count: u64) -> [u64; 2] {
    [50, 99].map(|percent| (count * percent).div_ceil(100) - 1)
}

/// Figures that grow file by file, in memory that does not.
#[derive(Default)]
pub(crate) struct Tally {
    figures: Figures,
    /// For each class of durations, how many it has and the longest.
    classes: BTreeMap<Nanos, (u64, Nanos)>,
}

impl Tally {
    /// Adds one file's slices. If it is the only file, the percentiles are exact.
    pub(crate) fn add(&mut self, durations: &mut [Nanos], self_ns: Nanos, is_only_file: bool) {
        if is_only_file {
            self.figures = Figures::of(durations, self_ns);
            return;
        }
        let sum = &mut self.figures;
        sum.count += durations.len() as u64;
        sum.self_ns = sum.self_ns.saturating_add(self_ns);
        for &mut duration in durations {
            (sum.total_ns, sum.max_ns) =
                (sum.total_ns.saturating_add(duration), sum.max_ns.max(duration));
            let dropped = (Nanos::BITS - duration.leading_zeros()).saturating_sub(SIGNIFICANT_BITS);
            let (count, longest) = self.classes.entry(duration >> dropped << dropped).or_default();
            (*count, *longest) = (*count + 1, duration.max(*longest));
        }
    }

    pub(crate) fn figures(&self) -> Figures {
        if self.classes.is_empty() {
            return self.figures;
        }
        let [p50_ns, p99_ns] = nearest_ranks(self.figures.count).map(|place| {
            let mut passed = 0;
            let mut classes = self.classes.values();
            let class = classes.find(|(count, _)| {
                passed += count;
                passed > place
            });
            class.map_or(0, |(_, longest)| *longest)
        });
        let mean_ns = self.figures.total_ns / self.figures.count as Nanos;
        Figures { mean_ns, p50_ns, p99_ns, ..self.figures }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_of_many_files_are_within_a_hundredth() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let duration = |_| random.i64(0..1 << 40) >> random.u32(0..40);
            let (mut all, mut tally) =
                ((0..500).map(duration).collect::<Vec<_>>(), Tally::default());
            all.chunks_mut(70).for_each(|file| tally.add(file, 1, false));
            let (near, exact) = (tally.figures(), Figures::of(&mut all, 8));
            let sums = |it: Figures| (it.count, it.total_ns, it.self_ns, it.mean_ns, it.max_ns);
            assert_eq!(sums(near), sums(exact));
            for (near, exact) in [(near.p50_ns, exact.p50_ns), (near.p99_ns, exact.p99_ns)] {
                assert!((exact..=exact + exact / 100).contains(&near), "{near} for {exact}");
            }
        }
    }
}
