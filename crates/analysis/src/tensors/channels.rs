//! The error in each channel, which is a place along the last axis. One wrong weight spoils one.

use std::ops::RangeInclusive;

/// With fewer channels or rows, one stands out by chance. No model has more channels.
const CHANNELS: RangeInclusive<usize> = 32..=1 << 18;
const FEWEST_ROWS: usize = 8;

/// Sums of squares. It is empty for a tensor that cannot be judged so.
#[derive(Default)]
pub(super) struct Channels {
    values: Vec<f64>,
    errors: Vec<f64>,
}

/// Root mean squares of the errors of channels.
#[derive(Clone, Copy, Default)]
pub(super) struct Standing {
    /// The two largest, each over the size of its channel and of the tensor together.
    pub(super) relative: [f64; 2],
    /// That of the first of those, and the largest of any, as they are.
    pub(super) absolute: f64,
    pub(super) largest: f64,
}

impl Channels {
    pub(super) fn of(shape: &[usize], elements: usize) -> Self {
        let count =
            shape.last().filter(|it| CHANNELS.contains(it) && elements / *it >= FEWEST_ROWS);
        let zeros = vec![0.0; count.copied().unwrap_or(0)];
        Self { values: zeros.clone(), errors: zeros }
    }

    /// Adds the elements from the place `start` on.
    pub(super) fn add(&mut self, start: usize, mut a: &[f64], mut b: &[f64]) {
        let Some(mut first) = start.checked_rem(self.values.len()) else { return };
        while !a.is_empty() {
            let sums = self.values[first..].iter_mut().zip(&mut self.errors[first..]);
            let count = sums.len().min(a.len());
            for ((values, errors), (a, b)) in sums.zip(a.iter().zip(b)) {
                *values += a * a;
                *errors += (a - b) * (a - b);
            }
            (first, a, b) = (0, &a[count..], &b[count..]);
        }
    }

    pub(super) fn standing(&self, elements: usize) -> Standing {
        let count = self.values.len() as f64;
        let (usual, mut found) = (self.values.iter().sum::<f64>() / count, Standing::default());
        for (values, errors) in self.values.iter().zip(&self.errors) {
            let relative = (errors / (values + usual)).sqrt();
            let absolute = (errors * count / elements as f64).sqrt();
            found.largest = found.largest.max(absolute);
            if relative > found.relative[0] {
                (found.relative, found.absolute) = ([relative, found.relative[0]], absolute);
            } else {
                found.relative[1] = found.relative[1].max(relative);
            }
        }
        found
    }
}
