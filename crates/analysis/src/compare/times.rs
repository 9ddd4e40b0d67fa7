//! What is kept of the slices that have one name.

use crate::intervals::{median, total};
use crate::tally::Figures;
use crate::units::Nanos;

/// The shape of a set of durations.
#[derive(Clone, Copy, Default)]
pub(super) struct Spread {
    pub(super) count: u64,
    /// A tenth are quicker.
    pub(super) low: Nanos,
    pub(super) quartiles: [Nanos; 3],
}

impl Spread {
    fn of(sorted: &[Nanos]) -> Self {
        let at = |percent: usize| sorted[(sorted.len() * percent).div_ceil(100) - 1];
        Self { count: sorted.len() as u64, low: at(10), quartiles: [25, 50, 75].map(at) }
    }

    fn sum(parts: impl Iterator<Item = Self> + Clone) -> Self {
        let middle =
            |figure: &dyn Fn(Self) -> Nanos| median(parts.clone().map(figure)).unwrap_or(0);
        Self {
            count: parts.clone().map(|part| part.count).sum(),
            low: middle(&|part| part.low),
            quartiles: [0, 1, 2].map(|place| middle(&|part| part.quartiles[place])),
        }
    }

    pub(super) fn median(&self) -> Nanos {
        self.quartiles[1]
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Times {
    pub(super) figures: Figures,
    /// The mean self time of the quicker half and of the quickest tenth, which a busy machine hardly changes.
    pub(super) undisturbed: [Nanos; 2],
    pub(super) of_durations: Spread,
    pub(super) of_self_times: Spread,
}

impl Times {
    /// Of slices that hold no others.
    pub(super) fn of_leaves(durations: &[Nanos]) -> Self {
        Durations { whole: durations.into(), own: durations.into() }.times()
    }

    /// The percentiles are those of the parts' own. They are exact if each part is one slice, as a
    /// counter's values are, and near if the parts are alike, as ranks are.
    pub(super) fn sum(parts: impl Iterator<Item = Self>) -> Self {
        let parts: Vec<_> = parts.filter(|part| part.figures.count > 0).collect();
        if parts.len() < 2 {
            return parts.first().copied().unwrap_or_default();
        }
        let each = |figure: fn(&Figures) -> Nanos| {
            Vec::from_iter(parts.iter().map(|part| figure(&part.figures)))
        };
        let count: u64 = parts.iter().map(|part| part.figures.count).sum();
        let total_ns = total(each(|figures| figures.total_ns));
        let figures = Figures {
            count,
            total_ns,
            self_ns: total(each(|figures| figures.self_ns)),
            mean_ns: total_ns / count as Nanos,
            p50_ns: Figures::of(&mut each(|figures| figures.p50_ns), 0).p50_ns,
            p99_ns: Figures::of(&mut each(|figures| figures.p99_ns), 0).p99_ns,
            max_ns: each(|figures| figures.max_ns).into_iter().fold(0, Nanos::max),
        };
        let undisturbed =
            |place: usize| median(parts.iter().map(|part| part.undisturbed[place])).unwrap_or(0);
        Self {
            figures,
            undisturbed: [0, 1].map(undisturbed),
            of_durations: Spread::sum(parts.iter().map(|part| part.of_durations)),
            of_self_times: Spread::sum(parts.iter().map(|part| part.of_self_times)),
        }
    }
}

/// [`Times`] in the making.
#[derive(Default)]
pub(super) struct Durations {
    whole: Vec<Nanos>,
    own: Vec<Nanos>,
}

impl Durations {
    pub(super) fn push(&mut self, duration: Nanos, self_time: Nanos) {
        self.whole.push(duration);
        self.own.push(self_time);
    }

    pub(super) fn append(&mut self, other: &Self) {
        self.whole.extend(&other.whole);
        self.own.extend(&other.own);
    }

    pub(super) fn len(&self) -> usize {
        self.whole.len()
    }

    pub(super) fn times(&mut self) -> Times {
        let Self { whole, own } = self;
        if whole.is_empty() {
            return Times::default();
        }
        whole.sort_unstable();
        own.sort_unstable();
        let mean_of_quickest = |part: usize| {
            let quickest = &own[..own.len().div_ceil(part)];
            total(quickest.iter().copied()) / quickest.len() as Nanos
        };
        Times {
            undisturbed: [2, 10].map(mean_of_quickest),
            of_durations: Spread::of(whole),
            of_self_times: Spread::of(own),
            figures: Figures::of(whole, total(own.iter().copied())),
        }
    }
}
