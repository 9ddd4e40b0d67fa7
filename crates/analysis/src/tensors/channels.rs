//! The error in each channel, which is a place along the last axis. One wrong weight spoils one.

use std::ops::RangeInclusive;

/// With fewer channels or rows, one stands out by chance. No model has more channels.
const CHANNELS: RangeInclusive<usize> = 32..=1 << 18;
const FEWEST_ROWS: usize = 8;

/// Sums of squares. It is empty for a tensor that cannot be judged so.
#[derive(Default)]
pub(super) struct Channels {
    rows: f64,
    values: Vec<f64>,
    errors: Vec<f64>,
}

/// One channel, with the root mean square of its errors.
#[derive(Clone, Copy, Default)]
pub(super) struct Channel {
    pub(super) index: usize,
    pub(super) error: f64,
    /// That, over the size of its own values and of the tensor's together.
    pub(super) relative: f64,
}

/// The channels that stand out.
#[derive(Clone, Copy, Default)]
pub(super) struct Standing {
    /// The two with the largest relative errors.
    pub(super) first: Channel,
    pub(super) second: Channel,
    /// The one with the largest error.
    pub(super) loudest: Channel,
    /// How many there are, or zero if they were not judged.
    width: usize,
    rows: f64,
}

impl Standing {
    /// The largest error that the element at `place` can have, if it lies in the loudest channel.
    pub(super) fn most_at(&self, place: usize) -> Option<f64> {
        let is_in_it = place.checked_rem(self.width)? == self.loudest.index;
        is_in_it.then(|| self.loudest.error * self.rows.sqrt())
    }
}

impl Channels {
    pub(super) fn of(shape: &[usize], elements: usize) -> Self {
        let can_be_judged =
            |width: &usize| CHANNELS.contains(width) && elements / width >= FEWEST_ROWS;
        let width = shape.last().copied().filter(can_be_judged).unwrap_or(0);
        let rows = elements.checked_div(width).unwrap_or(0) as f64;
        Self { rows, values: vec![0.0; width], errors: vec![0.0; width] }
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
            first = 0;
            a = &a[count..];
            b = &b[count..];
        }
    }

    /// The root mean square of the others in the channel of the element at `place`, which is `value`.
    pub(super) fn size_beside(&self, place: usize, value: f64) -> f64 {
        let Some(index) = place.checked_rem(self.values.len()) else { return 0.0 };
        ((self.values[index] - value * value).max(0.0) / self.rows).sqrt()
    }

    /// `usual` is the size of the tensor's values.
    pub(super) fn standing(&self, usual: f64) -> Standing {
        let mut found =
            Standing { width: self.values.len(), rows: self.rows, ..Standing::default() };
        for (index, (values, errors)) in self.values.iter().zip(&self.errors).enumerate() {
            let error = (errors / self.rows).sqrt();
            let relative = error / (values / self.rows + usual * usual).sqrt();
            let channel = Channel { index, error, relative };
            if error > found.loudest.error {
                found.loudest = channel;
            }
            if relative > found.first.relative {
                found.second = std::mem::replace(&mut found.first, channel);
            } else if relative > found.second.relative {
                found.second = channel;
            }
        }
        found
    }
}
