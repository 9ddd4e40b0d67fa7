//! How a pair's error is spread over its values, which is what tells rounding from a fault.
//!
//! A language model has a few values that are thousands of times the rest. Plain sums would be
//! about those alone. So here each is damped to a few times the typical value, and its error with it.

use super::channels::{Channels, Standing};
use super::dtype::BLOCK;
use super::scale::Scale;
use super::sums::{Extremes, Sums, count, smaller};

/// How many elements on either side of one show the size of its row.
const NEIGHBOURS: usize = 8;

#[derive(Clone, Copy, Default)]
pub(super) struct Spread {
    pub(super) scale: Scale,
    pub(super) damped: Sums,
    /// The largest error of an element, over its own size and that of the values around it together.
    pub(super) peak: f64,
    pub(super) peak_element: Element,
    pub(super) channels: Standing,
}

/// One element, with its absolute error.
#[derive(Clone, Copy, Default)]
pub(super) struct Element {
    pub(super) place: usize,
    pub(super) error: f64,
}

/// The element that stands out most.
#[derive(Default)]
struct Peak {
    place: usize,
    a: f64,
    error: f64,
    /// Of the smaller side.
    size: f64,
    /// The median size of its neighbours.
    row_size: f64,
    /// The error, over the size and the tensor's typical size together.
    ratio: f64,
}

/// A [`Spread`] in the making.
pub(super) struct Spreading {
    scale: Scale,
    damped: Sums,
    peak: Peak,
    channels: Channels,
}

impl Spreading {
    pub(super) fn new(scale: Scale, channels: Channels) -> Self {
        Self { scale, damped: Sums::default(), peak: Peak::default(), channels }
    }

    /// Adds a block of finite values from the place `start` on, with its figures.
    pub(super) fn add(&mut self, start: usize, [a, b]: [&[f64]; 2], sums: &Sums, most: &Extremes) {
        self.channels.add(start, a, b);
        if most.size > self.scale.cap {
            self.add_damped(a, b);
        } else {
            self.damped.add(sums);
        }
        let Scale { typical, .. } = self.scale;
        let best = self.peak.ratio;
        let is_higher =
            |a: f64, b: f64| (a - b).abs() > best * (smaller(a.abs(), b.abs()) + typical);
        if most.error > best * typical && count(a, b, is_higher) > 0 {
            self.find_peak(start, a, b);
        }
    }

    fn add_damped(&mut self, a: &[f64], b: &[f64]) {
        let [mut damped_a, mut damped_b] = [[0.0; BLOCK]; 2];
        for ((damped_a, damped_b), (&a, &b)) in
            damped_a.iter_mut().zip(&mut damped_b).zip(a.iter().zip(b))
        {
            [*damped_a, *damped_b] = self.scale.damped(a, b);
        }
        self.damped.add(&Sums::of(&damped_a[..a.len()], &damped_b[..b.len()]));
    }

    fn find_peak(&mut self, start: usize, a: &[f64], b: &[f64]) {
        let size_at = |at: usize| smaller(a[at].abs(), b[at].abs());
        let ratio_at = |at: usize| (a[at] - b[at]).abs() / (size_at(at) + self.scale.typical);
        let differing = (0..a.len()).filter(|&at| a[at] != b[at]);
        let Some(at) = differing.max_by(|&x, &y| ratio_at(x).total_cmp(&ratio_at(y))) else {
            return;
        };
        let around = at.saturating_sub(NEIGHBOURS)..a.len().min(at + NEIGHBOURS + 1);
        let mut sizes: Vec<_> = around.map(size_at).collect();
        sizes.sort_by(f64::total_cmp);
        self.peak = Peak {
            place: start + at,
            a: a[at],
            error: (a[at] - b[at]).abs(),
            size: size_at(at),
            row_size: sizes[(sizes.len() - 1) / 2],
            ratio: ratio_at(at),
        };
    }

    pub(super) fn finish(self, elements: usize) -> Spread {
        let Self { scale, damped, peak, channels } = self;
        let usual = (damped.a_squares.max(damped.b_squares) / elements as f64).sqrt();
        // A sum that comes out near zero has the error of its terms, which are as large as its row
        // or its channel.
        let around = usual.max(peak.row_size).max(channels.size_beside(peak.place, peak.a));
        Spread {
            scale,
            damped,
            peak: if peak.error == 0.0 { 0.0 } else { peak.error / (peak.size + around) },
            peak_element: Element { place: peak.place, error: peak.error },
            channels: channels.standing(usual),
        }
    }
}
